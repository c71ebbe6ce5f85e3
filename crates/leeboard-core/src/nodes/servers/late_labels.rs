//! Waits for the labels that a Node gets only after it is Ready, such as those of a CSI driver or a cloud controller.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::{ServerPlanner, ServerPolicy};
use crate::after;
use crate::nodes::packing::PackedNode;
use crate::nodes::pod_rules::HOSTNAME;
use crate::nodes::{ClusterNode, NodePod};
use crate::placement::Node;

/// However short `joinTimeout` is, a driver's pod needs time to start.
const SHORTEST_WAIT: SignedDuration = SignedDuration::from_mins(2);

/// When a Node should have all of its labels.
pub(super) fn late_labels_due(cluster_node: &ClusterNode, rules: &ServerPolicy) -> Timestamp {
    after(cluster_node.created, rules.join_timeout.max(SHORTEST_WAIT))
}

impl ServerPlanner<'_> {
    /// The cluster's nodes, with the labels that waiting pods need and that new ones have yet to get. `None` if no
    /// node lacks any.
    pub(super) fn nodes_with_late_labels(&self) -> Option<Vec<ClusterNode>> {
        let node_pods = self.cloud.node_pods?.iter().chain(self.cloud.placeholders);
        let waiting: Vec<&NodePod> = node_pods.filter(|node_pod| node_pod.waits_for_node()).collect();

        let mut cluster_nodes = None;
        for (index, cluster_node) in self.cloud.cluster_nodes.iter().enumerate() {
            if let Some(labelled) = self.with_late_labels(cluster_node, &waiting) {
                cluster_nodes.get_or_insert_with(|| self.cloud.cluster_nodes.to_vec())[index] = labelled;
            }
        }
        cluster_nodes
    }

    fn with_late_labels(&self, cluster_node: &ClusterNode, waiting: &[&NodePod]) -> Option<ClusterNode> {
        // The labels are assumed a little past the wait, for a pod that still has no node to be recorded as refused.
        let wait_ends = late_labels_due(cluster_node, self.rules);
        if !cluster_node.is_open() || self.now >= after(wait_ends, self.policy.grace.saturating_mul(2)) {
            return None;
        }
        let expected = self.next_node(self.policy.pool_of(&cluster_node.node)?)?.node.labels;

        let mut labels: BTreeMap<&str, &str> = cluster_node.node.labels.iter().collect();
        let own_count = labels.len();
        for (key, value) in expected.iter().filter(|(key, _)| *key != HOSTNAME) {
            // A Node from before a change of its pool will not get the new labels.
            if *labels.entry(key).or_insert(value) != value {
                return None;
            }
        }
        if labels.len() == own_count {
            return None;
        }

        // A cluster without that driver never gets its labels, so they count only if a pod waits for them.
        let as_it_is = Node { taints: Vec::new(), ..Node::clone(&cluster_node.node) };
        let labelled = Node { labels: labels.into_iter().collect(), ..as_it_is.clone() };
        let without = PackedNode::new(&as_it_is, &cluster_node.allocatable, Vec::new());
        let with = PackedNode::new(&labelled, &cluster_node.allocatable, Vec::new());
        if !waiting.iter().any(|node_pod| with.takes(node_pod) && !without.takes(node_pod)) {
            return None;
        }

        // The scheduler's time to use the node starts only when the wait ends.
        let node = Arc::new(Node { labels: labelled.labels.clone(), ..Node::clone(&cluster_node.node) });
        Some(ClusterNode { node, ready_since: self.now.min(wait_ends), ..cluster_node.clone() })
    }
}
