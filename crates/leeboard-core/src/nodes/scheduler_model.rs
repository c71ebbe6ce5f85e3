//! The whole cluster as the scheduler sees it, to try waiting pods on its nodes and on new ones.

use std::collections::{HashMap, HashSet};

use super::domain_counts::IndexedNode;
use super::packing::{FirstFitCursor, PackedNode, PodNeeds};
use super::topology::Topology;
use super::{ClusterNode, NodePod};
use crate::placement::Node;

pub(super) struct SchedulerModel<'a> {
    /// The nodes that take new pods, in the order in which they were added.
    open: Vec<PackedNode<'a>>,
    topology: Topology<'a>,
    first_fit: FirstFitCursor<'a>,
    /// The pods that found room but were allowed on no such node, since the last node or pod was added.
    refused: HashSet<PodNeeds<'a>>,
}

impl<'a> SchedulerModel<'a> {
    /// Only the pods in `to_place` can be placed afterwards.
    pub fn new(
        nodes: impl IntoIterator<Item = &'a ClusterNode>,
        node_pods: impl IntoIterator<Item = &'a NodePod>,
        to_place: &[&'a NodePod],
    ) -> Self {
        let mut by_node: HashMap<&str, Vec<&NodePod>> = HashMap::new();
        for node_pod in node_pods {
            // The scheduler keeps a pod's room on the node where it has preempted others for it.
            if let Some(node) = node_pod.node.as_ref().or(node_pod.nominated_node.as_ref()) {
                by_node.entry(node).or_default().push(node_pod);
            }
        }

        let (mut open, mut topology) = (Vec::new(), Topology::for_pods(to_place));
        for cluster_node in nodes {
            let node = &*cluster_node.node;
            let pods = by_node.remove(&*node.name).unwrap_or_default();
            let at = IndexedNode { index: open.len(), node };
            topology.add_node(at);
            pods.iter().for_each(|node_pod| topology.add_pod(node_pod, at));
            if cluster_node.is_open() {
                open.push(PackedNode::new(node, &cluster_node.allocatable, pods));
            }
        }
        Self { open, topology, first_fit: FirstFitCursor::default(), refused: HashSet::new() }
    }

    /// Adds a node that is on its way.
    pub fn add_node(&mut self, empty: &PackedNode<'a>) {
        add_empty_node(&mut self.topology, empty, self.open.len());
        self.open.push(empty.clone());
        self.refused.clear();
    }

    /// Takes the word of the scheduler that the pod fits none of the nodes so far, whatever the model says.
    pub fn rule_out_nodes_for(&mut self, node_pod: &'a NodePod) {
        self.first_fit.skip(node_pod, &self.open);
    }

    /// Puts the pod on the first open node that takes it, and returns that node.
    pub fn place(&mut self, node_pod: &'a NodePod) -> Option<&'a Node> {
        let mut candidates = self.first_fit.candidates(node_pod, &self.open);
        if candidates.is_empty() || self.refused.contains(&PodNeeds::of(node_pod)) {
            return None;
        }
        let found = {
            let is_allowed = self.topology.filter(node_pod);
            candidates.find(|&index| {
                is_allowed(IndexedNode { index, node: self.open[index].node }) && self.open[index].takes(node_pod)
            })
        };
        let Some(index) = found else {
            self.refused.insert(PodNeeds::of(node_pod));
            return None;
        };

        self.refused.clear();
        self.topology.add_pod(node_pod, IndexedNode { index, node: self.open[index].node });
        self.open[index].add(node_pod);
        Some(self.open[index].node)
    }

    /// Places as many of the pods as it can, and takes those out of `waiting` and returns them.
    pub fn place_all(&mut self, waiting: &mut Vec<&'a NodePod>) -> Vec<&'a NodePod> {
        let mut placed = Vec::new();
        // A pod that is placed can make room for one before it, by evening out a spread or by attracting it.
        loop {
            let before = placed.len();
            placed.extend(waiting.extract_if(.., |node_pod| self.place(node_pod).is_some()));
            if placed.len() == before || waiting.iter().all(|node_pod| node_pod.topology.is_empty()) {
                return placed;
            }
        }
    }

    /// One more node, of which the model keeps nothing.
    pub fn try_node(&self, empty: &PackedNode<'a>) -> TrialNode<'a> {
        let (mut topology, index) = (self.topology.clone(), self.open.len());
        add_empty_node(&mut topology, empty, index);
        TrialNode { packed: empty.clone(), topology, index }
    }
}

fn add_empty_node<'a>(topology: &mut Topology<'a>, empty: &PackedNode<'a>, index: usize) {
    let at = IndexedNode { index, node: empty.node };
    topology.add_node(at);
    empty.daemons.iter().for_each(|daemon| topology.add_pod(daemon, at));
}

/// A node that could be bought, in the cluster as it would be with it.
pub(super) struct TrialNode<'a> {
    packed: PackedNode<'a>,
    topology: Topology<'a>,
    index: usize,
}

impl<'a> TrialNode<'a> {
    pub fn takes(&self, node_pod: &'a NodePod) -> bool {
        self.packed.takes(node_pod) && self.topology.filter(node_pod)(self.at())
    }

    /// The node, with as many of the pods as it takes.
    pub fn fill(mut self, pods: &[&'a NodePod]) -> PackedNode<'a> {
        for node_pod in pods {
            if self.takes(node_pod) {
                self.topology.add_pod(node_pod, self.at());
                self.packed.add(node_pod);
            }
        }
        self.packed
    }

    fn at(&self) -> IndexedNode<'a> {
        IndexedNode { index: self.index, node: self.packed.node }
    }
}
