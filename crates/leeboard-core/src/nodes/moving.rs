//! Takes a move through its steps. No workload is touched until a placeholder runs for each of the node's pods.

use std::sync::Arc;

use super::decide::NodePlanner;
use super::{ClusterNode, NodeMove, NodePod, Placeholder, blockers};
use crate::{Note, Reason};

pub(super) enum MoveProgress {
    UnderWay,
    Done,
}

/// A pod that has yet to leave, and the room that is reserved for it.
pub(super) struct PodWithPlaceholder<'a> {
    pub node_pod: &'a NodePod,
    pub placeholder_name: String,
    /// `None` until it has been created.
    pub placeholder: Option<&'a Placeholder>,
}

impl PodWithPlaceholder<'_> {
    /// The node on which its placeholder runs.
    pub fn landing(&self) -> Option<&Arc<str>> {
        self.placeholder?.running_on.as_ref()
    }
}

pub(super) fn give_up(why: impl Into<String>) -> Note {
    Reason::MoveAbandoned.note(why)
}

impl<'a> NodePlanner<'a> {
    /// The error is why the move is given up.
    pub fn advance(&mut self, moving: &mut NodeMove, node_pods: &'a [NodePod]) -> Result<MoveProgress, Note> {
        let source = self.snapshot.node_named(&moving.node).ok_or_else(|| give_up("the node is gone"))?;
        if let Some(why) = blockers::of_node(source) {
            return Err(give_up(why));
        }
        if self.now >= moving.deadline {
            let waited = self.last.waiting.as_ref().map(|wait| format!(", while {}", wait.note.message));
            return Err(give_up(format!("the time ran out{}", waited.unwrap_or_default())));
        }

        let on_node = self.pods_yet_to_move(node_pods);
        moving.pods_to_move.retain(|pod_to_move| on_node.iter().any(|node_pod| node_pod.uid == pod_to_move.uid));
        let mut pods = Vec::new();
        for node_pod in on_node {
            pods.push(self.check_pod(moving, node_pod)?);
        }

        if let Some(waiting) = self.pod_that_comes_first(moving, source, node_pods) {
            return Err(give_up(format!("pod {} is waiting for a node", waiting.path())));
        }

        if !moving.draining && pods.iter().any(|pod| pod.landing().is_none()) {
            self.reserve_room(moving, source, &pods)?;
            return Ok(MoveProgress::UnderWay);
        }

        moving.draining = true;
        let destinations = &mut self.plan.decision.destinations;
        for node in pods.iter().filter_map(PodWithPlaceholder::landing) {
            if !destinations.iter().any(|known| **known == **node) {
                destinations.push(node.to_string());
            }
        }
        // A consolidation holds room for the pods of its later nodes too.
        pods.retain(|pod| pod.node_pod.node.as_ref() == Some(&source.node.name));
        Ok(self.drain(moving, source, &pods, node_pods))
    }

    /// Pairs a pod on the node with its placeholder, unless the pod is a cause to give the move up.
    fn check_pod(&self, moving: &NodeMove, node_pod: &'a NodePod) -> Result<PodWithPlaceholder<'a>, Note> {
        let Some(pod_to_move) = moving.pods_to_move.iter().find(|known| known.uid == node_pod.uid) else {
            return Err(give_up(format!("pod {} came to the node meanwhile", node_pod.path())));
        };
        let placeholder_name = pod_to_move.placeholder.clone();
        let placeholder = self.snapshot.placeholders.iter().find(|placeholder| placeholder.name == placeholder_name);
        let pod = PodWithPlaceholder { node_pod, placeholder_name, placeholder };

        // Room on a node that takes no new pod is of no use to the replacement.
        let landing = pod.landing().and_then(|node| self.snapshot.node_named(node));
        let has_room = landing.is_some_and(ClusterNode::is_open);
        let has_failed = placeholder.is_some_and(|placeholder| placeholder.failed);
        let has_given_up_room = moving.surge.as_ref().is_some_and(|surge| surge.uid == node_pod.uid);
        if !has_given_up_room && (has_failed || (moving.draining && !has_room)) {
            return Err(give_up(format!("the placeholder for pod {} was lost", node_pod.path())));
        }

        match blockers::for_good(node_pod, &self.budgets_of(node_pod)) {
            Some(why) => Err(give_up(format!("pod {}: {why}", node_pod.path()))),
            None => Ok(pod),
        }
    }

    /// A pod that has waited too long for a node, and that the move must yield to.
    pub fn pod_that_comes_first(
        &mut self,
        moving: &NodeMove,
        source: &ClusterNode,
        node_pods: &'a [NodePod],
    ) -> Option<&'a NodePod> {
        // A scale-in yields only to a pod that could use this node. Any other would keep every idle server running.
        let in_need = self.pods_that_need_nodes(node_pods);
        in_need.into_iter().find(|node_pod| self.is_overdue(node_pod) && (!moving.shrinking || source.suits(node_pod)))
    }
}
