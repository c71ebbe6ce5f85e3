//! Labels, and the selectors that match them.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Labels in one allocation. Kubernetes allows neither `=` nor `,` in a key or a value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Labels(Box<str>);

impl Labels {
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.pairs().filter_map(|pair| pair.split_once('='))
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        let has_key = |pair: &&str| pair.as_bytes().get(key.len()) == Some(&b'=') && pair.starts_with(key);
        self.pairs().find(has_key).map(|pair| &pair[key.len() + 1..])
    }

    /// For texts this short, `memchr` is several times as fast as `str::split`.
    fn pairs(&self) -> impl Iterator<Item = &str> {
        let mut start = 0;
        memchr::memchr_iter(b',', self.0.as_bytes())
            .map(move |end| &self.0[std::mem::replace(&mut start, end + 1)..end])
    }
}

impl<K: AsRef<str>, V: AsRef<str>> FromIterator<(K, V)> for Labels {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let mut text = String::new();
        for (key, value) in pairs {
            text.extend([key.as_ref(), "=", value.as_ref(), ","]);
        }
        Self(text.into())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SelectorOperator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Gt,
    Lt,
    /// An operator from a later Kubernetes. It matches nothing.
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SelectorRequirement {
    pub key: String,
    pub operator: SelectorOperator,
    #[serde(default)]
    pub values: Vec<String>,
}

impl SelectorRequirement {
    pub fn equal(key: impl Into<String>, value: impl Into<String>) -> Self {
        Self { key: key.into(), operator: SelectorOperator::In, values: vec![value.into()] }
    }

    /// Whether the key may have this value, where `None` is an absent key.
    pub fn allows(&self, value: Option<&str>) -> bool {
        let listed = value.is_some_and(|value| self.values.iter().any(|own| own == value));
        let numbers = || Some((value?.parse::<i64>().ok()?, self.values.first()?.parse::<i64>().ok()?));
        match self.operator {
            SelectorOperator::In => listed,
            SelectorOperator::NotIn => !listed,
            SelectorOperator::Exists => value.is_some(),
            SelectorOperator::DoesNotExist => value.is_none(),
            SelectorOperator::Gt => numbers().is_some_and(|(value, bound)| value > bound),
            SelectorOperator::Lt => numbers().is_some_and(|(value, bound)| value < bound),
            SelectorOperator::Unknown => false,
        }
    }

    fn parse(text: &str) -> Option<Self> {
        let of = |key: &str, operator, values: &str| {
            let values = values.split(',').map(|value| value.trim().to_owned()).collect();
            Self { key: key.trim().to_owned(), operator, values }
        };
        if let Some((head, values)) = text.split_once('(') {
            let values = values.strip_suffix(')')?;
            return match head.trim_end().rsplit_once(' ')? {
                (key, "in") => Some(of(key, SelectorOperator::In, values)),
                (key, "notin") => Some(of(key, SelectorOperator::NotIn, values)),
                _ => None,
            };
        }
        let signs = [
            ("!=", SelectorOperator::NotIn),
            ("==", SelectorOperator::In),
            ("=", SelectorOperator::In),
            (">", SelectorOperator::Gt),
            ("<", SelectorOperator::Lt),
        ];
        let compared = signs.into_iter().find_map(|(sign, operator)| Some((text.split_once(sign)?, operator)));
        Some(match (compared, text.strip_prefix('!')) {
            (Some(((key, value), operator)), _) => of(key, operator, value),
            (None, Some(key)) => {
                Self { key: key.trim().into(), operator: SelectorOperator::DoesNotExist, values: Vec::new() }
            }
            (None, None) => Self { key: text.into(), operator: SelectorOperator::Exists, values: Vec::new() },
        })
    }
}

/// Requirements that must all hold.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Selector(pub Vec<SelectorRequirement>);

impl Selector {
    pub fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(|requirement| requirement.allows(labels.get(&requirement.key)))
    }

    /// Reads the text form, as a scale subresource gives it. An empty one is refused, since it would select every pod.
    pub fn parse(text: &str) -> Option<Self> {
        let mut in_set = false;
        let parts = text.split(|c: char| {
            in_set = (in_set || c == '(') && c != ')';
            c == ',' && !in_set
        });
        let parsed = parts.map(|part| SelectorRequirement::parse(part.trim()).filter(|parsed| !parsed.key.is_empty()));
        parsed.collect::<Option<_>>().map(Self)
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, SelectorRequirement { key, operator, values }) in self.0.iter().enumerate() {
            let (comma, list) = (if index == 0 { "" } else { "," }, values.join(","));
            match operator {
                SelectorOperator::In if values.len() == 1 => write!(f, "{comma}{key}={list}"),
                SelectorOperator::In | SelectorOperator::Unknown => write!(f, "{comma}{key} in ({list})"),
                SelectorOperator::NotIn => write!(f, "{comma}{key} notin ({list})"),
                SelectorOperator::Exists => write!(f, "{comma}{key}"),
                SelectorOperator::DoesNotExist => write!(f, "{comma}!{key}"),
                SelectorOperator::Gt => write!(f, "{comma}{key}>{list}"),
                SelectorOperator::Lt => write!(f, "{comma}{key}<{list}"),
            }?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_text_form_matches_as_kubernetes_does() {
        let labels = Labels::from_iter([("app", "web"), ("tier", ""), ("n", "5")]);
        for (text, matches) in [
            ("app=web", true),
            ("app==web, tier", true),
            ("app in (api, web),!canary", true),
            ("app notin (api,web)", false),
            ("app!=api,other!=x", true),
            ("tier=", true),
            ("n>4,n<6", true),
            ("app=web,n>5", false),
        ] {
            let selector = Selector::parse(text).unwrap();
            assert_eq!(selector.matches(&labels), matches, "{text}");
            assert_eq!(Selector::parse(&selector.to_string()), Some(selector));
        }
    }

    #[test]
    fn an_empty_or_broken_selector_is_refused() {
        for text in ["", " ", "a=b,", "a in (b", "a within (b)", "=b"] {
            assert_eq!(Selector::parse(text), None, "{text}");
        }
    }
}
