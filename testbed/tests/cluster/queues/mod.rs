//! Queue sources against real servers, and the Backlog target.

#[allow(dead_code)]
mod checks;
mod sqs;
