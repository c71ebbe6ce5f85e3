//! Reads what an earlier process, perhaps of a later version, left in a status.

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};

/// For a field that only tells of the last round: if it cannot be read, it is empty until the next round rewrites it.
///
/// Never use this for state that a controller carries on from, such as a ledger. That must be read or refused.
pub fn record<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(deserializer: D) -> Result<T, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Record<T> {
        Known(T),
        Other(IgnoredAny),
    }
    Ok(match Record::deserialize(deserializer)? {
        Record::Known(value) => value,
        Record::Other(_) => T::default(),
    })
}
