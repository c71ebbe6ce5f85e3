//! Why a call to the API server failed.

use std::time::Duration;

use leeboard_core::{Note, Reason};

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct CallError {
    /// The HTTP status, if the API server answered.
    pub code: Option<u16>,
    pub message: String,
}

impl CallError {
    pub fn unanswered(cause: impl ToString) -> Self {
        Self { code: None, message: cause.to_string() }
    }

    pub fn timed_out(limit: Duration) -> Self {
        Self::unanswered(format!("the API server gave no answer in {limit:.0?}"))
    }

    pub fn is_not_found(&self) -> bool {
        self.code == Some(404)
    }

    pub fn is_conflict(&self) -> bool {
        self.code == Some(409)
    }

    pub fn note(&self, doing: impl std::fmt::Display) -> Note {
        Reason::ApiError.note(format!("cannot {doing}: {self}"))
    }
}
