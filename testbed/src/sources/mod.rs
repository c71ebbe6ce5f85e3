//! Metric sources: real servers where they can run, and stand-ins for the rest.

pub(crate) mod aws;
pub(crate) mod aws_stand_in;
pub(crate) mod metrics_api;
pub(crate) mod prometheus;
pub mod sqs;
pub(crate) mod web;
