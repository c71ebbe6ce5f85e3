//! One round of a NodeScaler, from snapshot to plan.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::budgets::BudgetIndex;
use super::choice::DestinationPool;
use super::lasting_pins::KnownPins;
use super::moving::MoveProgress;
use super::pod_index::PodIndex;
use super::{
    ClusterNode, ConsolidationRecord, DisruptionBudget, EmptiedNode, NodeDecision, NodeMove, NodePod, NodePolicy,
    NodeSnapshot, PoolRecord,
};
use crate::placement::{Node, NodeConstraints};
use crate::replicas::Wait;
use crate::{Mode, Note, Quantity, Reason, after};

/// Cluster Autoscaler copies any other taint into the pool's template, and then stops ordering that pool.
pub const STATUS_TAINT: &str = "status-taint.cluster-autoscaler.kubernetes.io/leeboard-move";

/// Three times what Cluster Autoscaler takes by default.
const REMOVAL_TAKES: SignedDuration = SignedDuration::from_mins(30);
const MAX_DOUBLINGS: u32 = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NodeMarks {
    pub cordon: bool,
    /// [`STATUS_TAINT`], with the effect `NoSchedule`.
    pub taint: bool,
    /// The annotation `scale-down-disabled`.
    pub protect: bool,
}

/// The decision is stored first, and is the next round's `last` only once it is. The rest follows in this order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodePlan {
    pub decision: NodeDecision,
    /// The round is not complete without the snapshot's pods. Without them, carry nothing out.
    pub needs_pods: bool,
    /// All the marks that this NodeScaler should have on nodes. Any other of its own is taken off.
    pub marks: BTreeMap<Arc<str>, NodeMarks>,
    /// Placeholders to create. Any that the decision's move does not name is deleted.
    pub reserve: Vec<PlannedPlaceholder>,
    pub eviction: Option<PlannedEviction>,
    pub surge: Option<super::PlannedSurge>,
    /// For Events.
    pub news: Vec<Note>,
}

impl NodePlan {
    /// The nodes whose pods this round might evict, and so whose holds it must know.
    pub fn nodes_at_stake<'a>(&self, policy: &NodePolicy, cluster_nodes: &'a [ClusterNode]) -> BTreeSet<&'a str> {
        let is_at_stake = |node: &Node| match &self.decision.moving {
            Some(_) => self.decision.nodes_to_empty().any(|name| *name == *node.name),
            None => {
                let is_fallback = policy.fallbacks().any(|pool| pool.selector.matches(&node.labels));
                is_fallback || (policy.scale_in.is_some() && policy.pool_of(node).is_some())
            }
        };
        let nodes = cluster_nodes.iter().map(|cluster_node| &*cluster_node.node);
        nodes.filter(|node| is_at_stake(node)).map(|node| &*node.name).collect()
    }

    /// Whether to drop this plan while a ranker has yet to answer. Its pods count as held meanwhile, which is safe for
    /// a move. But a try that found no node to empty would put off the next one, however soon the answer comes.
    pub fn should_wait_for_ranks(&self, last: &NodeDecision) -> bool {
        last.moving.is_none() && self.decision.moving.is_none()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct PlannedPlaceholder {
    pub name: String,
    /// The UID of the pod whose requests and anti-affinity it copies.
    pub pod: String,
    pub constraints: NodeConstraints,
    /// The move's deadline.
    pub until: Timestamp,
}

/// Try the eviction as a dry run, and only if that passes delete the placeholder and evict.
#[derive(Clone, Debug, PartialEq)]
pub struct PlannedEviction {
    /// A UID.
    pub pod: String,
    pub placeholder: String,
    /// The node on which the placeholder makes room. A replacement that is pinned must be pinned to its zone.
    pub landing: Arc<str>,
}

pub(super) struct NodePlanner<'a> {
    pub policy: &'a NodePolicy,
    pub snapshot: &'a NodeSnapshot<'a>,
    pub last: &'a NodeDecision,
    pub plan: NodePlan,
    pub now: Timestamp,
    by_pool: Vec<Vec<&'a ClusterNode>>,
    pub pods: PodIndex<'a>,
    budgets: BudgetIndex<'a>,
    /// The pool of each node that the last decision has as emptied.
    emptied_pools: HashMap<&'a str, usize>,
    /// The name of one pod that waits for a node, by the UID of its controller.
    pub waiting_by_owner: HashMap<&'a str, &'a str>,
    /// What each pool's own nodes show of it. Finding that reads all of them, and every pod.
    pub learned: Vec<OnceCell<Option<DestinationPool>>>,
    pub known_pins: KnownPins<'a>,
}

