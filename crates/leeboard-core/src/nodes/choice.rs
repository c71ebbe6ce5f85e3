//! Picks the next node to move back from, or says what stands in the way.

use jiff::{SignedDuration, Timestamp};

use super::decide::NodePlanner;
use super::fit::{FreeResources, NodeTemplate, misfit};
use super::lasting_pins::ZonePin;
use super::packing::largest_first;
use super::spare_room::{SpareRoom, first_fit};
use super::{ClusterNode, KeptNode, MoveBackRules, NodeDecision, NodeMove, NodePod, PodToMove, blockers};
use crate::apportion::tie;
use crate::replicas::Wait;
use crate::{Reason, after, some_of};

/// Bounds the size of status.
pub(super) const MAX_KEPT: usize = 20;
const NO_POOL_GROWS: &str = "every better pool is sold out, in backoff or at its maximum";

/// A pool that pods could go to.
#[derive(Clone)]
pub(super) struct DestinationPool {
    pub pool: usize,
    template: NodeTemplate,
    room: Option<FreeResources>,
}

impl DestinationPool {
    fn new(pool: usize, template: NodeTemplate, daemons: &[&NodePod]) -> Self {
        Self { pool, room: template.room(daemons), template }
    }

    /// A pool whose zone is not known yet may be in that of the `pin`.
    pub fn misfit(&self, node_pod: &NodePod, pin: Option<&ZonePin>) -> Option<String> {
        let is_elsewhere = |(key, zone): &&ZonePin| self.template.node.labels.get(key).is_some_and(|own| own != zone);
        match pin.filter(is_elsewhere) {
            Some((_, zone)) => Some(format!("its PodScaler keeps it in zone {zone}, where no better pool can take it")),
            None => misfit(node_pod, &self.template.node, self.room.as_ref()),
        }
    }

    /// Whether it is known to be in the zone of the pod's pin, and could take the pod.
    pub fn keeps_zone_of(&self, node_pod: &NodePod) -> bool {
        node_pod.is_pinned_to(&self.template.node) && self.misfit(node_pod, None).is_none()
    }
}

/// Why the pod fits none of the pools, as the first of them puts it.
fn fits_none(node_pod: &NodePod, pin: Option<&ZonePin>, destination_pools: &[DestinationPool]) -> Option<String> {
    let Some((first, others)) = destination_pools.split_first() else {
        return Some("no other pool can take it now".into());
    };
    let why = first.misfit(node_pod, pin)?;
    others.iter().all(|other| other.misfit(node_pod, pin).is_some()).then_some(why)
}

