//! The room that the existing nodes have for the pods of a node that is to be emptied.

use std::collections::BTreeMap;

use super::NodePod;
use super::decide::NodePlanner;
use super::packing::PackedNode;

/// A node that takes new pods, with those that it has.
pub(super) struct OpenNode<'a> {
    pub packed: PackedNode<'a>,
    pub pool: Option<usize>,
}

impl<'a> NodePlanner<'a> {
    pub fn open_nodes(&self, node_pods: &'a [NodePod]) -> Vec<OpenNode<'a>> {
        let mut open_nodes = Vec::new();
        for cluster_node in self.snapshot.cluster_nodes {
            if cluster_node.is_open() && !self.is_emptied(cluster_node) {
                let pods = self.pods_on(&cluster_node.node.name, node_pods);
                let packed = PackedNode::new(&cluster_node.node, &cluster_node.allocatable, pods);
                open_nodes.push(OpenNode { packed, pool: self.policy.pool_of(&cluster_node.node) });
            }
        }
        open_nodes
    }
}

/// For each pod in turn, the index of the first node that still takes it. The nodes stay as they are.
pub(super) fn first_fit<'a>(pods: &[&'a NodePod], nodes: &[&PackedNode<'a>]) -> Vec<Option<usize>> {
    let mut filled: BTreeMap<usize, PackedNode> = BTreeMap::new();
    let mut places = Vec::new();
    for node_pod in pods {
        let place = (0..nodes.len()).find(|index| filled.get(index).unwrap_or(nodes[*index]).takes(node_pod));
        if let Some(index) = place {
            filled.entry(index).or_insert_with(|| nodes[index].clone()).add(node_pod);
        }
        places.push(place);
    }
    places
}
