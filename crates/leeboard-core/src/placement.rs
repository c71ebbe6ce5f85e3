//! Which nodes a pod may run on, by its selectors and tolerations.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::labels::{Labels, Selector, SelectorRequirement};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Node {
    pub name: Arc<str>,
    pub labels: Labels,
    pub taints: Vec<Taint>,
    pub ready: bool,
    pub cordoned: bool,
    /// It is in a pool that a NodeScaler moves back from.
    pub fallback: bool,
    /// That NodeScaler is emptying such nodes one after another.
    pub is_being_left: bool,
}

impl Node {
    pub fn zone(&self, topology_key: &str) -> Option<&str> {
        self.labels.get(topology_key).filter(|zone| !zone.is_empty())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Taint {
    pub key: String,
    pub value: String,
    pub effect: String,
}

/// Kubernetes sets the taints with these keys to mirror a node's state, which [`Node`] holds by itself.
fn mirrors_state(taint_key: &str) -> bool {
    matches!(taint_key.strip_prefix("node.kubernetes.io/"), Some("not-ready" | "unreachable" | "unschedulable"))
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Toleration {
    pub key: String,
    pub operator: String,
    pub value: String,
    pub effect: String,
}

impl Toleration {
    pub fn covers(&self, taint: &Taint) -> bool {
        (self.effect.is_empty() || self.effect == taint.effect)
            && (self.key.is_empty() || self.key == taint.key)
            && (self.operator == "Exists" || self.value == taint.value)
    }
}

/// One alternative of a required node affinity.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeSelectorTerm {
    pub match_expressions: Vec<SelectorRequirement>,
    pub match_fields: Vec<SelectorRequirement>,
}

impl NodeSelectorTerm {
    /// Kubernetes matches an empty term to no node.
    pub fn is_empty(&self) -> bool {
        self.match_expressions.is_empty() && self.match_fields.is_empty()
    }

    pub fn matches(&self, node: &Node) -> bool {
        !self.is_empty()
            && self.match_expressions.iter().all(|wanted| wanted.allows(node.labels.get(&wanted.key)))
            && self.match_fields.iter().all(|wanted| wanted.allows(Some(&node.name)))
    }
}

/// What a pod, or a pod template, asks of its node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeConstraints {
    pub node_selector: Selector,
    /// One of these must match, if there are any.
    pub terms: Vec<NodeSelectorTerm>,
    pub tolerations: Vec<Toleration>,
}

impl NodeConstraints {
    /// Of terms, expressions and tolerations together, and of the expressions' values.
    pub const MAX_PARTS: usize = 1_000;
    pub const MAX_VALUES: usize = 10_000;

    /// Whether trying them on every node of a large cluster would hold up all other work.
    pub fn are_too_large(&self) -> bool {
        let of_terms = self.terms.iter().flat_map(|term| term.match_expressions.iter().chain(&term.match_fields));
        let expressions = self.node_selector.0.iter().chain(of_terms);
        let parts = self.terms.len() + expressions.clone().count() + self.tolerations.len();
        let values: usize = expressions.map(|expression| expression.values.len()).sum();
        parts > Self::MAX_PARTS || values > Self::MAX_VALUES
    }

    /// Whether the pod could run on the node when that is Ready and not cordoned.
    pub fn admit(&self, node: &Node) -> bool {
        self.select(node) && self.untolerated(node).next().is_none()
    }

    /// The node's taints that keep the pod off it, apart from those that only say that it is unready or cordoned.
    pub fn untolerated<'n>(&self, node: &'n Node) -> impl Iterator<Item = &'n Taint> {
        node.taints.iter().filter(|taint| !mirrors_state(&taint.key) && !self.tolerate(taint))
    }

    /// Constraints that [admit](Self::admit) the same nodes. They are equal for a pod and its template, although the
    /// API server gives each pod tolerations for nodes that are not ready.
    pub fn without_state_tolerations(&self) -> Self {
        let mut constraints = self.clone();
        constraints.tolerations.retain(|toleration| !mirrors_state(&toleration.key));
        constraints
    }

    /// Whether the node passes the selector and the affinity.
    pub fn select(&self, node: &Node) -> bool {
        self.node_selector.matches(&node.labels)
            && (self.terms.is_empty() || self.terms.iter().any(|term| term.matches(node)))
    }

    pub fn tolerate(&self, taint: &Taint) -> bool {
        taint.effect == "PreferNoSchedule" || self.tolerations.iter().any(|toleration| toleration.covers(taint))
    }

    /// Whether some future node with this label could be admitted.
    pub fn allow_label(&self, key: &str, value: &str) -> bool {
        let allow =
            |all: &[SelectorRequirement]| all.iter().all(|wanted| wanted.key != key || wanted.allows(Some(value)));
        allow(&self.node_selector.0)
            && (self.terms.is_empty() || self.terms.iter().any(|term| allow(&term.match_expressions)))
    }
}
