//! The error for a field that cannot be used.

use leeboard_core::{Note, Reason};
use serde::de;

/// A field that cannot be used, and how to fix it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {problem}")]
pub struct Invalid {
    pub field: String,
    pub problem: String,
}

impl Invalid {
    pub fn new(field: impl Into<String>, problem: impl Into<String>) -> Self {
        Self { field: field.into(), problem: problem.into() }
    }

    /// The same problem, seen from the object that holds the field.
    pub fn within(self, parent: impl std::fmt::Display) -> Self {
        Self { field: format!("{parent}.{}", self.field).trim_end_matches('.').to_owned(), ..self }
    }

    pub fn annotation(name: &str, problem: &str) -> Self {
        Self::new(format!("metadata.annotations[{name}]"), problem)
    }

    /// Reads JSON, and names the field at which that fails.
    pub fn parse<T: de::DeserializeOwned>(root: &str, json: &str) -> Result<T, Self> {
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json)).map_err(|error| {
            let problem = error.inner().to_string();
            let problem = problem.rsplit_once(" at line ").map_or(problem.as_str(), |(problem, _)| problem);
            Self::new(format!("{root}.{}", error.path()).trim_matches('.'), problem)
        })
    }
}

impl From<Invalid> for Note {
    fn from(invalid: Invalid) -> Self {
        Reason::InvalidSpec.note(invalid.to_string())
    }
}
