//! Puts pods onto nodes, real or yet to come, by what the planner models of the scheduler.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::fit::{FreeResources, misfit};
use super::pod_rules::HOSTNAME;
use super::{HostPort, NodePod, NodeTemplate, TopologyRules, VolumeAttachment};
use crate::labels::Labels;
use crate::placement::{Node, NodeConstraints, NodeSelectorTerm};
use crate::pod::{ResourceAmounts, amount};

/// One node, and what is on it.
#[derive(Clone)]
pub(super) struct PackedNode<'a> {
    pub node: &'a Node,
    pub room: FreeResources,
    pub pods: Vec<&'a NodePod>,
    /// The DaemonSets' pods that a new node will get. An existing node has its own among `pods`.
    pub daemons: Vec<&'a NodePod>,
}

impl<'a> PackedNode<'a> {
    pub fn new(node: &'a Node, allocatable: &ResourceAmounts, pods: impl IntoIterator<Item = &'a NodePod>) -> Self {
        let (mut room, pods) = (FreeResources::new(allocatable), Vec::from_iter(pods));
        pods.iter().for_each(|pod| room.take(&pod.requests));
        Self { node, room, pods, daemons: Vec::new() }
    }

    /// A new node, with room taken only by the DaemonSets among `node_pods`. `None` if its size is unknown.
    pub fn empty(template: &'a NodeTemplate, node_pods: &'a [NodePod]) -> Option<Self> {
        let daemons = template.daemons(node_pods);
        Some(Self { node: &template.node, room: template.room_beside(&daemons)?, pods: Vec::new(), daemons })
    }

    /// Unlike [`misfit`], this keeps a pinned pod to its zone. It does not look at the pods on other nodes.
    pub fn takes(&self, node_pod: &NodePod) -> bool {
        self.takes_shape(node_pod)
            && misfit(node_pod, self.node, None).is_none()
            && !self.pods.iter().chain(&self.daemons).any(|other| cannot_share_node(node_pod, other))
            && self.can_attach(&node_pod.attachments)
    }

    /// The part of [`Self::takes`] that reads only the [`PodShape`].
    fn takes_shape(&self, node_pod: &NodePod) -> bool {
        self.room.holds(&node_pod.requests) && node_pod.is_pinned_to(self.node) && node_pod.constraints.admit(self.node)
    }

    fn can_attach(&self, volumes: &[VolumeAttachment]) -> bool {
        volumes.iter().all(|VolumeAttachment { driver, .. }| {
            let Some(limit) = driver.limit_on(self.node) else { return true };
            let attached = self.pods.iter().chain(&self.daemons).flat_map(|other| &other.attachments);
            let mut all: HashSet<&VolumeAttachment> = attached.filter(|other| other.driver == *driver).collect();
            let before = all.len();
            all.extend(volumes.iter().filter(|own| own.driver == *driver));
            all.len() == before || all.len() <= limit as usize
        })
    }

    pub fn add(&mut self, node_pod: &'a NodePod) {
        self.room.take(&node_pod.requests);
        self.pods.push(node_pod);
    }
}

fn cannot_share_node(a: &NodePod, b: &NodePod) -> bool {
    avoids(a, b)
        || avoids(b, a)
        || a.host_ports.iter().any(|own| b.host_ports.iter().any(|its| own.conflicts_with(its)))
}

fn avoids(pod: &NodePod, other: &NodePod) -> bool {
    pod.topology.anti_affinity.iter().any(|term| term.key == HOSTNAME && term.selects(other))
}

/// What a pod asks of a node by itself. Many workloads have the same, and so do a StatefulSet's pods.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct PodShape<'a> {
    requests: &'a ResourceAmounts,
    constraints: &'a NodeConstraints,
    pin: &'a Option<(String, String)>,
}

/// All that [`PackedNode::takes`] reads of a pod. The replicas of a Deployment have the same.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct PodNeeds<'a> {
    shape: PodShape<'a>,
    namespace: &'a str,
    labels: &'a Labels,
    volumes: &'a [(String, Vec<NodeSelectorTerm>)],
    attachments: &'a [VolumeAttachment],
    topology: &'a TopologyRules,
    host_ports: &'a [HostPort],
}

impl<'a> PodNeeds<'a> {
    pub fn of(node_pod: &'a NodePod) -> Self {
        let NodePod {
            namespace, labels, requests, constraints, pin, volumes, attachments, topology, host_ports, ..
        } = node_pod;
        let shape = PodShape { requests, constraints, pin };
        Self { shape, namespace, labels, volumes, attachments, topology, host_ports }
    }
}

/// Where to start looking in one list of nodes. They only fill up, so one that refused a pod refuses all its like.
#[derive(Default)]
pub(super) struct FirstFitCursor<'a> {
    by_shape: HashMap<PodShape<'a>, usize>,
    by_needs: HashMap<PodNeeds<'a>, usize>,
    has_skips: bool,
}

impl<'a> FirstFitCursor<'a> {
    /// The indexes of the nodes, from the first that takes the pod.
    pub fn candidates(&mut self, node_pod: &'a NodePod, nodes: &[PackedNode]) -> Range<usize> {
        let needs = PodNeeds::of(node_pod);
        let first_for_shape = self.by_shape.entry(needs.shape).or_default();
        *first_for_shape += nodes[*first_for_shape..].iter().take_while(|packed| !packed.takes_shape(node_pod)).count();

        // Most pods go to that node or to none, and then need no entry of their own.
        if !self.has_skips && nodes.get(*first_for_shape).is_none_or(|packed| packed.takes(node_pod)) {
            return *first_for_shape..nodes.len();
        }

        let first = self.by_needs.entry(needs).or_default();
        *first = (*first).max(*first_for_shape);
        *first += nodes[*first..].iter().take_while(|packed| !packed.takes(node_pod)).count();
        *first..nodes.len()
    }

    /// Leaves all of these nodes out for the pod and its like.
    pub fn skip(&mut self, node_pod: &'a NodePod, nodes: &[PackedNode]) {
        self.by_needs.insert(PodNeeds::of(node_pod), nodes.len());
        self.has_skips = true;
    }
}

/// Large pods first, which packs tightest.
pub(super) fn largest_first(node_pods: &mut [&NodePod]) {
    node_pods.sort_by_cached_key(|&node_pod| {
        (Reverse(["cpu", "memory"].map(|name| amount(&node_pod.requests, name))), &node_pod.uid)
    });
}
