//! Stand-ins for what adds nodes.

pub(crate) mod autoscaler;
pub(crate) mod autoscaler_fit;
pub(crate) mod autoscaler_status;
pub(crate) mod hetzner;
pub(crate) mod hetzner_api;
pub(crate) mod hetzner_client;
