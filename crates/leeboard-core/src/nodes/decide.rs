//! One round of a NodeScaler, from snapshot to plan.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::choice::DestinationPool;
use super::{Budget, ClusterNode, Decision, Move, NodePod, Policy, PoolRecord, Snapshot};
use crate::placement::{Constraints, Node};
use crate::replicas::Wait;
use crate::{Mode, Note, Reason, after};

/// Cluster Autoscaler copies any other taint into the pool's template, and then stops ordering that pool.
pub const STATUS_TAINT: &str = "status-taint.cluster-autoscaler.kubernetes.io/leeboard-move";

/// Three times what Cluster Autoscaler takes by default.
const REMOVAL_TAKES: SignedDuration = SignedDuration::from_mins(30);
const MAX_DOUBLINGS: u32 = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marks {
    pub cordon: bool,
    /// [`STATUS_TAINT`], with the effect `NoSchedule`.
    pub taint: bool,
    /// The annotation `scale-down-disabled`.
    pub protect: bool,
}

/// The decision is stored first, and is the next round's `last` only once it is. The rest follows in this order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    pub decision: Decision,
    /// The round is not complete without the snapshot's pods. Without them, carry nothing out.
    pub needs_pods: bool,
    /// All the marks that this NodeScaler should have on nodes. Any other of its own is taken off.
    pub marks: BTreeMap<Arc<str>, Marks>,
    /// Placeholders to create. Any that the decision's move does not name is deleted.
    pub reserve: Vec<Reservation>,
    pub eviction: Option<Eviction>,
    /// For Events.
    pub news: Vec<Note>,
}

impl Plan {
    /// The nodes whose pods this round might evict, and so whose holds it must know.
    pub fn nodes_at_stake<'a>(&self, policy: &Policy, cluster_nodes: &'a [ClusterNode]) -> BTreeSet<&'a str> {
        let is_at_stake = |node: &Node| match &self.decision.moving {
            Some(step) => *node.name == step.node,
            None => {
                let is_fallback = policy.fallbacks().any(|pool| pool.selector.matches(&node.labels));
                is_fallback || (policy.scale_in.is_some() && policy.pool_of(node).is_some())
            }
        };
        cluster_nodes
            .iter()
            .filter(|cluster_node| is_at_stake(&cluster_node.node))
            .map(|cluster_node| &*cluster_node.node.name)
            .collect()
    }

    /// Whether to drop this plan while a ranker has yet to answer. Its pods count as held meanwhile, which is safe for
    /// a move. But a try that found no node to empty would put off the next one, however soon the answer comes.
    pub fn should_wait_for_ranks(&self, last: &Decision) -> bool {
        last.moving.is_none() && self.decision.moving.is_none()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reservation {
    pub name: String,
    /// The UID of the pod whose requests and anti-affinity it copies.
    pub pod: String,
    pub constraints: Constraints,
    /// The move's deadline.
    pub until: Timestamp,
}

/// Try the eviction as a dry run, and only if that passes delete the placeholder and evict.
#[derive(Clone, Debug, PartialEq)]
pub struct Eviction {
    /// A UID.
    pub pod: String,
    pub placeholder: String,
    /// The node on which the placeholder makes room. A replacement that is pinned must be pinned to its zone.
    pub landing: Arc<str>,
}

pub(super) struct NodeRound<'a> {
    pub policy: &'a Policy,
    pub snapshot: &'a Snapshot<'a>,
    pub last: &'a Decision,
    pub plan: Plan,
    pub now: Timestamp,
    by_pool: Vec<Vec<&'a ClusterNode>>,
    /// Indexes into the snapshot's pods.
    by_node: HashMap<&'a str, Vec<usize>>,
    by_namespace: HashMap<&'a str, Vec<&'a Budget>>,
    /// What each pool's own nodes show of it. Finding that reads all of them, and every pod.
    pub learned: Vec<OnceCell<Option<DestinationPool>>>,
}

pub fn decide(policy: &Policy, snapshot: &Snapshot, last: &Decision, now: Timestamp) -> Plan {
    let mut round = NodeRound::new(policy, snapshot, last, now);
    let blocked = policy.mode.blocked();
    let is_off = |step: &Move| !step.shrinking && policy.move_back.is_none();
    let has_no_rules = policy.move_back.is_none() && policy.scale_in.is_none();
    if blocked.is_some() || has_no_rules || last.moving.as_ref().is_some_and(is_off) {
        round.stand_down();
    }
    if policy.mode != Mode::Paused {
        if let Some(rules) = policy.move_back.as_ref().filter(|_| round.plan.decision.moving.is_none()) {
            round.try_move_back(rules);
        }
        if let Some(rules) = &policy.scale_in {
            round.try_scale_in(rules);
        }
        let interval = policy.move_back.as_ref().map(|rules| rules.interval).unwrap_or_default();
        if blocked.is_some() {
            round.only_report(interval);
        }
        round.go_on(interval);
    }
    round.plan.decision.blocked = blocked;
    round.mark();
    round.plan
}

