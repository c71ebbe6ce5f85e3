//! Which nodes get the annotation `scale-down-disabled`: those that took moved pods, for as long as Cluster Autoscaler
//! could drain one of their pods back onto a worse node.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::decide::NodePlanner;
use super::fit::misfit;
use super::{ClusterNode, NodePod, NodeTemplate};
use crate::pod::amount;
use crate::{Quantity, after};

/// The last look at the pods of the protected nodes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ProtectionCheck {
    pub at: Timestamp,
    /// On all those nodes together. A fall brings the next look forward.
    pub requested_cpu: Quantity,
}

impl<'a> NodePlanner<'a> {
    /// Forgets the destinations whose mark protects nothing any more, and returns the others.
    pub fn nodes_to_protect(&mut self) -> Vec<&'a ClusterNode> {
        let in_use: Vec<(&'a ClusterNode, usize)> =
            self.pooled().filter(|(cluster_node, _)| !self.is_emptied(cluster_node)).collect();
        let lowest = in_use.iter().map(|(_, pool)| self.priority(*pool)).min().unwrap_or(0);

        let mut protected = in_use.clone();
        protected.retain(|(cluster_node, pool)| {
            self.priority(*pool) > lowest
                && self.plan.decision.destinations.iter().any(|node| *node == *cluster_node.node.name)
        });

        // During a move a destination may have only placeholders so far.
        if protected.is_empty() || self.plan.decision.moving.is_some() {
            self.plan.decision.protection_check = None;
        } else if self.is_protection_check_due(&protected) {
            self.plan.needs_pods = true;
            if let Some(node_pods) = self.snapshot.node_pods {
                protected.retain(|(node, pool)| self.could_drain_back(node, *pool, &in_use, node_pods));
                let check = ProtectionCheck { at: self.now, requested_cpu: requested_cpu(&protected) };
                self.plan.decision.protection_check = Some(check).filter(|_| !protected.is_empty());
            }
        }

        let protected: Vec<&ClusterNode> = protected.into_iter().map(|(cluster_node, _)| cluster_node).collect();
        let destinations = &mut self.plan.decision.destinations;
        destinations.retain(|node| protected.iter().any(|cluster_node| *cluster_node.node.name == *node));
        protected
    }

    /// A look lists every pod, so not each round takes one.
    fn is_protection_check_due(&self, protected: &[(&ClusterNode, usize)]) -> bool {
        self.plan.decision.protection_check.as_ref().is_none_or(|last| {
            requested_cpu(protected) < last.requested_cpu || self.now >= after(last.at, self.recheck_interval())
        })
    }

    /// Whether the node has a pod that a node of a lower priority would admit.
    fn could_drain_back(
        &self,
        cluster_node: &ClusterNode,
        pool: usize,
        in_use: &[(&ClusterNode, usize)],
        node_pods: &[NodePod],
    ) -> bool {
        let on_node = self.pods_on(&cluster_node.node.name, node_pods);
        let pods: Vec<&NodePod> = on_node.filter(|node_pod| node_pod.must_move()).collect();

        let mut worse = in_use.iter().filter(|(_, other)| self.priority(*other) < self.priority(pool));
        worse.any(|(worse_node, _)| {
            // A cordon or a move's taint will be lifted, and an unready node may come back with any taints.
            let lasting = NodeTemplate::learned([*worse_node]);
            let admits =
                |node_pod: &&NodePod| lasting.as_ref().is_none_or(|like| misfit(node_pod, &like.node, None).is_none());
            pods.iter().any(admits)
        })
    }
}

fn requested_cpu(nodes: &[(&ClusterNode, usize)]) -> Quantity {
    nodes.iter().filter_map(|(cluster_node, _)| amount(&cluster_node.requested, "cpu")).sum()
}
