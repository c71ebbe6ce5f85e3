//! Processes, ports and programs on the machine that runs the tests.

pub(crate) mod ports;
pub(crate) mod process;
pub(crate) mod runtime;
pub(crate) mod tools;
