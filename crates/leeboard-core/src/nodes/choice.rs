//! Picks the next node to move back from, or says what stands in the way.

use jiff::Timestamp;

use super::decide::NodeRound;
use super::fit::{FreeResources, NodeTemplate, misfit};
use super::{ClusterNode, Decision, KeptNode, Move, MoveBack, NodePod, PodToMove, blockers};
use crate::apportion::tie;
use crate::{Note, Reason, after, some_of};

/// Bounds the size of status.
const MAX_KEPT: usize = 20;

/// A pool that pods could go to.
#[derive(Clone)]
pub(super) struct DestinationPool {
    pub pool: usize,
    shape: NodeTemplate,
    room: Option<FreeResources>,
}

impl DestinationPool {
    pub fn misfit(&self, node_pod: &NodePod) -> Option<String> {
        misfit(node_pod, &self.shape.node, self.room.as_ref())
    }
}

impl<'a> NodeRound<'a> {
    /// Whether pods could go to the pool: to a new node, or to one that it has.
    fn takes_pods(&self, pool: usize) -> bool {
        self.can_grow(pool)
            || self.nodes_in_pool(pool).any(|cluster_node| cluster_node.node.ready && !cluster_node.node.cordoned)
    }

    fn better_than(&self, pool: usize) -> impl Iterator<Item = usize> + use<'_, 'a> {
        let pools = &self.policy.pools;
        (0..pools.len()).filter(move |other| pools[*other].priority > pools[pool].priority)
    }

    pub fn destination_pools(
        &self,
        pools: impl Iterator<Item = usize>,
        source: &ClusterNode,
        node_pods: &[NodePod],
    ) -> Vec<DestinationPool> {
        let destination = |pool: usize| {
            let of = |shape: NodeTemplate| DestinationPool { pool, room: shape.room(node_pods), shape };
            let learned = self.learned[pool].get_or_init(|| NodeTemplate::learned(self.nodes_in_pool(pool)).map(of));
            learned.clone().unwrap_or_else(|| of(NodeTemplate::guessed(&self.policy.pools[pool], &source.node.labels)))
        };
        pools.map(destination).collect()
    }

    /// Starts a move back if one is due and possible.
    pub fn try_move_back(&mut self, rules: &MoveBack) {
        let on_fallback = |(cluster_node, pool): &(&ClusterNode, usize)| {
            self.better_than(*pool).next().is_some() && !self.is_emptied(cluster_node)
        };
        let mut sources: Vec<(&ClusterNode, usize)> = self.pooled().filter(on_fallback).collect();
        let Decision { kept, underused, .. } = &mut self.plan.decision;
        kept.retain(|kept| {
            underused.contains_key(&kept.node) || sources.iter().any(|(one, _)| *one.node.name == kept.node)
        });
        if sources.is_empty() {
            (self.plan.decision.failures, self.plan.decision.next_try) = (0, None);
            return self.wait(Reason::NothingToMove, "no node of a fallback pool is in use", None);
        }
        if let Some((reason, why, until)) = self.hindrance(rules, &sources) {
            return self.wait(reason, why, until);
        }
        self.plan.needs_pods = true;
        let Some(node_pods) = self.snapshot.node_pods else { return };

        sources.retain(|(cluster_node, _)| self.now >= after(cluster_node.created, rules.min_node_age));
        sources.sort_by_key(|(cluster_node, pool)| {
            (self.policy.pools[*pool].priority, cluster_node.created, &cluster_node.node.name)
        });
        // After a failure another node goes first, so that one that cannot move holds up no other.
        let first = self.plan.decision.failures as usize % sources.len().max(1);
        sources.rotate_left(first);
        self.plan.decision.kept.retain(|kept| sources.iter().all(|(one, _)| *one.node.name != kept.node));
        self.plan.decision.outcome.take_if(|outcome| outcome.reason == Reason::Observing);
        for (cluster_node, pool) in sources {
            let destination_pools = self.destination_pools(
                self.better_than(pool).filter(|better| self.takes_pods(*better)),
                cluster_node,
                node_pods,
            );
            match self.pods_to_move(cluster_node, pool, Some(&destination_pools), node_pods) {
                Ok(pods_to_move) if self.plan.decision.moving.is_none() => {
                    let to = destination_pools.iter().map(|destination| destination.pool).collect();
                    self.start(cluster_node, to, pods_to_move, after(self.now, rules.timeout), None);
                }
                Ok(_) => {}
                Err(why) => self.keep(KeptNode { node: cluster_node.node.name.to_string(), why }),
            }
        }
        if self.plan.decision.moving.is_none() {
            self.plan.decision.next_try = Some(after(self.now, rules.interval));
            let (reason, why, until) = self.until_next_try();
            self.wait(reason, why, until);
        }
    }