impl<'a> NodeRound<'a> {
    fn new(policy: &'a Policy, snapshot: &'a Snapshot<'a>, last: &'a Decision, now: Timestamp) -> Self {
        let mut by_pool = vec![Vec::new(); policy.pools.len()];
        for cluster_node in snapshot.cluster_nodes {
            policy.pool_of(&cluster_node.node).into_iter().for_each(|pool| by_pool[pool].push(cluster_node));
        }
        let mut by_node: HashMap<&str, Vec<usize>> = HashMap::new();
        for (index, node_pod) in snapshot.node_pods.unwrap_or_default().iter().enumerate() {
            node_pod.node.iter().for_each(|node| by_node.entry(node).or_default().push(index));
        }
        let mut by_namespace: HashMap<&str, Vec<&Budget>> = HashMap::new();
        for budget in snapshot.budgets {
            by_namespace.entry(&budget.namespace).or_default().push(budget);
        }
        let pools =
            policy.pools.iter().zip(&by_pool).zip(snapshot.stocks).map(|((pool, cluster_nodes), stock)| PoolRecord {
                name: pool.name.clone(),
                priority: pool.priority,
                nodes: cluster_nodes.len() as u32,
                unavailable: stock.unavailable.clone(),
            });
        let findings = snapshot.outage.iter().chain(&snapshot.findings).cloned().collect();
        let mut decision = Decision { time: now, pools: pools.collect(), findings, waiting: None, ..last.clone() };

        // A node that someone has reopened is no longer ours to wait for.
        let is_reopened =
            |cluster_node: &ClusterNode, since| !cluster_node.node.cordoned && now >= after(since, policy.grace);
        let find = |name: &str| snapshot.cluster_nodes.iter().find(|cluster_node| *cluster_node.node.name == *name);
        decision.emptied.retain(|emptied| {
            find(&emptied.node).is_some_and(|cluster_node| !is_reopened(cluster_node, emptied.since))
        });
        decision.destinations.retain(|node| find(node).is_some());
        decision.kept.retain(|kept| find(&kept.node).is_some());
        for lingering in decision.emptied.iter().filter(|emptied| now >= after(emptied.since, REMOVAL_TAKES)) {
            let (node, since) = (&lingering.node, lingering.since);
            let note = format!(
                "node {node} has been empty since {since:.0} and is still there; check the provider's scale-down"
            );
            decision.findings.push(Reason::NodeNotRemoved.note(note));
        }
        let (plan, learned) = (Plan { decision, ..Plan::default() }, vec![OnceCell::new(); policy.pools.len()]);
        Self { policy, snapshot, last, plan, now, by_pool, by_node, by_namespace, learned }
    }

