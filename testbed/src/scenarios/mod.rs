//! What a test is written with: its environment, its objects and the controller under test.

pub(crate) mod controller;
pub(crate) mod env;
pub(crate) mod manifests;
pub(crate) mod scaler;
pub(crate) mod scenario;
mod volumes;
pub(crate) mod wait;
pub(crate) mod workload;