impl<'a> NodePlanner<'a> {
    /// Starts a move back if one is due and possible.
    pub fn try_move_back(&mut self, rules: &MoveBackRules) {
        let is_fallback_in_use = |(cluster_node, pool): &(&ClusterNode, usize)| {
            self.better_than(*pool).next().is_some() && !self.is_emptied(cluster_node)
        };
        let sources: Vec<(&ClusterNode, usize)> = self.pooled().filter(is_fallback_in_use).collect();

        let NodeDecision { kept, movable, underused, .. } = &mut self.plan.decision;
        kept.retain(|kept| underused.contains_key(&kept.node) || is_among(&kept.node, &sources));
        movable.retain(|node| is_among(node, &sources));

        if sources.is_empty() {
            (self.plan.decision.failures, self.plan.decision.next_try) = (0, None);
            return self.wait(Reason::NothingToMove, "no node of a fallback pool is in use", None);
        }
        if let Some(wait) = self.wait_for_any_move(rules, &sources) {
            self.plan.decision.waiting = Some(wait);
            return;
        }
        self.plan.needs_pods = true;
        let Some(node_pods) = self.snapshot.node_pods else { return };
        if let Some(pod) = self.pods_that_need_nodes(node_pods).iter().map(|node_pod| node_pod.path()).min() {
            return self.wait(Reason::WaitingToMove, format!("pod {pod} is waiting for a node, and comes first"), None);
        }

        let of_age_at = |cluster_node: &ClusterNode| after(cluster_node.created, rules.min_node_age);
        let mut of_age = sources.clone();
        of_age.retain(|(cluster_node, _)| self.now >= of_age_at(cluster_node));
        of_age
            .sort_by_key(|(cluster_node, pool)| (self.priority(*pool), cluster_node.created, &cluster_node.node.name));
        // After a failure another node goes first, so that one that cannot move holds up no other.
        let first = self.plan.decision.failures as usize % of_age.len().max(1);
        of_age.rotate_left(first);

        self.plan.decision.kept.retain(|kept| !is_among(&kept.node, &of_age));
        self.plan.decision.movable.clear();
        self.plan.decision.outcome.take_if(|outcome| outcome.reason == Reason::Observing);
        // Every node is tried, also once a move has started, so that status says why the others stay.
        let mut spare_room = None;
        for (source, pool) in of_age {
            self.try_source(source, pool, rules, node_pods, &mut spare_room);
        }

        if self.plan.decision.moving.is_none() {
            // A node that only lacked room was not tried, so it need not wait for a whole interval.
            let lacks_room = !self.plan.decision.movable.is_empty();
            let pause = if lacks_room { rules.interval.min(self.recheck_interval()) } else { rules.interval };
            self.plan.decision.next_try = Some(after(self.now, pause));
            self.plan.decision.waiting = Some(self.wait_for_next_try(&sources));
        }
    }

    fn try_source(
        &mut self,
        source: &ClusterNode,
        pool: usize,
        rules: &MoveBackRules,
        node_pods: &'a [NodePod],
        spare_room: &mut Option<SpareRoom<'a>>,
    ) {
        let better = self.better_than(pool).filter(|better| self.takes_pods(*better));
        let destination_pools = self.destination_pools(better, source);
        let pods_to_move = match self.pods_to_move(source, pool, Some(&destination_pools), node_pods) {
            Ok(pods_to_move) => pods_to_move,
            Err(why) => return self.keep(KeptNode { node: source.node.name.to_string(), why }),
        };
        if self.plan.decision.movable.len() < MAX_KEPT {
            self.plan.decision.movable.push(source.node.name.to_string());
        }

        if self.plan.decision.moving.is_none()
            && self.may_find_room(&pods_to_move, &destination_pools, node_pods, spare_room)
        {
            let to = destination_pools.iter().map(|destination| destination.pool);
            let moving = self.new_move(source, to, &pods_to_move, rules.timeout);

            let message =
                format!("moving {} pods from node {} to {}", pods_to_move.len(), moving.node, some_of(&moving.to));
            self.plan.news.push(Reason::MoveStarted.note(message));
            self.plan.decision.moving = Some(moving);
        }
    }

    /// Whether the pools' nodes have room for each pod for which no node can be ordered. If not, a try could only fail.
    fn may_find_room(
        &self,
        pods: &[&'a NodePod],
        destination_pools: &[DestinationPool],
        node_pods: &'a [NodePod],
        spare_room: &mut Option<SpareRoom<'a>>,
    ) -> bool {
        let may_get_new_node = |node_pod: &'a NodePod| {
            let mut growing = destination_pools.iter().filter(|to| self.snapshot.stocks[to.pool].can_grow());
            growing.any(|to| to.misfit(node_pod, self.lasting_pin(node_pod)).is_none())
        };
        let mut need_room: Vec<&NodePod> = pods.iter().copied().filter(|pod| !may_get_new_node(pod)).collect();
        if need_room.is_empty() {
            return true;
        }
        largest_first(&mut need_room);

        let spare_room = spare_room.get_or_insert_with(|| SpareRoom::new(self.open_nodes(node_pods)));
        let nodes = spare_room.nodes_for(&need_room, destination_pools.iter().map(|to| to.pool));
        // Any other pin follows the pod to wherever its placeholder runs.
        let as_moved = |pod: &'a NodePod| NodePod { pin: self.lasting_pin(pod).cloned(), ..pod.clone() };
        let moved: Vec<NodePod> = need_room.into_iter().map(as_moved).collect();
        first_fit(&moved.iter().collect::<Vec<_>>(), &nodes).iter().all(Option::is_some)
    }