    pub fn nodes_in_pool(&self, pool: usize) -> impl Iterator<Item = &'a ClusterNode> + use<'_, 'a> {
        self.by_pool[pool].iter().copied()
    }

    /// Each node that is in a pool, with that pool.
    pub fn pooled(&self) -> impl Iterator<Item = (&'a ClusterNode, usize)> + use<'_, 'a> {
        (0..self.by_pool.len()).flat_map(|pool| self.nodes_in_pool(pool).map(move |cluster_node| (cluster_node, pool)))
    }

    pub fn pods_on<'t>(
        &self,
        node: &str,
        node_pods: &'t [NodePod],
    ) -> impl Iterator<Item = &'t NodePod> + use<'_, 'a, 't> {
        self.by_node.get(node).into_iter().flatten().map(|index| &node_pods[*index])
    }

    pub fn budgets_of(&self, node_pod: &NodePod) -> Vec<&'a Budget> {
        let near = self.by_namespace.get(&*node_pod.namespace).into_iter().flatten().copied();
        near.filter(|budget| budget.selector.matches(&node_pod.labels)).collect()
    }

    pub fn can_grow(&self, pool: usize) -> bool {
        let stock = &self.snapshot.stocks[pool];
        stock.unavailable.is_none() && stock.size < stock.max
    }

    pub fn is_emptied(&self, cluster_node: &ClusterNode) -> bool {
        self.plan.decision.emptied.iter().any(|emptied| emptied.node == *cluster_node.node.name)
    }

    /// The nodes that the pods of a move must not go to.
    pub fn fenced<'s>(&'s self, step: &'s Move) -> impl Iterator<Item = &'a ClusterNode> + use<'s, 'a> {
        let outside = self.pooled().filter(|(_, pool)| !step.to.contains(&self.policy.pools[*pool].name));
        outside
            .map(|(cluster_node, _)| cluster_node)
            .filter(|cluster_node| *cluster_node.node.name != step.node && !cluster_node.node.cordoned)
    }

    pub fn wait(&mut self, reason: Reason, message: impl Into<String>, until: Option<Timestamp>) {
        self.plan.decision.waiting = Some(Wait { note: reason.note(message), until });
    }

    /// Ends the move, if there is one, and gives up every mark.
    fn stand_down(&mut self) {
        let (decision, news) = std::mem::take(&mut self.plan.decision).stood_down(None, self.now);
        self.plan.decision = decision;
        self.plan.news.extend(news);
    }

    /// Says which move would have started.
    fn only_report(&mut self, interval: SignedDuration) {
        if let (Some(_), Some(start)) = (self.plan.decision.moving.take(), self.plan.news.pop()) {
            self.plan.decision.next_try = Some(after(self.now, interval));
            self.plan.decision.outcome = Some(Reason::Observing.note(format!("it would be {}", start.message)));
        }
        let would = self.plan.decision.outcome.clone().filter(|note| note.reason == Reason::Observing);
        if let Some(note) = would.filter(|_| self.plan.decision.next_try.is_some_and(|due| self.now < due)) {
            self.plan.decision.waiting = Some(Wait { note, until: self.plan.decision.next_try });
        }
    }

    /// Where Leeboard calls the cloud itself, a try that only met a stock-out cost one call and lengthened no backoff.
    fn was_free_probe(&self, step: &Move) -> bool {
        let bought_nothing = |pool: usize| {
            let stock = &self.snapshot.stocks[pool];
            let older = self.nodes_in_pool(pool).filter(|cluster_node| cluster_node.created < step.started).count();
            let is_sold_out = stock.unavailable.as_ref().is_some_and(|note| note.reason == Reason::SoldOut);
            stock.size as usize <= older && (is_sold_out || stock.size >= stock.max)
        };
        let mut pools = (0..self.policy.pools.len()).filter(|pool| step.to.contains(&self.policy.pools[*pool].name));
        self.policy.scale_in.is_some() && !step.draining && pools.all(bought_nothing)
    }

    fn go_on(&mut self, interval: SignedDuration) {
        let Some(step) = self.plan.decision.moving.clone() else { return };
        self.plan.needs_pods = true;
        let Some(node_pods) = self.snapshot.node_pods else { return };
        let (node, shrinking) = (step.node.clone(), step.shrinking);
        let doublings = if self.was_free_probe(&step) { 0 } else { MAX_DOUBLINGS };
        let (outcome, failures, pause) = match self.advance(step, node_pods) {
            Ok(Some(step)) => return self.plan.decision.moving = Some(step),
            Ok(None) => (Reason::NodeEmptied.note(format!("node {node} is empty")), 0, SignedDuration::ZERO),
            Err(Note { reason, message }) => {
                let failures = self.plan.decision.failures;
                let note = reason.note(format!("the move from node {node} was given up: {message}"));
                (note, failures.saturating_add(1), interval.saturating_mul(1 << failures.min(doublings)))
            }
        };
        // A scale-in has a timer of its own, and says nothing of the better pools' stock.
        let (failures, next_try) = match shrinking {
            true => (self.plan.decision.failures, self.plan.decision.next_try),
            false => (failures, Some(after(self.now, pause))),
        };
        self.plan.news.push(outcome.clone());
        let decision = &mut self.plan.decision;
        decision.waiting = Some(Wait { note: outcome.clone(), until: next_try });
        (decision.moving, decision.outcome, decision.failures, decision.next_try) =
            (None, Some(outcome), failures, next_try);
    }

    fn mark(&mut self) {
        let priority = |pool: usize| self.policy.pools[pool].priority;
        let in_use = self.pooled().filter(|(cluster_node, _)| !self.is_emptied(cluster_node));
        let lowest = in_use.map(|(_, pool)| priority(pool)).min().unwrap_or(0);
        // While a worse node is left, Cluster Autoscaler could drain a half-used destination back onto it.
        let exposed: Vec<_> = self
            .pooled()
            .filter(|(one, pool)| priority(*pool) > lowest && !self.is_emptied(one))
            .map(|(one, _)| one)
            .collect();
        self.plan
            .decision
            .destinations
            .retain(|node| exposed.iter().any(|cluster_node| *cluster_node.node.name == *node));

        let (decision, mut marks) = (&self.plan.decision, BTreeMap::<Arc<str>, Marks>::new());
        let draining = decision.moving.as_ref().filter(|step| step.draining);
        for node in decision.emptied.iter().map(|emptied| &emptied.node).chain(draining.map(|step| &step.node)) {
            marks.entry(node.as_str().into()).or_default().cordon = true;
        }
        for cluster_node in draining.into_iter().flat_map(|step| self.fenced(step)) {
            marks.entry(cluster_node.node.name.clone()).or_default().taint = true;
        }
        for cluster_node in
            exposed.into_iter().filter(|cluster_node| cluster_node.marks.protect || !cluster_node.protected)
        {
            if decision.destinations.iter().any(|node| *node == *cluster_node.node.name) {
                marks.entry(cluster_node.node.name.clone()).or_default().protect = true;
            }
        }
        self.plan.marks = marks;
    }
}
