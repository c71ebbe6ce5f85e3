//! Sorts a snapshot's pods in one pass, since those of a large cluster fit in no processor cache.

use std::collections::HashMap;

use super::{NodePod, PodRole};

#[derive(Default)]
pub(super) struct PodIndex<'a> {
    /// Indexes into the snapshot's pods.
    pub by_node: HashMap<&'a str, Vec<usize>>,
    /// Those that wait for a node.
    pub waiting: Vec<&'a NodePod>,
    pub daemons: Vec<&'a NodePod>,
}

impl<'a> PodIndex<'a> {
    pub fn new(node_pods: &'a [NodePod]) -> Self {
        let mut pods = Self::default();
        for (index, node_pod) in node_pods.iter().enumerate() {
            if let Some(node) = &node_pod.node {
                pods.by_node.entry(node).or_default().push(index);
            }
            if node_pod.waits_for_node() {
                pods.waiting.push(node_pod);
            }
            if matches!(node_pod.role, PodRole::Daemon(_)) {
                pods.daemons.push(node_pod);
            }
        }
        pods
    }
}
