//! Replaces nodes with cheaper ones.
//!
//! `search` picks the nodes, and `repacking` the cheapest place for their pods. A saving that lasts becomes one move
//! that empties all those nodes in turn, once `reserving` has proved the room for all their pods.
//!
//! It cannot swing: each replacement lowers the cost, and takes no pod to a lower priority. Scale-in does the same,
//! and the move back only takes pods to a higher one.

mod record;
mod repacking;
mod reserving;
mod search;

pub use record::{ConsolidationProposal, ConsolidationRecord, ConsolidationSteps, ReplacementServer};

use jiff::SignedDuration;

use self::search::Replacement;
use super::decide::NodePlanner;
use super::{ConsolidationRules, NodeMove, NodePod};
use crate::pod::amount;
use crate::{Mode, Note, Quantity, Reason, after};

/// For each node that is emptied or bought.
const TIMEOUT: SignedDuration = SignedDuration::from_mins(15);
/// A failure may have cost a server, so the tries after it get far apart.
const MAX_DOUBLINGS: u32 = 6;

impl<'a> NodePlanner<'a> {
    /// Looks for a saving if that is due, and starts on one that has lasted.
    pub fn try_consolidation(&mut self, rules: &ConsolidationRules) {
        if self.plan.decision.moving.is_some() || self.snapshot.outage.is_some() {
            return;
        }
        let record = &self.plan.decision.consolidation;
        let wait = rules.after.max(self.policy.grace);
        let is_buying = self.last.ledger.orders.iter().any(|order| order.failure.is_none());

        let Some(proposal) = record.proposal.clone() else {
            let pause = wait.saturating_mul(1 << record.failures.min(MAX_DOUBLINGS));
            if !is_buying && record.last_try.is_none_or(|last| self.now >= after(last, pause)) {
                self.propose(rules);
            }
            return;
        };

        let is_due = self.now >= after(proposal.since, wait) && !is_buying;
        let is_new_peak = self.requested_in_cluster("cpu") > proposal.peak_cpu
            || self.requested_in_cluster("memory") > proposal.peak_memory;
        if is_due && self.policy.mode != Mode::Active {
            self.propose(rules);
        } else if is_due || is_new_peak {
            self.check_proposal(rules, &proposal, is_due);
        }
    }

    fn propose(&mut self, rules: &ConsolidationRules) {
        self.plan.needs_pods = true;
        let Some(node_pods) = self.snapshot.node_pods else { return };

        let (replacement, kept) = self.best_replacement(rules, node_pods);
        let proposal = replacement.map(|replacement| self.proposal_of(&replacement));

        let record = &mut self.plan.decision.consolidation;
        if proposal.is_none() {
            record.failed_nodes.clear();
            record.failed_pools.clear();
        }
        record.proposal = proposal;
        record.kept = kept;
        record.last_try = Some(self.now);
    }

    /// Drops the proposal unless its nodes are still worth replacing. If they are and it `is_due`, starts the move.
    fn check_proposal(&mut self, rules: &ConsolidationRules, proposal: &ConsolidationProposal, is_due: bool) {
        self.plan.needs_pods = true;
        let Some(node_pods) = self.snapshot.node_pods else { return };

        self.plan.decision.consolidation.proposal = None;
        let Some(replacement) = self.replacement_of(&proposal.nodes, rules, node_pods) else { return };
        if is_due {
            return self.start_consolidation(&replacement, node_pods);
        }

        let current = self.proposal_of(&replacement);
        self.plan.decision.consolidation.proposal = Some(ConsolidationProposal {
            since: proposal.since,
            peak_cpu: current.peak_cpu.max(proposal.peak_cpu),
            peak_memory: current.peak_memory.max(proposal.peak_memory),
            ..current
        });
    }

    fn proposal_of(&self, replacement: &Replacement) -> ConsolidationProposal {
        ConsolidationProposal {
            nodes: replacement.sources.iter().map(|source| source.node.name.to_string()).collect(),
            new_servers: replacement.new_servers.iter().map(|server| server.pool.clone()).collect(),
            monthly_saving: replacement.saving,
            since: self.now,
            peak_cpu: self.requested_in_cluster("cpu"),
            peak_memory: self.requested_in_cluster("memory"),
        }
    }

    fn requested_in_cluster(&self, resource: &str) -> Quantity {
        self.snapshot.cluster_nodes.iter().filter_map(|cluster_node| amount(&cluster_node.requested, resource)).sum()
    }

    fn start_consolidation(&mut self, replacement: &Replacement<'a>, node_pods: &'a [NodePod]) {
        let Replacement { sources, priority, pods, to_nodes, new_servers, .. } = replacement;
        let to = (0..self.policy.pools.len()).filter(|pool| self.priority(*pool) >= *priority);
        let timeout = TIMEOUT.saturating_mul((sources.len() + new_servers.len()) as i32);
        let moving = NodeMove { consolidating: true, ..self.new_move(sources[0], to, pods, timeout) };
        if self.pod_that_comes_first(&moving, sources[0], node_pods).is_some() {
            return;
        }

        let proposal = self.proposal_of(replacement);
        self.plan.news.push(Reason::MoveStarted.note(proposal.describe()));
        self.plan.decision.moving = Some(moving);
        self.plan.decision.consolidation.steps = Some(ConsolidationSteps {
            later_nodes: proposal.nodes[1..].to_vec(),
            to_nodes: to_nodes.clone(),
            new_servers: new_servers.clone(),
            ..ConsolidationSteps::default()
        });
    }

    /// Turns the move to the next node that it replaces, if there is one.
    pub fn turn_to_next_node(&mut self, moving: &mut NodeMove) -> bool {
        let steps = self.plan.decision.consolidation.steps.as_mut();
        let Some(steps) = steps.filter(|steps| !steps.later_nodes.is_empty()) else { return false };
        moving.node = steps.later_nodes.remove(0);
        true
    }

    /// Records how the move has ended, which sets when and where the next saving is looked for.
    pub fn end_consolidation(&mut self, moving: &NodeMove, outcome: &Note) {
        let pool_in_demand = self.pool_being_bought_from();
        let record = &mut self.plan.decision.consolidation;
        if outcome.reason == Reason::NodeEmptied {
            *record = ConsolidationRecord::default();
            return;
        }

        record.steps = None;
        record.last_try = Some(self.now);
        let trouble = pool_in_demand.and_then(|pool| Some((pool, self.snapshot.stocks[pool].unavailable.as_ref()?)));
        match trouble {
            Some((pool, _)) => record.failed_pools.push(self.policy.pools[pool].name.clone()),
            None => record.failed_nodes.push(moving.node.clone()),
        }

        // An order that met a stock-out cost one call, unless another server was bought before it.
        let bought_before = self.last.consolidation.steps.as_ref().is_some_and(|steps| steps.servers_begun > 1);
        if bought_before || trouble.is_none_or(|(_, why)| why.reason != Reason::SoldOut) {
            record.failures = record.failures.saturating_add(1);
        }
    }
}
