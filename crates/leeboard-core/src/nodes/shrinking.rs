//! Picks an underused node whose pods fit on the others.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::decide::NodeRound;
use super::fit::FreeResources;
use super::packing::{FirstFit, PackedNode, largest_first};
use super::{ClusterNode, KeptNode, NodePod, ScaleIn};
use crate::pod::amount;
use crate::{Reason, after};

/// Room for the longest grace periods in common use.
const TIMEOUT: SignedDuration = SignedDuration::from_mins(15);

impl<'a> NodeRound<'a> {
    /// Notes since when each node has been underused.
    fn gauge(&mut self, rules: &ScaleIn) {
        let is_low = |cluster_node: &ClusterNode, resource: &str| {
            let nanos = |amounts| amount(amounts, resource).unwrap_or_default().nanos();
            nanos(&cluster_node.requested) * 100 < nanos(&cluster_node.allocatable) * i128::from(rules.below_percent)
        };
        let underused = self
            .pooled()
            .filter(|(one, _)| one.node.ready && !self.is_emptied(one) && is_low(one, "cpu") && is_low(one, "memory"));
        let since = |name: &str| self.last.underused.get(name).copied().unwrap_or(self.now);
        self.plan.decision.underused =
            underused.map(|(one, _)| (one.node.name.to_string(), since(&one.node.name))).collect();
    }

    /// Starts to empty an underused node, if one is due and can go. The lowest priority goes first.
    pub fn try_scale_in(&mut self, rules: &ScaleIn) {
        self.gauge(rules);
        let since = |cluster_node: &ClusterNode| -> Option<Timestamp> {
            self.plan.decision.underused.get(&*cluster_node.node.name).copied()
        };
        let is_due = |(cluster_node, _): &(&ClusterNode, usize)| {
            since(cluster_node).is_some_and(|since| self.now >= after(since, rules.after))
        };
        let mut due: Vec<(&ClusterNode, usize)> = self.pooled().filter(is_due).collect();
        if due.is_empty() || self.plan.decision.moving.is_some() || self.snapshot.outage.is_some() {
            return;
        }
        self.plan.needs_pods = true;
        let Some(node_pods) = self.snapshot.node_pods else { return };
        due.sort_by_key(|(cluster_node, pool)| {
            (self.policy.pools[*pool].priority, amount(&cluster_node.requested, "cpu"), &cluster_node.node.name)
        });
        let mut drain_targets = None;
        for (cluster_node, pool) in due {
            let node = cluster_node.node.name.to_string();
            // Pods never go to a worse pool, from which they would only be moved back.
            let pools = &self.policy.pools;
            let to = || (0..pools.len()).filter(|other| pools[*other].priority >= pools[pool].priority);
            let pods_to_move = self.pods_to_move(cluster_node, pool, None, node_pods);
            let pods_to_move = pods_to_move.and_then(|all| {
                drain_targets.get_or_insert_with(|| self.drain_targets(node_pods)).rehouse(
                    cluster_node,
                    pools[pool].priority,
                    all,
                )
            });
            self.plan.decision.kept.retain(|kept| kept.node != node);
            self.plan.decision.underused.insert(node.clone(), self.now);
            match pods_to_move {
                Ok(pods_to_move) => {
                    let message =
                        format!("node {node} is underused, so its {} pods move to other nodes", pods_to_move.len());
                    return self.start(
                        cluster_node,
                        to().collect(),
                        pods_to_move,
                        after(self.now, TIMEOUT),
                        Some(Reason::MoveStarted.note(message)),
                    );
                }
                Err(why) => self.keep(KeptNode { node, why }),
            }
        }
    }

    fn drain_targets(&self, node_pods: &'a [NodePod]) -> DrainTargets<'a> {
        let open = self.snapshot.cluster_nodes.iter().filter(|one| one.node.ready && !one.node.cordoned);
        let bin = |one: &'a ClusterNode| {
            let bin = PackedNode::new(
                &one.node,
                FreeResources::new(&one.allocatable),
                self.pods_on(&one.node.name, node_pods),
            );
            (bin, self.policy.pool_of(&one.node).map(|pool| self.policy.pools[pool].priority))
        };
        let (bins, priorities) = open.map(bin).unzip();
        DrainTargets { bins, priorities, first_fit: FirstFit::default() }
    }
}

/// The open nodes as they are. It is built once, however many nodes are tried.
struct DrainTargets<'a> {
    bins: Vec<PackedNode<'a>>,
    /// Of each bin's pool, if it is in one.
    priorities: Vec<Option<u32>>,
    first_fit: FirstFit<'a>,
}

impl<'a> DrainTargets<'a> {
    /// The pods to move again, if the nodes that stay have room for all of them.
    fn rehouse(
        &mut self,
        source: &ClusterNode,
        priority: u32,
        mut pods_to_move: Vec<&'a NodePod>,
    ) -> Result<Vec<&'a NodePod>, String> {
        let Self { bins, priorities, first_fit } = self;
        let may_use = |index: &usize| {
            priorities[*index].is_none_or(|own| own >= priority) && bins[*index].node.name != source.node.name
        };
        let mut filled: BTreeMap<usize, PackedNode> = BTreeMap::new();
        largest_first(&mut pods_to_move);
        for node_pod in &pods_to_move {
            // A pinned pod that left its zone would be sent back, and a node be bought for it again.
            let takes = |index: &usize| filled.get(index).unwrap_or(&bins[*index]).takes(node_pod, true);
            let index = first_fit.onward(node_pod, bins).filter(may_use).find(takes);
            let index = index
                .ok_or_else(|| format!("pod {}: no other node that is as good has room for it", node_pod.path()))?;
            filled.entry(index).or_insert_with(|| bins[index].clone()).add(node_pod);
        }
        Ok(pods_to_move)
    }
}
