//! Label selectors, as they are written in a query string.

use std::collections::BTreeMap;

pub(super) struct Selector(Vec<Term>);

struct Term {
    key: String,
    /// With none, any value matches.
    values: Option<Vec<String>>,
    negated: bool,
}

impl Selector {
    pub fn parse(text: &str) -> Self {
        let mut in_set = false;
        let terms = text.split(|c| {
            in_set = (in_set || c == '(') && c != ')';
            c == ',' && !in_set
        });
        Self(terms.map(str::trim).filter(|term| !term.is_empty()).map(Term::parse).collect())
    }

    pub fn matches(&self, labels: &BTreeMap<String, String>) -> bool {
        self.0.iter().all(|term| {
            let listed = |value| term.values.as_ref().is_none_or(|values| values.contains(value));
            labels.get(&term.key).is_some_and(listed) != term.negated
        })
    }
}

impl Term {
    fn parse(text: &str) -> Self {
        for (operator, negated) in [(" notin ", true), (" in ", false), ("!=", true), ("==", false), ("=", false)] {
            if let Some((key, values)) = text.split_once(operator) {
                let values = values.trim_matches([' ', '(', ')']).split(',').map(|value| value.trim().into());
                return Self { key: key.trim().into(), values: Some(values.collect()), negated };
            }
        }
        Self { key: text.trim_start_matches('!').into(), values: None, negated: text.starts_with('!') }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_operator_is_understood() {
        let labels = BTreeMap::from([("app".into(), "web".into()), ("tier".into(), "front".into())]);
        for text in ["", "app=web", "app==web,tier", "app in (api,web),!canary", "tier notin (back),role!=x"] {
            assert!(Selector::parse(text).matches(&labels), "{text}");
        }
        for text in ["app=api", "app=web,role", "app notin (api,web)", "!tier", "app!=web"] {
            assert!(!Selector::parse(text).matches(&labels), "{text}");
        }
    }
}
