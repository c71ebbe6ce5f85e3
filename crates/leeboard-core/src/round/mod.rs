//! Decides what surrounds a plan: when the next round comes, what its writes came to, and what is worth telling.

mod cost;
mod outcome;
mod problems;
mod pushes;
mod stall;
mod timing;

pub use cost::{is_costly_to_compile, is_costly_to_decide};
pub use outcome::{FinishedRound, RoundFailure, finish};
pub use problems::KnownProblems;
pub use pushes::PushThrottle;
pub use stall::StallDetector;
pub use timing::{ConflictRetries, max_read_age, until_next_round};
