//! Puts pods onto nodes, real or yet to come, by what the planner models of the scheduler.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;

use super::fit::{FreeResources, misfit};
use super::{NodePod, NodeTemplate};
use crate::labels::{Labels, Selector};
use crate::placement::{Node, NodeConstraints, NodeSelectorTerm};
use crate::pod::{ResourceAmounts, amount};

/// One node, and what is on it.
#[derive(Clone)]
pub(super) struct PackedNode<'a> {
    pub node: &'a Node,
    pub room: FreeResources,
    pub pods: Vec<&'a NodePod>,
}

impl<'a> PackedNode<'a> {
    pub fn new(node: &'a Node, allocatable: &ResourceAmounts, pods: impl IntoIterator<Item = &'a NodePod>) -> Self {
        let mut packed = Self { node, room: FreeResources::new(allocatable), pods: Vec::new() };
        for pod in pods {
            packed.add(pod);
        }
        packed
    }

    /// A new node, with room taken only by the DaemonSets among `node_pods`. `None` if its size is unknown.
    pub fn empty(template: &'a NodeTemplate, node_pods: &[NodePod]) -> Option<Self> {
        Some(Self { node: &template.node, room: template.room(node_pods)?, pods: Vec::new() })
    }

    /// Unlike [`misfit`], this keeps a pinned pod to its zone.
    pub fn takes(&self, node_pod: &NodePod) -> bool {
        self.room.holds(&node_pod.requests)
            && node_pod.pin.as_ref().is_none_or(|(key, zone)| self.node.labels.get(key) == Some(zone))
            && misfit(node_pod, self.node, None).is_none()
            && !self.pods.iter().any(|other| cannot_share_node(node_pod, other))
    }

    pub fn add(&mut self, node_pod: &'a NodePod) {
        self.room.take(&node_pod.requests);
        self.pods.push(node_pod);
    }
}

fn cannot_share_node(a: &NodePod, b: &NodePod) -> bool {
    avoids(a, b) || avoids(b, a) || a.host_ports.iter().any(|port| b.host_ports.contains(port))
}

fn avoids(pod: &NodePod, other: &NodePod) -> bool {
    pod.namespace == other.namespace && pod.avoids.iter().any(|selector| selector.matches(&other.labels))
}

/// All that [`PackedNode::takes`] reads of a pod. The replicas of a workload mostly have the same.
#[derive(PartialEq, Eq, Hash)]
struct PodNeeds<'a> {
    namespace: &'a str,
    labels: &'a Labels,
    requests: &'a ResourceAmounts,
    constraints: &'a NodeConstraints,
    pin: &'a Option<(String, String)>,
    volumes: &'a [(String, Vec<NodeSelectorTerm>)],
    avoids: &'a [Selector],
    host_ports: &'a [u32],
}

/// Where to start looking in one list of nodes. They only fill up, so one that refused a pod refuses all its like.
#[derive(Default)]
pub(super) struct FirstFitCursor<'a>(HashMap<PodNeeds<'a>, usize>);

impl<'a> FirstFitCursor<'a> {
    /// The indexes of the nodes, from the first that takes the pod.
    pub fn candidates(&mut self, node_pod: &'a NodePod, nodes: &[PackedNode]) -> Range<usize> {
        let NodePod { namespace, labels, requests, constraints, pin, volumes, avoids, host_ports, .. } = node_pod;
        let needs = PodNeeds { namespace, labels, requests, constraints, pin, volumes, avoids, host_ports };

        let first = self.0.entry(needs).or_default();
        *first += nodes[*first..].iter().take_while(|packed| !packed.takes(node_pod)).count();
        *first..nodes.len()
    }
}

/// Large pods first, which packs tightest.
pub(super) fn largest_first(node_pods: &mut [&NodePod]) {
    node_pods.sort_by_key(|&node_pod| {
        (Reverse(["cpu", "memory"].map(|name| amount(&node_pod.requests, name))), &node_pod.uid)
    });
}