pub fn decide(policy: &NodePolicy, snapshot: &NodeSnapshot, last: &NodeDecision, now: Timestamp) -> NodePlan {
    let mut round = NodePlanner::new(policy, snapshot, last, now);
    round.record_pools();
    round.forget_gone_nodes();
    round.reopen_nodes_in_use();
    round.report_unremoved_nodes();
    if snapshot.waiting_pod.is_none() {
        round.plan.decision.ignored_pods.clear();
    }

    let blocked = policy.mode.blocked();
    let has_no_rules = policy.move_back.is_none() && policy.scale_in.is_none();
    let is_turned_off = |moving: &NodeMove| match moving {
        NodeMove { consolidating: true, .. } => policy.consolidation.is_none(),
        NodeMove { shrinking: true, .. } => false,
        _ => policy.move_back.is_none(),
    };
    if blocked.is_some() || has_no_rules || last.moving.as_ref().is_some_and(is_turned_off) {
        round.stand_down();
    }
    if policy.consolidation.is_none() {
        round.plan.decision.consolidation = ConsolidationRecord::default();
    }

    if policy.mode != Mode::Paused {
        if let Some(rules) = &policy.move_back
            && round.plan.decision.moving.is_none()
        {
            round.try_move_back(rules);
        }
        if let Some(rules) = &policy.scale_in {
            round.try_scale_in(rules);
        }

        let interval = policy.move_back.as_ref().map(|rules| rules.interval).unwrap_or_default();
        if blocked.is_some() {
            round.only_report(interval);
        }
        if let Some(rules) = &policy.consolidation {
            round.try_consolidation(rules);
        }
        round.continue_move(interval);
    }

    round.plan.decision.blocked = blocked;
    round.plan_marks();
    round.plan
}

impl<'a> NodePlanner<'a> {
    fn new(policy: &'a NodePolicy, snapshot: &'a NodeSnapshot<'a>, last: &'a NodeDecision, now: Timestamp) -> Self {
        let mut by_pool = vec![Vec::new(); policy.pools.len()];
        for cluster_node in snapshot.cluster_nodes {
            if let Some(pool) = policy.pool_of(&cluster_node.node) {
                by_pool[pool].push(cluster_node);
            }
        }

        let pool_of = |emptied: &'a EmptiedNode| {
            Some((emptied.node.as_str(), policy.pool_of(&snapshot.node_named(&emptied.node)?.node)?))
        };
        let emptied_pools = last.emptied.iter().filter_map(pool_of).collect();
        let budgets = BudgetIndex::new(snapshot.budgets);

        let pods = PodIndex::new(snapshot.node_pods.unwrap_or_default());
        let waiting_by_owner =
            pods.waiting.iter().filter_map(|node_pod| Some((node_pod.owner()?, &*node_pod.name))).collect();

