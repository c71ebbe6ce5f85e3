//! Picks an underused node whose pods fit on the others.

use std::collections::BTreeMap;

use jiff::SignedDuration;

use super::decide::NodePlanner;
use super::packing::{FirstFitCursor, PackedNode, largest_first};
use super::spare_room::OpenNode;
use super::{ClusterNode, KeptNode, NodeMove, NodePod, NodeScaleInRules};
use crate::pod::amount;
use crate::{Reason, after};

/// Room for the longest grace periods in common use.
const TIMEOUT: SignedDuration = SignedDuration::from_mins(15);

impl<'a> NodePlanner<'a> {
    /// Starts to empty an underused node, if one is due and can go. The lowest priority goes first.
    pub fn try_scale_in(&mut self, rules: &NodeScaleInRules) {
        self.note_underused(rules);
        let mut due = self.due_for_scale_in(rules);
        if due.is_empty() || self.plan.decision.moving.is_some() || self.snapshot.outage.is_some() {
            return;
        }
        self.plan.needs_pods = true;
        let Some(node_pods) = self.snapshot.node_pods else { return };

        due.sort_by_key(|(cluster_node, pool)| {
            (self.priority(*pool), amount(&cluster_node.requested, "cpu"), &cluster_node.node.name)
        });
        let mut drain_targets = None;
        for (cluster_node, pool) in due {
            let pods_to_move = self.pods_to_move(cluster_node, pool, None, node_pods).and_then(|pods| {
                let targets = drain_targets.get_or_insert_with(|| self.drain_targets(node_pods));
                targets.find_room(cluster_node, self.priority(pool), pods)
            });

            // Whatever comes of this try, the node waits the full time before its next.
            let node = cluster_node.node.name.to_string();
            self.plan.decision.underused.insert(node.clone(), self.now);
            self.plan.decision.kept.retain(|kept| kept.node != node);

            match pods_to_move {
                Ok(pods_to_move) => return self.start_scale_in(cluster_node, pool, &pods_to_move),
                Err(why) => self.keep(KeptNode { node, why }),
            }
        }
    }

    /// Notes since when each node has been underused.
    fn note_underused(&mut self, rules: &NodeScaleInRules) {
        let mut underused = BTreeMap::new();
        for (cluster_node, _) in self.pooled() {
            if cluster_node.node.ready && !self.is_emptied(cluster_node) && is_underused(cluster_node, rules) {
                let name = &*cluster_node.node.name;
                let since = self.last.underused.get(name).copied().unwrap_or(self.now);
                underused.insert(name.to_owned(), since);
            }
        }
        self.plan.decision.underused = underused;
    }

    /// The nodes that have been underused for long enough, each with its pool.
    fn due_for_scale_in(&self, rules: &NodeScaleInRules) -> Vec<(&'a ClusterNode, usize)> {
        let is_due = |cluster_node: &ClusterNode| {
            let since = self.plan.decision.underused.get(&*cluster_node.node.name);
            since.is_some_and(|since| self.now >= after(*since, rules.after))
        };
        self.pooled().filter(|(cluster_node, _)| is_due(cluster_node)).collect()
    }

    fn start_scale_in(&mut self, source: &ClusterNode, pool: usize, pods_to_move: &[&NodePod]) {
        // Pods never go to a worse pool, from which they would only be moved back.
        let to = (0..self.policy.pools.len()).filter(|other| self.priority(*other) >= self.priority(pool));
        let moving = NodeMove { shrinking: true, ..self.new_move(source, to, pods_to_move, TIMEOUT) };

        let message =
            format!("node {} is underused, so its {} pods move to other nodes", moving.node, pods_to_move.len());
        self.plan.news.push(Reason::MoveStarted.note(message));
        self.plan.decision.moving = Some(moving);
    }

    fn drain_targets(&self, node_pods: &'a [NodePod]) -> DrainTargets<'a> {
        let mut targets = DrainTargets::default();
        for OpenNode { packed, pool } in self.open_nodes(node_pods) {
            targets.nodes.push(packed);
            targets.priorities.push(pool.map(|pool| self.priority(pool)));
        }
        targets
    }
}

fn is_underused(cluster_node: &ClusterNode, rules: &NodeScaleInRules) -> bool {
    ["cpu", "memory"].into_iter().all(|resource| {
        let requested = amount(&cluster_node.requested, resource).unwrap_or_default().nanos();
        let allocatable = amount(&cluster_node.allocatable, resource).unwrap_or_default().nanos();
        requested * 100 < allocatable * i128::from(rules.below_percent)
    })
}

/// The open nodes as they are. It is built once, however many nodes are tried.
#[derive(Default)]
struct DrainTargets<'a> {
    nodes: Vec<PackedNode<'a>>,
    /// Of each node's pool, if it is in one.
    priorities: Vec<Option<u32>>,
    first_fit: FirstFitCursor<'a>,
}

impl<'a> DrainTargets<'a> {
    /// The same pods, largest first, if the nodes that stay have room for all of them.
    fn find_room(
        &mut self,
        source: &ClusterNode,
        priority: u32,
        mut pods_to_move: Vec<&'a NodePod>,
    ) -> Result<Vec<&'a NodePod>, String> {
        let Self { nodes, priorities, first_fit } = self;
        let may_use = |index: &usize| {
            priorities[*index].is_none_or(|own| own >= priority) && nodes[*index].node.name != source.node.name
        };

        // Copies of the nodes that this try has put pods on, so that the next try starts afresh.
        let mut filled: BTreeMap<usize, PackedNode> = BTreeMap::new();
        largest_first(&mut pods_to_move);
        for node_pod in &pods_to_move {
            // A pinned pod must find room in its zone, or it would be sent back and a node be bought for it again.
            let takes = |index: &usize| filled.get(index).unwrap_or(&nodes[*index]).takes(node_pod);
            let Some(index) = first_fit.candidates(node_pod, nodes).filter(may_use).find(takes) else {
                return Err(format!("pod {}: no other node that is as good has room for it", node_pod.path()));
            };
            filled.entry(index).or_insert_with(|| nodes[index].clone()).add(node_pod);
        }
        Ok(pods_to_move)
    }
}
