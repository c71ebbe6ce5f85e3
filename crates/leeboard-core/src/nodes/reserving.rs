//! The first step of a move: placeholders prove that there is room for the pods, and keep it for them.

use jiff::SignedDuration;

use super::decide::NodePlanner;
use super::moving::{PodWithPlaceholder, give_up};
use super::{ClusterNode, NodeMove, NodePod, Placeholder, PlannedPlaceholder};
use crate::labels::{SelectorOperator, SelectorRequirement};
use crate::placement::{NodeConstraints, NodeSelectorTerm};
use crate::{Note, Reason, after, some_of};

/// A CSI driver labels a node only once its own pod runs there.
const LATE_LABELS_COME: SignedDuration = SignedDuration::from_mins(5);

impl<'a> NodePlanner<'a> {
    /// Plans the placeholders that are missing. The error is why the move is given up.
    pub fn reserve_room(
        &mut self,
        moving: &mut NodeMove,
        source: &ClusterNode,
        pods: &[PodWithPlaceholder<'a>],
    ) -> Result<(), Note> {
        if moving.consolidating {
            self.reserve_replacement(moving, pods)?;
        } else {
            self.reserve_in_pools(moving, source, pods)?;
        }

        let missing = pods.iter().filter(|pod| pod.landing().is_none()).count();
        let nodes = some_of(self.plan.decision.nodes_to_empty());
        let message = format!("{missing} of {} placeholders for node {nodes} do not run yet", pods.len());
        self.wait(Reason::ProvingCapacity, message, Some(moving.deadline));
        Ok(())
    }

    /// Leaves it to the scheduler and the provider where in the move's pools the room is found.
    fn reserve_in_pools(
        &mut self,
        moving: &mut NodeMove,
        source: &ClusterNode,
        pods: &[PodWithPlaceholder<'a>],
    ) -> Result<(), Note> {
        let pools = self.allowed_pools(moving);
        let destination_pools = self.destination_pools(pools.iter().copied(), source);
        if !moving.shrinking && self.allow_other_zones(moving, pods, &destination_pools) {
            return Ok(());
        }

        let placeholders: Vec<&Placeholder> = pods.iter().filter_map(|pod| pod.placeholder).collect();
        if placeholders.iter().any(|placeholder| placeholder.unschedulable) {
            self.check_a_node_may_come(moving, &pools, &placeholders, self.time_to_use_new_node(pods))?;
        }

        for pod in pods.iter().filter(|pod| pod.placeholder.is_none()) {
            let terms = if moving.shrinking {
                vec![self.scale_in_term(moving, pod.node_pod)]
            } else {
                let pin = self.placeholder_pin(pod, &destination_pools);
                let fitting = destination_pools.iter().filter(|to| to.misfit(pod.node_pod, pin).is_none());
                let mut terms: Vec<_> = fitting.map(|destination| self.pool_term(destination.pool)).collect();
                for term in &mut terms {
                    term.match_expressions.extend(pin.map(|(key, zone)| SelectorRequirement::equal(key, zone)));
                }
                terms
            };
            self.plan_placeholder(moving, pod, terms);
        }
        Ok(())
    }

    /// Fails if there is no point in waiting for a node for the placeholders that have none.
    fn check_a_node_may_come(
        &self,
        moving: &NodeMove,
        pools: &[usize],
        placeholders: &[&Placeholder],
        time_to_use: SignedDuration,
    ) -> Result<(), Note> {
        if moving.shrinking {
            return Err(give_up("the scheduler finds no room for its pods on the other nodes"));
        }
        if let Some(outage) = &self.snapshot.outage {
            return Err(give_up(&*outage.message));
        }
        // A placeholder that went on waiting would go on ordering, and each failure lengthens the pool's backoff.
        if !pools.iter().any(|pool| self.may_get_node(*pool)) {
            return Err(give_up("every better pool is sold out, in backoff or at its maximum"));
        }
        if placeholders.iter().any(|placeholder| placeholder.declined) {
            let fix = "check that each pool's nodeSelector names labels that its template has";
            return Err(Reason::NoScaleUp.note(format!("the placeholders trigger no scale-up; {fix}")));
        }

        // Kubernetes gives a node's creation time in whole seconds.
        let new_since = after(moving.started, -SignedDuration::from_secs(1));
        for cluster_node in pools.iter().flat_map(|pool| self.nodes_in_pool(*pool)) {
            let name = &cluster_node.node.name;
            let is_new = cluster_node.created >= new_since && cluster_node.node.ready;
            let has_had_time = self.now >= after(cluster_node.ready_since, time_to_use);
            let is_on_it = |placeholder: &&Placeholder| placeholder.running_on.as_ref() == Some(name);
            if is_new && has_had_time && !placeholders.iter().any(is_on_it) {
                return Err(give_up(format!("the new node {name} is Ready, but no placeholder runs on it")));
            }
        }
        Ok(())
    }

    /// How long after a new node is Ready a placeholder should run on it. Some of its labels may come only later.
    fn time_to_use_new_node(&self, pods: &[PodWithPlaceholder]) -> SignedDuration {
        let needs_label = |pod: &PodWithPlaceholder| {
            let NodePod { constraints, volumes, .. } = pod.node_pod;
            !(constraints.node_selector.0.is_empty() && constraints.terms.is_empty() && volumes.is_empty())
        };
        if pods.iter().any(needs_label) { self.policy.grace.max(LATE_LABELS_COME) } else { self.policy.grace }
    }

    /// Whether the pool can grow, or has a node on its way.
    pub fn may_get_node(&self, pool: usize) -> bool {
        let stock = &self.snapshot.stocks[pool];
        let ready = self.nodes_in_pool(pool).filter(|cluster_node| cluster_node.node.ready).count();
        stock.can_grow() || (stock.unavailable.is_none() && stock.size as usize > ready)
    }

    /// Plans a placeholder that asks of a node what its pod does, and also one of the `terms`.
    pub fn plan_placeholder(&mut self, moving: &NodeMove, pod: &PodWithPlaceholder, mut terms: Vec<NodeSelectorTerm>) {
        let node_pod = pod.node_pod;
        let of_volumes = node_pod.volumes.iter().map(|(_, terms)| terms);
        for required in of_volumes.chain([&node_pod.constraints.terms]) {
            if !required.is_empty() {
                terms = intersection(&terms, required);
            }
        }

        // No term at all would admit every node, whereas an empty one admits none.
        if terms.is_empty() {
            terms.push(NodeSelectorTerm::default());
        }
        self.plan.reserve.push(PlannedPlaceholder {
            name: pod.placeholder_name.clone(),
            pod: node_pod.uid.clone(),
            constraints: NodeConstraints { terms, ..node_pod.constraints.clone() },
            until: moving.deadline,
        });
    }

    pub fn pool_term(&self, pool: usize) -> NodeSelectorTerm {
        NodeSelectorTerm {
            match_expressions: self.policy.pools[pool].selector.0.clone(),
            ..NodeSelectorTerm::default()
        }
    }

    /// A scale-in may also use the nodes that are in no pool, so its term names the nodes to stay off.
    fn scale_in_term(&self, moving: &NodeMove, node_pod: &NodePod) -> NodeSelectorTerm {
        let not_named = |name: &str| node_name_is(SelectorOperator::NotIn, name);
        let to_avoid = self.nodes_to_avoid(moving).map(|cluster_node| &*cluster_node.node.name);
        NodeSelectorTerm {
            match_expressions: node_pod.pin.iter().map(|(key, zone)| SelectorRequirement::equal(key, zone)).collect(),
            match_fields: to_avoid.chain([moving.node.as_str()]).map(not_named).collect(),
        }
    }
}

/// A requirement for `matchFields`, which takes one value each.
pub(super) fn node_name_is(operator: SelectorOperator, name: &str) -> SelectorRequirement {
    SelectorRequirement { key: "metadata.name".into(), operator, values: vec![name.into()] }
}

/// Terms for the nodes that match both one of `ours` and one of `theirs`.
fn intersection(ours: &[NodeSelectorTerm], theirs: &[NodeSelectorTerm]) -> Vec<NodeSelectorTerm> {
    let mut terms = Vec::new();
    for a in ours {
        for b in theirs.iter().filter(|term| !term.is_empty()) {
            terms.push(NodeSelectorTerm {
                match_expressions: [&a.match_expressions[..], &b.match_expressions].concat(),
                match_fields: [&a.match_fields[..], &b.match_fields].concat(),
            });
        }
    }
    terms
}
