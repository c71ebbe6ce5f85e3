//! Which of the pods without a node ask for a new one, and which of them a move has to wait for.

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use super::decide::NodePlanner;
use super::packing::{PackedNode, largest_first};
use super::scheduler_model::{SchedulerModel, TrialNode};
use super::{ClusterNode, NodePod, NodePolicy, NodeTemplate};
use crate::pod::amount;
use crate::{Note, Reason, after};

/// Cluster Autoscaler looks for waiting pods every 10 seconds, unless a scan is slow.
const ORDER_COMES: SignedDuration = SignedDuration::from_secs(40);
/// Bounds the size of status.
const MAX_IGNORED: usize = 20;

/// A waiting pod that holds up no move, since no node would help it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IgnoredPod {
    /// Namespace and name.
    pub pod: String,
    pub why: String,
}

/// The next node of one pool.
struct NewNode<'a> {
    trial: TrialNode<'a>,
    pool: usize,
    /// Neither a node nor the provider shows what it would be like.
    is_guess: bool,
}

/// Why the pod gets no new node, whatever the pools offer.
pub(super) fn why_no_new_node(node_pod: &NodePod, policy: &NodePolicy) -> Option<Note> {
    let cutoff = policy.priority_cutoff;
    if !node_pod.is_workload() {
        Some(Reason::NoNodeWouldHelp.note("it is a DaemonSet's pod, which can run only on the node that it is for"))
    } else if policy.is_expendable(node_pod) {
        let (priority, scaler) = (node_pod.priority, &policy.name);
        let message =
            format!("its priority {priority} is below {cutoff}, the podPriorityCutoff of NodeScaler {scaler}");
        Some(Reason::LowPriority.note(message))
    } else {
        node_pod.claim_problem.as_ref().map(|problem| Reason::NoNodeWouldHelp.note(problem))
    }
}

impl<'a> NodePlanner<'a> {
    /// The waiting pods that a node of some pool would help. The others are named in the decision.
    pub fn pods_that_need_nodes(&mut self, node_pods: &'a [NodePod]) -> Vec<&'a NodePod> {
        self.plan.decision.ignored_pods.clear();
        let mut waiting = self.pods.waiting.clone();
        if waiting.is_empty() {
            return waiting;
        }
        largest_first(&mut waiting);

        let pools = 0..self.policy.pools.len();
        let known: Vec<Option<NodeTemplate>> = pools.clone().map(|pool| self.known_template(pool)).collect();
        let guessed: Vec<Option<NodeTemplate>> =
            pools.clone().map(|pool| self.guessed_template(pool).filter(|_| known[pool].is_none())).collect();

        let mut model = SchedulerModel::new(self.snapshot.cluster_nodes, node_pods, &waiting);
        let new_node = |pool: usize| {
            let empty = PackedNode::empty(known[pool].as_ref().or(guessed[pool].as_ref())?, node_pods)?;
            Some(NewNode { trial: model.try_node(&empty), pool, is_guess: known[pool].is_none() })
        };
        let new_nodes: Vec<NewNode> = pools.filter_map(new_node).collect();

        let (mut in_need, mut ignored) = (Vec::new(), Vec::new());
        for node_pod in waiting {
            match self.why_ignored(node_pod, &new_nodes, &mut model) {
                Some(why) => ignored.push(IgnoredPod { pod: node_pod.path(), why }),
                None => in_need.push(node_pod),
            }
        }

        ignored.sort_by(|a, b| a.pod.cmp(&b.pod));
        ignored.truncate(MAX_IGNORED);
        self.plan.decision.ignored_pods = ignored;
        in_need
    }

    /// Whether the scheduler has had time to place the pod.
    pub fn is_overdue(&self, node_pod: &NodePod) -> bool {
        node_pod.unschedulable_since.is_some_and(|since| self.now >= after(since, self.policy.grace))
    }

    fn why_ignored<'p>(
        &self,
        node_pod: &'p NodePod,
        new_nodes: &[NewNode<'p>],
        model: &mut SchedulerModel<'p>,
    ) -> Option<String> {
        if let Some(note) = why_no_new_node(node_pod, self.policy) {
            return Some(note.message);
        }
        if self.may_wait_because_of_move(node_pod) {
            return None;
        }

        let fits = |new: &&NewNode<'p>| self.is_believed(new, node_pod) && new.trial.takes(node_pod);
        let fitting_pools: Vec<usize> = new_nodes.iter().filter(fits).map(|new| new.pool).collect();
        let why = if self.last.ledger.refused.contains(&node_pod.uid) {
            "the scheduler refused it a new node that had room"
        } else if fitting_pools.is_empty() {
            "it would fit no new node of any pool"
        } else if model.place(node_pod).is_some() {
            (self.is_overdue(node_pod) && self.is_settled())
                .then_some("the scheduler refuses it although a node has room")?
        } else if fitting_pools.iter().all(|pool| self.has_all_its_nodes(*pool)) {
            "the pools that it fits are at their maximum"
        } else {
            return None;
        };
        Some(why.into())
    }

    /// A pod that goes on waiting without an order shows that the guess about an empty pool is wrong.
    fn is_believed(&self, new: &NewNode, node_pod: &NodePod) -> bool {
        let patience = ORDER_COMES.max(self.policy.grace);
        let may_yet_get_order = node_pod.unschedulable_since.is_some_and(|since| self.now < after(since, patience));
        // A node that is ordered during a move is for the placeholders.
        let is_ordered = self.snapshot.stocks[new.pool].size > 0 && self.last.moving.is_none();
        !new.is_guess || may_yet_get_order || is_ordered
    }

    /// Whether the pool is at its maximum, and none of its nodes is still to come.
    fn has_all_its_nodes(&self, pool: usize) -> bool {
        let ready = self.nodes_in_pool(pool).filter(|cluster_node| cluster_node.node.ready).count();
        ready >= self.snapshot.stocks[pool].max as usize
    }

    /// Whether the scheduler has had time to use every node. Those that a move brings are for its placeholders.
    fn is_settled(&self) -> bool {
        let is_new = |node: &ClusterNode| node.is_open() && self.now < after(node.ready_since, self.policy.grace);
        self.last.moving.is_some() || !self.snapshot.cluster_nodes.iter().any(is_new)
    }

    /// Whether it has come to wait since the move began, and could have run on the node that is being emptied.
    fn may_wait_because_of_move(&self, node_pod: &NodePod) -> bool {
        let Some(moving) = &self.last.moving else { return false };
        let is_recent =
            node_pod.unschedulable_since.is_some_and(|since| since.as_second() >= moving.started.as_second());
        is_recent && self.snapshot.node_named(&moving.node).is_some_and(|source| source.suits(node_pod))
    }

    fn known_template(&self, pool: usize) -> Option<NodeTemplate> {
        self.snapshot.stocks[pool].next_node.clone().or_else(|| NodeTemplate::learned(self.nodes_in_pool(pool)))
    }

    /// A pool of which nothing is known is taken to be as large as the cluster's largest node.
    fn guessed_template(&self, pool: usize) -> Option<NodeTemplate> {
        let size = |node: &&ClusterNode| ["cpu", "memory"].map(|name| amount(&node.allocatable, name));
        let largest = self.snapshot.cluster_nodes.iter().max_by_key(size)?;
        let guessed = NodeTemplate::guessed(&self.policy.pools[pool], &largest.node.labels);
        Some(NodeTemplate { allocatable: Some(largest.allocatable.clone()), ..guessed })
    }
}
