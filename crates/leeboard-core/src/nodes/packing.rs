//! Puts pods onto nodes, real or yet to come, by what the planner models of the scheduler.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;

use super::NodePod;
use super::fit::{FreeResources, misfit};
use crate::labels::{Labels, Selector};
use crate::placement::{Constraints, Node, Term};
use crate::pod::{Amounts, amount};

/// One node, and what is on it.
#[derive(Clone)]
pub(super) struct PackedNode<'a> {
    pub node: &'a Node,
    pub room: FreeResources,
    pub pods: Vec<&'a NodePod>,
}

impl<'a> PackedNode<'a> {
    pub fn new(node: &'a Node, room: FreeResources, pods: impl IntoIterator<Item = &'a NodePod>) -> Self {
        let mut bin = Self { node, room, pods: Vec::new() };
        pods.into_iter().for_each(|pod| bin.add(pod));
        bin
    }

    /// With `pinned`, the pod's own zone pin counts, as it does for the pod but not for a replacement.
    pub fn takes(&self, node_pod: &NodePod, pinned: bool) -> bool {
        let shuns = |a: &NodePod, b: &NodePod| {
            a.namespace == b.namespace && a.avoids.iter().any(|them| them.matches(&b.labels))
        };
        let clashes = |other: &&NodePod| {
            shuns(node_pod, other)
                || shuns(other, node_pod)
                || node_pod.host_ports.iter().any(|port| other.host_ports.contains(port))
        };
        self.room.holds(&node_pod.requests)
            && node_pod.pin.as_ref().is_none_or(|(key, zone)| !pinned || self.node.labels.get(key) == Some(zone))
            && misfit(node_pod, self.node, None).is_none()
            && !self.pods.iter().any(clashes)
    }

    pub fn add(&mut self, node_pod: &'a NodePod) {
        self.room.take(&node_pod.requests);
        self.pods.push(node_pod);
    }
}

/// All that [`PackedNode::takes`] reads of a pod. The replicas of a workload mostly have the same.
#[derive(PartialEq, Eq, Hash)]
struct PodNeeds<'a> {
    namespace: &'a str,
    labels: &'a Labels,
    requests: &'a Amounts,
    constraints: &'a Constraints,
    pin: &'a Option<(String, String)>,
    volumes: &'a [(String, Vec<Term>)],
    avoids: &'a [Selector],
    host_ports: &'a [u32],
}

/// Where to start looking in one list of bins. Bins only fill up, so one that refused a pod refuses all its like.
#[derive(Default)]
pub(super) struct FirstFit<'a>(HashMap<PodNeeds<'a>, usize>);

impl<'a> FirstFit<'a> {
    /// The indexes of the bins, from the first that takes the pod with its pin.
    pub fn onward(&mut self, node_pod: &'a NodePod, bins: &[PackedNode]) -> Range<usize> {
        let NodePod { namespace, labels, requests, constraints, pin, volumes, avoids, host_ports, .. } = node_pod;
        let needs = PodNeeds { namespace, labels, requests, constraints, pin, volumes, avoids, host_ports };
        let first = self.0.entry(needs).or_default();
        *first += bins[*first..].iter().take_while(|bin| !bin.takes(node_pod, true)).count();
        *first..bins.len()
    }
}

/// Large pods first, which packs tightest.
pub(super) fn largest_first(node_pods: &mut [&NodePod]) {
    node_pods.sort_by_key(|&node_pod| {
        (Reverse(["cpu", "memory"].map(|name| amount(&node_pod.requests, name))), &node_pod.uid)
    });
}
