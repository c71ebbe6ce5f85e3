//! Finds room for waiting pods on the nodes that exist, and notices when the scheduler does not use it.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};

use super::ServerPlanner;
use crate::nodes::packing::{FirstFitCursor, PackedNode};
use crate::nodes::{ClusterNode, NodePod};
use crate::placement::Node;
use crate::{Reason, after};

/// How long a Ready node may keep the taints of its start-up, such as those of the cloud controller or the network.
const START_UP: SignedDuration = SignedDuration::from_mins(2);
/// Bounds the size of status.
const MAX_REFUSED: usize = 1_000;

/// A node that takes new pods.
struct SchedulableNode<'a> {
    cluster_node: &'a ClusterNode,
    /// As it will be without the taints of its start-up, if it still has them.
    once_started: Option<Node>,
}

impl<'a> ServerPlanner<'a> {
    /// The waiting pods for which no node has room. If the scheduler refuses one that has, a new node is no cure.
    pub(super) fn without_existing_room(
        &mut self,
        waiting: Vec<&'a NodePod>,
        node_pods: &'a [NodePod],
    ) -> Vec<&'a NodePod> {
        let open = self.cloud.cluster_nodes.iter().filter(|cluster_node| cluster_node.is_open());
        let open: Vec<SchedulableNode> = open
            .map(|cluster_node| SchedulableNode { cluster_node, once_started: self.once_started(cluster_node) })
            .collect();
        let mut packed = pack(&open, node_pods.iter().chain(self.cloud.placeholders));
        let mut first_fit = FirstFitCursor::default();
        let mut without_room = Vec::new();

        for node_pod in waiting {
            let has_room = |index: &usize| self.has_room(open[*index].cluster_node, &packed[*index], node_pod);
            let found = first_fit.candidates(node_pod, &packed).find(has_room);

            let mut scheduled_by = None;
            if let Some(index) = found {
                packed[index].add(node_pod);
                scheduled_by = Some(self.expect_scheduling(node_pod, &open[index]));
            }

            if self.plan.ledger.refused.contains(&node_pod.uid) {
                let message = "the scheduler refused it a new node that had room, so no other is bought for it";
                self.plan.unserved.push((node_pod.uid.clone(), Reason::SchedulerRefused.note(message)));
            } else if let Some(due) = scheduled_by {
                self.plan.awaited.push((node_pod.path(), due));
            } else {
                without_room.push(node_pod);
            }
        }
        without_room
    }

    fn once_started(&self, cluster_node: &ClusterNode) -> Option<Node> {
        let pool = self.policy.pool_of(&cluster_node.node)?;
        let pool_taints = &self.cloud.offers[pool].as_ref().ok()?.shape.node.taints;

        let is_young = self.now < after(cluster_node.ready_since, START_UP.max(self.policy.grace).saturating_mul(2));
        let has_other_taints = cluster_node.node.taints.iter().any(|taint| !pool_taints.contains(taint));
        (is_young && has_other_taints).then(|| Node { taints: pool_taints.clone(), ..Node::clone(&cluster_node.node) })
    }

    fn has_room(&self, cluster_node: &ClusterNode, packed: &PackedNode, node_pod: &NodePod) -> bool {
        // The scheduler may refuse a node by a rule that is not modelled here. Then only a node that is as good as a
        // new one shows that a new one would not help.
        let is_modelled = node_pod.hard_spreads.is_empty() && node_pod.unmodelled.is_none();
        let is_as_good_as_new = || {
            let is_sibling = |other: &&NodePod| other.node.is_some() && other.role == node_pod.role;
            self.policy.pool_of(&cluster_node.node).is_some()
                && self.came_after(cluster_node, node_pod)
                && !packed.pods.iter().any(is_sibling)
        };
        (is_modelled || is_as_good_as_new()) && packed.takes(node_pod)
    }

    /// Whether the node was created while the pod already waited.
    fn came_after(&self, cluster_node: &ClusterNode, node_pod: &NodePod) -> bool {
        cluster_node.created >= node_pod.unschedulable_since.unwrap_or(self.now)
    }

    /// The time by which the scheduler should have put the pod on the node. Past it, the pod is recorded as refused.
    fn expect_scheduling(&mut self, node_pod: &NodePod, open: &SchedulableNode) -> Timestamp {
        let grace = if open.once_started.is_some() { self.policy.grace.max(START_UP) } else { self.policy.grace };
        let due = after(open.cluster_node.ready_since, grace);

        // Room that shows only later was freed by another pod, and the scheduler may not have seen it yet.
        let is_just_overdue = due <= self.now && self.now < after(due, grace);
        let is_refused = is_just_overdue && self.came_after(open.cluster_node, node_pod);
        if is_refused && self.plan.ledger.refused.len() < MAX_REFUSED {
            self.plan.ledger.refused.insert(node_pod.uid.clone());
        }
        due
    }
}

/// Each open node, with those of the pods that run on it.
fn pack<'p, 'a: 'p>(open: &'p [SchedulableNode], node_pods: impl Iterator<Item = &'a NodePod>) -> Vec<PackedNode<'p>> {
    let mut by_node: HashMap<&str, Vec<&NodePod>> = HashMap::new();
    for node_pod in node_pods {
        if let Some(node) = &node_pod.node {
            by_node.entry(node).or_default().push(node_pod);
        }
    }

    let mut packed = Vec::new();
    for SchedulableNode { cluster_node, once_started } in open {
        let node = once_started.as_ref().unwrap_or(&cluster_node.node);
        let pods = by_node.remove(&*cluster_node.node.name).unwrap_or_default();
        packed.push(PackedNode::new(node, &cluster_node.allocatable, pods));
    }
    packed
}