    fn until_next_try(&self) -> (Reason, String, Option<Timestamp>) {
        let decision = &self.plan.decision;
        let kept: Vec<String> =
            decision.kept.iter().take(3).map(|KeptNode { node, why }| format!("node {node} stays: {why}")).collect();
        match &decision.outcome {
            _ if !kept.is_empty() => (Reason::NodesKept, kept.join("; "), decision.next_try),
            Some(failure) if decision.failures > 0 => (failure.reason, failure.message.clone(), decision.next_try),
            _ => (Reason::WaitingToMove, "the next try is not due yet".into(), decision.next_try),
        }
    }

    /// What rules out every move just now.
    fn hindrance(
        &self,
        rules: &MoveBack,
        sources: &[(&ClusterNode, usize)],
    ) -> Option<(Reason, String, Option<Timestamp>)> {
        let waits = |why: String, until| Some((Reason::WaitingToMove, why, until));
        let of_age = sources.iter().map(|(cluster_node, _)| after(cluster_node.created, rules.min_node_age)).min();
        if self.plan.decision.next_try.is_some_and(|due| self.now < due) {
            Some(self.until_next_try())
        } else if let Some(outage) = &self.snapshot.outage {
            waits(outage.message.clone(), None)
        } else if let Some(window) = rules.window.as_ref().filter(|window| !window.is_open(self.now)) {
            waits("moveBack.window is closed".into(), window.next_start(self.now))
        } else if of_age.is_some_and(|at| self.now < at) {
            waits("every fallback node is younger than moveBack.minNodeAge".into(), of_age)
        } else if let Some(pod) = &self.snapshot.waiting_pod {
            waits(format!("pod {pod} is waiting for a node, and comes first"), None)
        } else if !sources.iter().any(|(_, pool)| self.better_than(*pool).any(|better| self.takes_pods(better))) {
            waits("every better pool is sold out, in backoff or at its maximum".into(), None)
        } else {
            None
        }
    }

    /// The pods that would have to leave the node, or why it stays. Each must fit one of the `destination_pools`, if given.
    pub fn pods_to_move(
        &self,
        cluster_node: &ClusterNode,
        pool: usize,
        destination_pools: Option<&[DestinationPool]>,
        node_pods: &'a [NodePod],
    ) -> Result<Vec<&'a NodePod>, String> {
        blockers::of_node(cluster_node).map_or(Ok(()), Err)?;
        let staying = self.nodes_in_pool(pool).filter(|other| !self.is_emptied(other)).count() as u32;
        if staying <= self.snapshot.stocks[pool].min {
            return Err(format!("pool {} is at its minimum", self.policy.pools[pool].name));
        }
        let pods_to_move: Vec<&NodePod> =
            self.pods_on(&cluster_node.node.name, node_pods).filter(|one| one.must_move()).collect();
        for node_pod in &pods_to_move {
            let misfits: Option<Vec<String>> =
                destination_pools.and_then(|all| all.iter().map(|destination| destination.misfit(node_pod)).collect());
            let misfit = misfits.map(|all| all.into_iter().next().unwrap_or("no other pool can take it now".into()));
            let budgets = &self.budgets_of(node_pod);
            if let Some(why) =
                blockers::for_good(node_pod, budgets).or(misfit).or_else(|| blockers::for_now(node_pod, budgets))
            {
                return Err(format!("pod {}: {why}", node_pod.path()));
            }
        }
        Ok(pods_to_move)
    }

    pub fn keep(&mut self, kept: KeptNode) {
        let all = &mut self.plan.decision.kept;
        all.extend((all.len() < MAX_KEPT).then_some(kept));
    }

    /// A scale-in comes with its own note.
    pub fn start(
        &mut self,
        cluster_node: &ClusterNode,
        to: Vec<usize>,
        pods_to_move: Vec<&NodePod>,
        deadline: Timestamp,
        scale_in: Option<Note>,
    ) {
        let to: Vec<String> = to.into_iter().map(|pool| self.policy.pools[pool].name.clone()).collect();
        let shrinking = scale_in.is_some();
        let pod_to_move = |node_pod: &NodePod| PodToMove {
            pod: node_pod.path(),
            uid: node_pod.uid.clone(),
            placeholder: format!("leeboard-placeholder-{:016x}", tie(&node_pod.uid, &self.now.to_string())),
        };
        let node = cluster_node.node.name.to_string();
        let message = format!("moving {} pods from node {node} to {}", pods_to_move.len(), some_of(&to));
        let pods_to_move = pods_to_move.into_iter().map(pod_to_move).collect();
        self.plan.news.push(scale_in.unwrap_or_else(|| Reason::MoveStarted.note(message)));
        self.plan.decision.moving =
            Some(Move { node, to, shrinking, started: self.now, deadline, pods_to_move, ..Move::default() });
    }
}
