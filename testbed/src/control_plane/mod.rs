//! Real etcd and Kubernetes on loopback, and what a test reads from them.

pub(crate) mod audit;
pub(crate) mod cluster;
pub(crate) mod hpa;
pub(crate) mod objects;
pub(crate) mod pki;
pub(crate) mod processes;
pub(crate) mod roles;