    /// Whether pods could go to the pool: to a new node, or to one that it has.
    fn takes_pods(&self, pool: usize) -> bool {
        self.snapshot.stocks[pool].can_grow() || self.nodes_in_pool(pool).any(ClusterNode::is_open)
    }

    fn better_than(&self, pool: usize) -> impl Iterator<Item = usize> + use<'_, 'a> {
        (0..self.policy.pools.len()).filter(move |other| self.priority(*other) > self.priority(pool))
    }

    pub fn destination_pools(&self, pools: impl Iterator<Item = usize>, source: &ClusterNode) -> Vec<DestinationPool> {
        pools.map(|pool| self.destination_pool(pool, source)).collect()
    }

    /// As the pool's own nodes or its provider show it, or else as guessed from its selector and the node to be emptied.
    fn destination_pool(&self, pool: usize, source: &ClusterNode) -> DestinationPool {
        let learned = self.learned[pool].get_or_init(|| {
            let from_provider = || self.snapshot.stocks[pool].next_node.clone();
            let template = NodeTemplate::learned(self.nodes_in_pool(pool)).or_else(from_provider)?;
            Some(DestinationPool::new(pool, template, &self.pods.daemons))
        });
        learned.clone().unwrap_or_else(|| {
            let template = NodeTemplate::guessed(&self.policy.pools[pool], &source.node.labels);
            DestinationPool::new(pool, template, &self.pods.daemons)
        })
    }

    /// `NodesKept` only if no fallback node is left that a later try could move.
    fn wait_for_next_try(&self, sources: &[(&ClusterNode, usize)]) -> Wait {
        let decision = &self.plan.decision;
        let is_movable = |node: &str| decision.movable.iter().any(|movable| movable == node);
        // A scale-in also lists the nodes that it had to keep, which says nothing of the move back.
        let kept: Vec<&KeptNode> =
            decision.kept.iter().filter(|kept| is_among(&kept.node, sources) && !is_movable(&kept.node)).collect();
        let stays = kept.iter().take(3).map(|KeptNode { node, why }| format!("node {node} stays: {why}"));

        let may_be_kept = |node: &str| decision.kept.len() >= MAX_KEPT || kept.iter().any(|kept| kept.node == node);
        let names = sources.iter().map(|(source, _)| &*source.node.name);
        let next: Vec<&str> = names.filter(|node| is_movable(node) || !may_be_kept(node)).collect();
        if next.is_empty() && !kept.is_empty() {
            let note = Reason::NodesKept.note(stays.collect::<Vec<_>>().join("; "));
            return Wait { note, until: decision.next_try };
        }

        let can_grow = |pool: usize| self.better_than(pool).any(|better| self.snapshot.stocks[better].can_grow());
        let cause = match &decision.outcome {
            Some(failure) if decision.failures > 0 => failure.clone(),
            _ if sources.iter().any(|(_, pool)| can_grow(*pool)) => {
                Reason::WaitingToMove.note("the next try is not due yet")
            }
            _ => Reason::WaitingToMove.note(format!("{NO_POOL_GROWS}, so a move needs room on the nodes that it has")),
        };
        let mut parts = vec![cause.message.to_string()];
        if !kept.is_empty() {
            parts.push(format!("node {} waits its turn", some_of(next)));
            parts.extend(stays);
        }
        Wait { note: cause.reason.note(parts.join("; ")), until: decision.next_try }
    }

