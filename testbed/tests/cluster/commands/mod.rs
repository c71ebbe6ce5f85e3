//! The command line, beside a real cluster.

pub mod check;
pub mod explain;
pub mod import;
pub mod simulate;
