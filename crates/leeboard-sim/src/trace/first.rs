//! Reads the start of a JSON list, so that a long one takes no more memory than its limit.

use std::fmt;

use serde::de::{Deserialize, Deserializer, IgnoredAny, SeqAccess, Visitor};

/// At most the first `N` items.
pub(super) struct FirstItems<T, const N: usize> {
    pub items: Vec<T>,
    pub has_more: bool,
}

impl<'de, T: Deserialize<'de>, const N: usize> Deserialize<'de> for FirstItems<T, N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self { items: Vec::new(), has_more: false })
    }
}

impl<'de, T: Deserialize<'de>, const N: usize> Visitor<'de> for FirstItems<T, N> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while self.items.len() < N {
            let Some(item) = list.next_element()? else { return Ok(self) };
            self.items.push(item);
        }
        while list.next_element::<IgnoredAny>()?.is_some() {
            self.has_more = true;
        }
        Ok(self)
    }
}
