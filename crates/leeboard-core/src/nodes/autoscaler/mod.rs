//! What Cluster Autoscaler says and how it was started, what is wrong with either, and the priorities that it is given.

mod diagnosis;
mod flags;
mod priorities;
mod status;

pub use diagnosis::{Diagnosis, diagnose};
pub use flags::Flags;
pub use priorities::{Ledger, PoolOwner, claimed, merge, render};
pub use status::{Group, Growth, Status, go_time};
