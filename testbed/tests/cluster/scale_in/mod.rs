//! Which pods go.

pub mod holds;
pub mod ranking;