    /// What rules out every move just now.
    fn wait_for_any_move(&self, rules: &MoveBackRules, sources: &[(&ClusterNode, usize)]) -> Option<Wait> {
        let wait = |why: &str, until: Option<Timestamp>| Some(Wait { note: Reason::WaitingToMove.note(why), until });
        let first_of_age = sources.iter().map(|(source, _)| after(source.created, rules.min_node_age)).min();
        let has_destination = |pool: usize| self.better_than(pool).any(|better| self.takes_pods(better));

        if self.plan.decision.next_try.is_some_and(|due| self.now < due) {
            Some(self.wait_for_next_try(sources))
        } else if let Some(outage) = &self.snapshot.outage {
            wait(&outage.message, None)
        } else if let Some(window) = rules.window.as_ref().filter(|window| !window.is_open(self.now)) {
            wait("moveBack.window is closed", window.next_start(self.now))
        } else if first_of_age.is_some_and(|at| self.now < at) {
            wait("every fallback node is younger than moveBack.minNodeAge", first_of_age)
        } else if !sources.iter().any(|(_, pool)| has_destination(*pool)) {
            wait(NO_POOL_GROWS, None)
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
        if let Some(why) = blockers::of_node(cluster_node) {
            return Err(why.into());
        }
        if self.nodes_in_use(pool) <= self.snapshot.stocks[pool].min {
            return Err(format!("pool {} is at its minimum", self.policy.pools[pool].name));
        }

        let on_node = self.pods_on(&cluster_node.node.name, node_pods);
        let pods_to_move: Vec<&NodePod> = on_node.filter(|node_pod| node_pod.must_move()).collect();
        for node_pod in &pods_to_move {
            let budgets = self.budgets_of(node_pod);
            let blocker = blockers::for_good(node_pod, &budgets)
                .or_else(|| destination_pools.and_then(|pools| fits_none(node_pod, self.lasting_pin(node_pod), pools)))
                .or_else(|| blockers::for_now(node_pod, &budgets))
                .or_else(|| self.sibling_without_node(node_pod));
            if let Some(why) = blocker {
                return Err(format!("pod {}: {why}", node_pod.path()));
            }
        }
        Ok(pods_to_move)
    }

    /// A drain takes no ready pod from a workload that lacks one, so it would only wait until its time ran out.
    fn sibling_without_node(&self, node_pod: &NodePod) -> Option<String> {
        let sibling = self.waiting_by_owner.get(node_pod.owner()?)?;
        let is_needed = node_pod.ready && !self.policy.is_expendable(node_pod);
        is_needed.then(|| format!("pod {sibling} of the same workload has no node"))
    }

    pub fn keep(&mut self, kept: KeptNode) {
        if self.plan.decision.kept.len() < MAX_KEPT {
            self.plan.decision.kept.push(kept);
        }
    }

    /// A move of the pods from `source` to these pools, starting now.
    pub fn new_move(
        &self,
        source: &ClusterNode,
        to: impl Iterator<Item = usize>,
        pods_to_move: &[&NodePod],
        timeout: SignedDuration,
    ) -> NodeMove {
        let with_placeholder = |node_pod: &&NodePod| PodToMove {
            pod: node_pod.path(),
            uid: node_pod.uid.clone(),
            placeholder: format!("leeboard-placeholder-{:016x}", tie(&node_pod.uid, &self.now.to_string())),
        };
        NodeMove {
            node: source.node.name.to_string(),
            to: to.map(|pool| self.policy.pools[pool].name.clone()).collect(),
            started: self.now,
            deadline: after(self.now, timeout),
            pods_to_move: pods_to_move.iter().map(with_placeholder).collect(),
            ..NodeMove::default()
        }
    }
}

fn is_among(node: &str, sources: &[(&ClusterNode, usize)]) -> bool {
    sources.iter().any(|(source, _)| *source.node.name == *node)
}
