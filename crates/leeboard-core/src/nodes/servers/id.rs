//! The ids that a cloud gives out.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A cloud's id for a server or an action. Only that cloud's module looks inside it, and ids have no order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "StoredId", into = "StoredId")]
pub struct CloudId(Arc<str>);

impl CloudId {
    pub fn new(id: impl fmt::Display) -> Self {
        Self(id.to_string().into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// An id in status. Released versions write and read only numbers, so an id that is a number is stored as one.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum StoredId {
    Number(u64),
    Text(String),
}

impl From<StoredId> for CloudId {
    fn from(stored: StoredId) -> Self {
        match stored {
            StoredId::Number(number) => Self::new(number),
            StoredId::Text(text) => Self::new(text),
        }
    }
}

impl From<CloudId> for StoredId {
    fn from(id: CloudId) -> Self {
        let text = id.as_str();
        // The API server rounds a number beyond 64 signed bits, and "007" would come back as "7".
        let survives = |number: u64| i64::try_from(number).is_ok() && number.to_string() == text;
        match text.parse() {
            Ok(number) if survives(number) => Self::Number(number),
            _ => Self::Text(text.to_owned()),
        }
    }
}
