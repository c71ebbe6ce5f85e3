//! What a pod asks of the other pods near it: spreads, affinities, host ports and volume attachments.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::NodePod;
use super::selector_index::PodSelector;
use crate::labels::Selector;
use crate::placement::Node;

pub(super) const HOSTNAME: &str = "kubernetes.io/hostname";

/// Only the rules that the scheduler must keep. Preferences never leave a pod without a node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct TopologyRules {
    pub spreads: Vec<SpreadRule>,
    pub affinity: Vec<AffinityTerm>,
    pub anti_affinity: Vec<AffinityTerm>,
}

impl TopologyRules {
    pub(super) fn is_empty(&self) -> bool {
        self.spreads.is_empty() && self.affinity.is_empty() && self.anti_affinity.is_empty()
    }
}

/// A topology spread constraint with `DoNotSchedule`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SpreadRule {
    pub key: String,
    pub max_skew: u32,
    pub min_domains: u32,
    /// With the pod's own values of `matchLabelKeys`. `None` selects no pod.
    pub selector: Option<Selector>,
    /// `nodeAffinityPolicy: Ignore`.
    pub ignores_node_affinity: bool,
    /// `nodeTaintsPolicy: Honor`.
    pub honors_taints: bool,
}

/// One term of a required pod affinity or anti-affinity.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AffinityTerm {
    pub key: String,
    /// `None` selects no pod.
    pub selector: Option<Selector>,
    /// The pod's own, if the term names none in either way.
    pub namespaces: Vec<String>,
    pub namespace_selector: Option<Selector>,
}

impl AffinityTerm {
    pub(super) fn selects(&self, pod: &NodePod) -> bool {
        let is_in_namespace = self.namespaces.contains(&pod.namespace)
            || self.namespace_selector.as_ref().is_some_and(|selector| selector.matches(&pod.namespace_labels));
        is_in_namespace && self.selector.as_ref().is_some_and(|selector| selector.matches(&pod.labels))
    }

    /// Together they match every pod that it selects, and maybe others.
    pub(super) fn selectors(&self) -> impl Iterator<Item = PodSelector<'_>> {
        let any_namespace = self.namespace_selector.is_some().then_some(None);
        let namespaces = self.namespaces.iter().map(|namespace| Some(namespace.as_str())).chain(any_namespace);
        namespaces.filter_map(|namespace| Some(PodSelector { namespace, labels: self.selector.as_ref()? }))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct HostPort {
    pub port: u32,
    pub protocol: String,
    /// `None` for all of the node's addresses.
    pub address: Option<String>,
}

impl HostPort {
    pub(super) fn conflicts_with(&self, other: &Self) -> bool {
        let shares_address = self.address.is_none() || other.address.is_none() || self.address == other.address;
        self.port == other.port && self.protocol == other.protocol && shares_address
    }
}

/// A volume that counts against its driver's limit on a node, once however many pods there use it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct VolumeAttachment {
    pub driver: Arc<CsiDriver>,
    pub volume: String,
}

#[derive(Debug, Default, Eq)]
pub struct CsiDriver {
    name: String,
    limits: BTreeMap<String, u32>,
    lowest_limit: Option<u32>,
}

impl CsiDriver {
    /// `limits` has the most volumes for each node whose CSINode states that.
    pub fn new(name: String, limits: BTreeMap<String, u32>) -> Self {
        Self { name, lowest_limit: limits.values().min().copied(), limits }
    }

    /// A node that does not exist yet is taken to get the lowest limit in the cluster.
    pub(super) fn limit_on(&self, node: &Node) -> Option<u32> {
        if node.name.is_empty() { self.lowest_limit } else { self.limits.get(&*node.name).copied() }
    }
}

impl PartialEq for CsiDriver {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Hash for CsiDriver {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}