        let findings = snapshot.outage.iter().chain(&snapshot.findings).cloned().collect();
        let decision = NodeDecision { time: now, findings, waiting: None, ..last.clone() };
        let plan = NodePlan { decision, ..NodePlan::default() };
        let learned = vec![OnceCell::new(); policy.pools.len()];
        Self {
            policy,
            snapshot,
            last,
            plan,
            now,
            by_pool,
            pods,
            budgets,
            emptied_pools,
            waiting_by_owner,
            learned,
            known_pins: KnownPins::default(),
        }
    }

    fn record_pools(&mut self) {
        self.plan.decision.pools.clear();
        for (index, (pool, stock)) in self.policy.pools.iter().zip(self.snapshot.stocks).enumerate() {
            let nodes = self.by_pool[index].len() as u32;
            // While the provider cannot list its servers, the Nodes still show most of them.
            let servers = i128::from(stock.size.max(nodes));
            self.plan.decision.pools.push(PoolRecord {
                name: pool.name.clone(),
                priority: pool.priority,
                nodes,
                unavailable: stock.unavailable.clone(),
                monthly_price: stock.monthly_price,
                monthly_cost: stock.monthly_price.map(|price| Quantity::from_nanos(price.nanos() * servers)),
            });
        }
    }

    fn forget_gone_nodes(&mut self) {
        let snapshot = self.snapshot;
        let decision = &mut self.plan.decision;
        decision.destinations.retain(|node| snapshot.node_named(node).is_some());
        decision.kept.retain(|kept| snapshot.node_named(&kept.node).is_some());
        decision.consolidation.kept.retain(|kept| snapshot.node_named(&kept.node).is_some());

        decision.emptied.retain(|emptied| {
            let Some(cluster_node) = snapshot.node_named(&emptied.node) else { return false };
            // A node that someone has reopened is no longer ours to wait for.
            let is_reopened = !cluster_node.node.cordoned && self.now >= after(emptied.since, self.policy.grace);
            !is_reopened
        });
    }

    /// A pod can get onto a node just as it is cordoned, and its server is then not deleted. The node is used again,
    /// until another move empties it. Cluster Autoscaler drains such a node by itself.
    fn reopen_nodes_in_use(&mut self) {
        let overdue_since = after(self.now, -self.recheck_interval());
        let is_overdue = |emptied: &EmptiedNode| emptied.since <= overdue_since;
        if self.policy.scale_in.is_none() || !self.plan.decision.emptied.iter().any(is_overdue) {
            return;
        }
        self.plan.needs_pods = true;
        let node_pods = self.snapshot.node_pods.unwrap_or_default();
        let mut emptied = std::mem::take(&mut self.plan.decision.emptied);
        emptied.retain(|one| !is_overdue(one) || !self.pods_on(&one.node, node_pods).any(NodePod::must_move));
        self.plan.decision.emptied = emptied;
    }

    fn report_unremoved_nodes(&mut self) {
        let decision = &mut self.plan.decision;
        for EmptiedNode { node, since } in &decision.emptied {
            if self.now >= after(*since, REMOVAL_TAKES) {
                let message = format!(
                    "node {node} has been empty since {since:.0} and is still there; check the provider's scale-down"
                );
                decision.findings.push(Reason::NodeNotRemoved.note(message));
            }
        }
    }

    /// How often to list the pods for something that only they can show, and that nothing else announces.
    pub fn recheck_interval(&self) -> SignedDuration {
        self.policy.grace.saturating_mul(4)
    }

    pub fn priority(&self, pool: usize) -> u32 {
        self.policy.pools[pool].priority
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
        let indexes = self.pods.by_node.get(node).map_or(&[][..], Vec::as_slice);
        indexes.iter().map(|index| &node_pods[*index])
    }

    pub fn budgets_of(&self, node_pod: &NodePod) -> Vec<&'a DisruptionBudget> {
        self.budgets.selecting(node_pod)
    }

    /// How many of the pool's nodes had not been emptied when the round began.
    pub fn nodes_in_use(&self, pool: usize) -> u32 {
        let is_in_pool = |emptied: &&EmptiedNode| self.emptied_pools.get(emptied.node.as_str()) == Some(&pool);
        self.by_pool[pool].len().saturating_sub(self.plan.decision.emptied.iter().filter(is_in_pool).count()) as u32
    }

    pub fn is_emptied(&self, cluster_node: &ClusterNode) -> bool {
        self.plan.decision.emptied.iter().any(|emptied| emptied.node == *cluster_node.node.name)
    }

    /// The pools that the pods of a move may go to.
    pub fn allowed_pools(&self, moving: &NodeMove) -> Vec<usize> {
        (0..self.policy.pools.len()).filter(|pool| moving.to.contains(&self.policy.pools[*pool].name)).collect()
    }

    /// The uncordoned nodes that the pods of a move must not go to.
    pub fn nodes_to_avoid<'s>(&'s self, moving: &'s NodeMove) -> impl Iterator<Item = &'a ClusterNode> + use<'s, 'a> {
        let is_avoided = |(cluster_node, pool): &(&ClusterNode, usize)| {
            !moving.to.contains(&self.policy.pools[*pool].name)
                || self.plan.decision.nodes_to_empty().any(|name| *name == *cluster_node.node.name)
        };
        self.pooled()
            .filter(is_avoided)
            .map(|(cluster_node, _)| cluster_node)
            .filter(|cluster_node| *cluster_node.node.name != moving.node && !cluster_node.node.cordoned)
    }

    /// The pods that have yet to leave the nodes that the move empties.
    pub fn pods_yet_to_move(&self, node_pods: &'a [NodePod]) -> Vec<&'a NodePod> {
        let on_nodes = self.plan.decision.nodes_to_empty().flat_map(|node| self.pods_on(node, node_pods));
        on_nodes.filter(|node_pod| node_pod.must_move()).collect()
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
        let decision = &mut self.plan.decision;
        let dropped_move = decision.moving.take();
        let its_news = self.plan.news.pop();
        if let (Some(_), Some(started)) = (dropped_move, its_news) {
            decision.next_try = Some(after(self.now, interval));
            decision.outcome = Some(Reason::Observing.note(format!("it would be {}", started.message)));
        }

        if let Some(note) = &decision.outcome
            && note.reason == Reason::Observing
            && decision.next_try.is_some_and(|due| self.now < due)
        {
            decision.waiting = Some(Wait { note: note.clone(), until: decision.next_try });
        }
    }

    /// Where Leeboard calls the cloud itself, a try that only met a stock-out cost one call and lengthened no backoff.
    fn was_free_probe(&self, moving: &NodeMove) -> bool {
        let bought_nothing = |pool: usize| {
            let stock = &self.snapshot.stocks[pool];
            let older = self.nodes_in_pool(pool).filter(|cluster_node| cluster_node.created < moving.started).count();
            let is_sold_out = stock.unavailable.as_ref().is_some_and(|note| note.reason == Reason::SoldOut);
            stock.size as usize <= older && (is_sold_out || stock.size >= stock.max)
        };
        let calls_cloud = self.policy.scale_in.is_some();
        calls_cloud && !moving.draining && self.allowed_pools(moving).into_iter().all(bought_nothing)
    }

    /// Takes the move one step further, if there is one. If that ends it, sets when the next may start.
    fn continue_move(&mut self, interval: SignedDuration) {
        let Some(mut moving) = self.plan.decision.moving.clone() else { return };
        self.plan.needs_pods = true;
        let Some(node_pods) = self.snapshot.node_pods else { return };

        let max_doublings = if self.was_free_probe(&moving) { 0 } else { MAX_DOUBLINGS };
        let earlier_failures = self.plan.decision.failures;
        let (outcome, failures, pause) = match self.advance(&mut moving, node_pods) {
            Ok(MoveProgress::UnderWay) => {
                self.plan.decision.moving = Some(moving);
                return;
            }
            Ok(MoveProgress::Done) => {
                let emptied = Reason::NodeEmptied.note(format!("node {} is empty", moving.node));
                if self.turn_to_next_node(&mut moving) {
                    self.wait(Reason::Draining, format!("node {} is next", moving.node), Some(moving.deadline));
                    self.plan.news.push(emptied);
                    self.plan.decision.moving = Some(moving);
                    return;
                }
                (emptied, 0, SignedDuration::ZERO)
            }
            Err(Note { reason, message }) => {
                let outcome = reason.note(format!("the move from node {} was given up: {message}", moving.node));
                let pause = interval.saturating_mul(1 << earlier_failures.min(max_doublings));
                (outcome, earlier_failures.saturating_add(1), pause)
            }
        };

        if moving.consolidating {
            self.end_consolidation(&moving, &outcome);
        }

        let decision = &mut self.plan.decision;
        // A scale-in and a consolidation have timers of their own, and say nothing of the better pools' stock.
        if !moving.shrinking && !moving.consolidating {
            decision.failures = failures;
            decision.next_try = Some(after(self.now, pause));
        }
        decision.moving = None;
        decision.waiting = Some(Wait { note: outcome.clone(), until: decision.next_try });
        decision.outcome = Some(outcome.clone());
        self.plan.news.push(outcome);
    }

    fn plan_marks(&mut self) {
        let mut marks = BTreeMap::<Arc<str>, NodeMarks>::new();

        for cluster_node in self.nodes_to_protect() {
            let is_protected_by_others = cluster_node.protected && !cluster_node.marks.protect;
            if !is_protected_by_others {
                marks.entry(cluster_node.node.name.clone()).or_default().protect = true;
            }
        }

        for emptied in &self.plan.decision.emptied {
            marks.entry(emptied.node.as_str().into()).or_default().cordon = true;
        }

        if let Some(moving) = self.plan.decision.moving.as_ref().filter(|moving| moving.draining) {
            marks.entry(moving.node.as_str().into()).or_default().cordon = true;
            for cluster_node in self.nodes_to_avoid(moving) {
                marks.entry(cluster_node.node.name.clone()).or_default().taint = true;
            }
        }
        self.plan.marks = marks;
    }
}
