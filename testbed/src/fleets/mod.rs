//! Three clusters, and the network between them.

pub(crate) mod fleet;
pub(crate) mod link;
