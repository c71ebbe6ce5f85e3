//! Narrows down which selectors may match a pod, so that not every one is tried. The caller still has to match them.

use std::collections::HashMap;

use super::NodePod;
use crate::labels::{Selector, SelectorOperator, SelectorRequirement};

/// A namespace, and a label that a selector requires. `None` stands for any.
type Key<'a> = (Option<&'a str>, Option<(&'a str, &'a str)>);

/// A selector of the pods of one namespace, or of any.
#[derive(Clone, Copy)]
pub(super) struct PodSelector<'a> {
    pub namespace: Option<&'a str>,
    pub labels: &'a Selector,
}

impl<'a> PodSelector<'a> {
    /// One for each label that every pod that it selects has.
    fn keys(self) -> impl Iterator<Item = Key<'a>> {
        let required = |SelectorRequirement { key, operator, values }: &'a _| match (operator, &values[..]) {
            (SelectorOperator::In, [value]) => Some((key.as_str(), value.as_str())),
            _ => None,
        };
        self.labels.0.iter().filter_map(required).map(move |label| (self.namespace, Some(label)))
    }
}

#[derive(Clone, Default)]
pub(super) struct SelectorIndex<'a> {
    owners: HashMap<Key<'a>, Vec<usize>>,
    /// Some selector is for any namespace.
    spans_namespaces: bool,
}

impl<'a> SelectorIndex<'a> {
    /// `owner` is the caller's number for what has this selector, and may have others.
    pub fn add(&mut self, owner: usize, selector: PodSelector<'a>) {
        // The least used label, since one that all the pods of a chart share would tell none of them apart.
        let key = selector.keys().min_by_key(|key| self.owners.get(key).map_or(0, Vec::len));
        self.owners.entry(key.unwrap_or((selector.namespace, None))).or_default().push(owner);
        self.spans_namespaces |= selector.namespace.is_none();
    }

    /// The owners of the selectors that may match the pod, each once and in order.
    pub fn may_select(&self, node_pod: &NodePod) -> Vec<usize> {
        let mut found = Vec::new();
        if self.owners.is_empty() {
            return found;
        }
        for namespace in [Some(node_pod.namespace.as_str())].into_iter().chain(self.spans_namespaces.then_some(None)) {
            for label in node_pod.labels.iter().map(Some).chain([None]) {
                found.extend(self.owners.get(&(namespace, label)).into_iter().flatten());
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pod(namespace: &str, labels: &[(&str, &str)]) -> NodePod {
        NodePod { namespace: namespace.into(), labels: labels.iter().copied().collect(), ..NodePod::default() }
    }

    fn index_of<'a>(selectors: &[PodSelector<'a>]) -> SelectorIndex<'a> {
        let mut index = SelectorIndex::default();
        selectors.iter().enumerate().for_each(|(owner, selector)| index.add(owner, *selector));
        index
    }

    #[test]
    fn no_match_is_missed_in_one_namespace_or_in_any() {
        let texts = ["", "app=web", "app=api", "team=a,app=web", "team=b", "app in (api,web)", "app!=web", "team,!app"];
        let parsed = texts.map(|text| Selector::parse(text).unwrap_or_default());
        let in_each = |labels| [Some("shop"), None].map(|namespace| PodSelector { namespace, labels });
        let selectors: Vec<PodSelector> = parsed.iter().flat_map(in_each).collect();
        let index = index_of(&selectors);

        let (web, api, team_a) = (("app", "web"), ("app", "api"), ("team", "a"));
        let labels: [&[(&str, &str)]; 5] = [&[], &[web], &[web, team_a], &[team_a, api], &[("team", "b")]];
        let mut matches = 0;
        for pod in labels.into_iter().flat_map(|labels| [pod("shop", labels), pod("other", labels)]) {
            for (owner, selector) in selectors.iter().enumerate() {
                if selector.namespace.is_none_or(|own| own == pod.namespace) && selector.labels.matches(&pod.labels) {
                    assert!(index.may_select(&pod).contains(&owner), "{} and {pod:?}", selector.labels);
                    matches += 1;
                }
            }
        }
        assert_eq!(matches, 3 * (5 + 2 + 1 + 1 + 1 + 3 + 3 + 1));
    }

    #[test]
    fn a_label_that_a_hundred_share_brings_up_only_one_of_the_others() {
        let parsed: Vec<Selector> = (0..100).map(|n| Selector::parse(&format!("team=a,app={n}")).unwrap()).collect();
        let selectors: Vec<_> = parsed.iter().map(|labels| PodSelector { namespace: Some("shop"), labels }).collect();
        assert_eq!(index_of(&selectors).may_select(&pod("shop", &[("team", "a"), ("app", "70")])), [0, 70]);
    }
}
