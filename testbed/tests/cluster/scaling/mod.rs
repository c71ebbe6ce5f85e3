//! A PodScaler's count, and who else may write it.

pub mod counting;
pub mod differential;
pub mod failures;
pub mod modes;
pub mod pod_states;
pub mod quantities;
pub mod resets;
pub mod rivals;
pub mod targets;
pub mod zero;
