//! What Cluster Autoscaler says and how it was started, what is wrong with either, and the priorities that it is given.

mod diagnosis;
mod events;
mod flags;
mod priorities;
mod status;

pub use diagnosis::{AutoscalerDiagnosis, diagnose};
pub use events::fits_no_template;
pub use flags::AutoscalerFlags;
pub use priorities::{PoolOwner, PrioritiesByScaler, claimed, merge, render};
pub use status::{AutoscalerStatus, NodeGroup, NodeGroupGrowth, go_time};
