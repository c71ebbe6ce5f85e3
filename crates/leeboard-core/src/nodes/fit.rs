//! Which pods could run on a node of a pool.

use std::collections::{BTreeMap, BTreeSet};

use compact_str::CompactString;

use super::pod_rules::HOSTNAME;
use super::{ClusterNode, NodePod, NodePool, PodRole, STATUS_TAINT};
use crate::Quantity;
use crate::labels::Labels;
use crate::placement::{Node, NodeSelectorTerm, Taint};
use crate::pod::{ResourceAmounts, amount};

/// Labels that the pools of one cluster are taken to share, where a pool has no node to show its own.
const USUAL_LABELS: [&str; 2] = ["kubernetes.io/os", "kubernetes.io/arch"];

/// What a new node of a pool would be like.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeTemplate {
    pub node: Node,
    /// `None` if that is unknown.
    pub allocatable: Option<ResourceAmounts>,
}

impl NodeTemplate {
    /// What the Ready nodes of a pool have in common.
    pub(super) fn learned<'a>(cluster_nodes: impl IntoIterator<Item = &'a ClusterNode>) -> Option<Self> {
        let ready: Vec<&ClusterNode> =
            cluster_nodes.into_iter().filter(|cluster_node| cluster_node.node.ready).collect();
        let first = ready.first()?;

        let is_shared = |(key, value): &(&str, &str)| {
            *key != HOSTNAME && ready.iter().all(|cluster_node| cluster_node.node.labels.get(key) == Some(value))
        };
        let labels = first.node.labels.iter().filter(is_shared).collect();

        let is_lasting = |taint: &&Taint| {
            !is_transient(taint) && ready.iter().all(|cluster_node| cluster_node.node.taints.contains(taint))
        };
        let taints = first.node.taints.iter().filter(is_lasting).cloned().collect();

        let least = |(name, _): &(Box<str>, Quantity)| {
            let amounts = ready.iter().map(|cluster_node| amount(&cluster_node.allocatable, name).unwrap_or_default());
            (name.clone(), amounts.min().unwrap_or_default())
        };
        let allocatable = first.allocatable.iter().map(least).collect();

        Some(Self { node: Node { labels, taints, ..Node::default() }, allocatable: Some(allocatable) })
    }

    /// A pool of which only the selector is known. A pod that asks for any other label is taken not to fit.
    pub(super) fn guessed(pool: &NodePool, like: &Labels) -> Self {
        let mut labels: BTreeMap<&str, &str> = like.iter().filter(|(key, _)| USUAL_LABELS.contains(key)).collect();
        for requirement in &pool.selector.0 {
            if let Some(value) = requirement.values.first() {
                labels.insert(&requirement.key, value);
            }
        }
        Self { node: Node { labels: labels.into_iter().collect(), ..Node::default() }, allocatable: None }
    }

    /// One pod of each DaemonSet that would run on it.
    pub(super) fn daemons<'p>(&self, node_pods: impl IntoIterator<Item = &'p NodePod>) -> Vec<&'p NodePod> {
        let (mut daemons, mut counted) = (Vec::new(), BTreeSet::new());
        for node_pod in node_pods {
            if let PodRole::Daemon(set) = &node_pod.role
                && !counted.contains(set)
                && node_pod.constraints.admit(&self.node)
            {
                counted.insert(set);
                daemons.push(node_pod);
            }
        }
        daemons
    }

    /// What is left of it beside those DaemonSets.
    pub(super) fn room(&self, node_pods: &[&NodePod]) -> Option<FreeResources> {
        // A template is guessed anew for each node that is tried, and has no size. That must not cost a pass over the pods.
        self.allocatable.as_ref()?;
        self.room_beside(&self.daemons(node_pods.iter().copied()))
    }

    pub(super) fn room_beside(&self, daemons: &[&NodePod]) -> Option<FreeResources> {
        let mut room = FreeResources::new(self.allocatable.as_ref()?);
        daemons.iter().for_each(|daemon| room.take(&daemon.requests));
        Some(room)
    }
}

/// Taints that tell of one node's state, not of its pool.
fn is_transient(Taint { key, .. }: &Taint) -> bool {
    key == STATUS_TAINT
        || key.ends_with("ClusterAutoscaler")
        || key.starts_with("node.kubernetes.io/")
        || key.starts_with("node.cloudprovider.")
}

/// The resources that a node has left, in billionths.
#[derive(Clone, Debug, Default)]
pub(super) struct FreeResources(Vec<(CompactString, i128)>);

impl FreeResources {
    pub fn new(allocatable: &ResourceAmounts) -> Self {
        Self(allocatable.iter().map(|(name, amount)| (CompactString::new(name), amount.nanos())).collect())
    }

    pub fn left(&self, resource: &str) -> i128 {
        self.0.iter().find(|(name, _)| name == resource).map_or(0, |(_, left)| *left)
    }

    pub fn holds(&self, requests: &ResourceAmounts) -> bool {
        requests.iter().all(|(name, amount)| amount.nanos() <= self.left(name).max(0))
    }

    pub fn take(&mut self, requests: &ResourceAmounts) {
        for (name, left) in &mut self.0 {
            *left -= amount(requests, name).unwrap_or_default().nanos();
        }
    }
}

/// Why the pod, or its replacement, could not run on such a node, if it could not. Its zone pin plays no part.
pub(super) fn misfit(node_pod: &NodePod, node: &Node, room: Option<&FreeResources>) -> Option<String> {
    let is_elsewhere = |(_, terms): &&(String, Vec<NodeSelectorTerm>)| !terms.iter().any(|term| term.matches(node));
    if let Some((volume, _)) = node_pod.volumes.iter().find(is_elsewhere) {
        return Some(format!("its volume {volume} is tied to where it is"));
    }
    if !node_pod.constraints.admit(node) {
        let why =
            "its nodeSelector, affinity or tolerations rule out the other pools, as far as their labels are known";
        return Some(why.into());
    }
    if room.is_some_and(|room| !room.holds(&node_pod.requests)) {
        return Some("it requests more than such a node has beside its DaemonSets".into());
    }
    None
}
