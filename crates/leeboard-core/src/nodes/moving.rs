//! Takes a move through its steps. No workload is touched until a placeholder runs for each of the node's pods.

use jiff::SignedDuration;

use super::choice::DestinationPool;
use super::decide::NodeRound;
use super::decision::AwaitedReplacement;
use super::fit::{FreeResources, misfit};
use super::{ClusterNode, EmptiedNode, Eviction, Move, NodePod, Placeholder, PodToMove, Reservation, Role, blockers};
use crate::labels::{Operator, Requirement};
use crate::placement::{Constraints, Node, Term};
use crate::{Note, Reason, after};

/// A workload that has no unready pod this long after an eviction has shrunk, and makes no replacement.
const REPLACEMENT_APPEARS: SignedDuration = SignedDuration::from_secs(30);

fn give_up(why: impl Into<String>) -> Note {
    Reason::MoveAbandoned.note(why)
}

impl<'a> NodeRound<'a> {
    /// Returns the move as it goes on, or `None` once it is done. The error is why it is given up.
    pub fn advance(&mut self, mut step: Move, node_pods: &'a [NodePod]) -> Result<Option<Move>, Note> {
        let source = self.snapshot.cluster_nodes.iter().find(|cluster_node| *cluster_node.node.name == step.node);
        let source = source.ok_or_else(|| give_up("the node is gone"))?;
        blockers::of_node(source).map_or(Ok(()), |why| Err(give_up(why)))?;
        if self.now >= step.deadline {
            let waited = self.last.waiting.as_ref().map(|wait| format!(", while {}", wait.note.message));
            return Err(give_up(format!("the time ran out{}", waited.unwrap_or_default())));
        }
        let on_node: Vec<&NodePod> =
            self.pods_on(&step.node, node_pods).filter(|node_pod| node_pod.must_move()).collect();
        step.pods_to_move.retain(|pod_to_move| on_node.iter().any(|node_pod| node_pod.uid == pod_to_move.uid));
        let mut moving_pods = Vec::new();
        for node_pod in on_node {
            let pod_to_move = step.pods_to_move.iter().find(|pod_to_move| pod_to_move.uid == node_pod.uid);
            let pod_to_move =
                pod_to_move.ok_or_else(|| give_up(format!("pod {} came to the node meanwhile", node_pod.path())))?;
            let placeholder = self.snapshot.placeholders.iter().find(|one| one.name == pod_to_move.placeholder);
            // Room on a node that takes no new pod is of no use to the replacement.
            let is_open = |name| {
                self.snapshot
                    .cluster_nodes
                    .iter()
                    .any(|ClusterNode { node, .. }| node.name == name && node.ready && !node.cordoned)
            };
            let runs = placeholder.and_then(|placeholder| placeholder.running_on.clone()).is_some_and(is_open);
            if placeholder.is_some_and(|placeholder| placeholder.failed) || (step.draining && !runs) {
                return Err(give_up(format!("the placeholder for pod {} was lost", node_pod.path())));
            }
            if let Some(why) = blockers::for_good(node_pod, &self.budgets_of(node_pod)) {
                return Err(give_up(format!("pod {}: {why}", node_pod.path())));
            }
            moving_pods.push(PodWithPlaceholder { node_pod, pod_to_move: pod_to_move.clone(), placeholder });
        }
        let overdue = |node_pod: &&NodePod| {
            node_pod.unschedulable_since.is_some_and(|since| self.now >= after(since, self.policy.grace))
        };
        let mut reopened = Node::clone(&source.node);
        reopened.taints.retain(|taint| taint.key != "node.kubernetes.io/unschedulable");
        // A pod that this node is of no use to must not keep every idle server running.
        let could_use_it = |node_pod: &&NodePod| {
            !self.last.ledger.refused.contains(&node_pod.uid)
                && misfit(node_pod, &reopened, Some(&FreeResources::new(&source.allocatable))).is_none()
        };
        let mut waiting =
            node_pods.iter().filter(|node_pod| node_pod.node.is_none() && !node_pod.terminating).filter(overdue);
        if let Some(pod) = waiting.find(|node_pod| !step.shrinking || could_use_it(node_pod)) {
            return Err(give_up(format!("pod {} is waiting for a node", pod.path())));
        }

        if !step.draining && !moving_pods.iter().all(|moving_pod| moving_pod.landing().is_some()) {
            self.prove(&step, source, &moving_pods, node_pods)?;
            return Ok(Some(step));
        }
        step.draining = true;
        for node in moving_pods.iter().filter_map(PodWithPlaceholder::landing) {
            if !self.plan.decision.destinations.iter().any(|known| known == node) {
                self.plan.decision.destinations.push(node.to_owned());
            }
        }
        Ok(self.drain(step, source, &moving_pods, node_pods))
    }

    fn prove(
        &mut self,
        step: &Move,
        source: &ClusterNode,
        moving_pods: &[PodWithPlaceholder],
        node_pods: &[NodePod],
    ) -> Result<(), Note> {
        let pools = || (0..self.policy.pools.len()).filter(|pool| step.to.contains(&self.policy.pools[*pool].name));
        let placeholders = || moving_pods.iter().filter_map(|moving_pod| moving_pod.placeholder);
        if placeholders().any(|placeholder| placeholder.unschedulable) {
            if step.shrinking {
                return Err(give_up("the scheduler finds no room for its pods on the other nodes"));
            }
            self.snapshot.outage.as_ref().map_or(Ok(()), |outage| Err(give_up(&*outage.message)))?;
            // A placeholder that went on waiting would go on ordering, and each failure lengthens the pool's backoff.
            let is_coming = |pool: usize| {
                self.snapshot.stocks[pool].size as usize > self.nodes_in_pool(pool).filter(|one| one.node.ready).count()
            };
            if !pools().any(|pool| {
                self.can_grow(pool) || (is_coming(pool) && self.snapshot.stocks[pool].unavailable.is_none())
            }) {
                return Err(give_up("every better pool is sold out, in backoff or at its maximum"));
            }
            if placeholders().any(|placeholder| placeholder.declined) {
                let fix = "check that each pool's nodeSelector names labels that its template has";
                return Err(Reason::NoScaleUp.note(format!("the placeholders trigger no scale-up; {fix}")));
            }
            let is_useless = |cluster_node: &&ClusterNode| {
                let is_new = cluster_node.created >= after(step.started, -SignedDuration::from_secs(1))
                    && cluster_node.node.ready;
                let hosts_one = placeholders().any(|one| one.running_on.as_ref() == Some(&cluster_node.node.name));
                is_new && self.now >= after(cluster_node.ready_since, self.policy.grace) && !hosts_one
            };
            if let Some(ClusterNode { node, .. }) = pools().flat_map(|pool| self.nodes_in_pool(pool)).find(is_useless) {
                return Err(give_up(format!("the new node {} is Ready, but no placeholder runs on it", node.name)));
            }
        }
        let destination_pools = self.destination_pools(pools(), source, node_pods);
        for moving_pod in moving_pods.iter().filter(|moving_pod| moving_pod.placeholder.is_none()) {
            let constraints = self.reserved(step, moving_pod.node_pod, &destination_pools);
            let (name, pod) = (moving_pod.pod_to_move.placeholder.clone(), moving_pod.node_pod.uid.clone());
            self.plan.reserve.push(Reservation { name, pod, constraints, until: step.deadline });
        }
        let missing = moving_pods.iter().filter(|moving_pod| moving_pod.landing().is_none()).count();
        let message = format!("{missing} of {} placeholders for node {} do not run yet", moving_pods.len(), step.node);
        self.wait(Reason::ProvingCapacity, message, Some(step.deadline));
        Ok(())
    }

    /// What the pod asks of a node, narrowed to the pools that it fits.
    fn reserved(&self, step: &Move, node_pod: &NodePod, destination_pools: &[DestinationPool]) -> Constraints {
        let both = |a: &Term, b: &Term| Term {
            match_expressions: [&a.match_expressions[..], &b.match_expressions].concat(),
            match_fields: [&a.match_fields[..], &b.match_fields].concat(),
        };
        let fitting = destination_pools.iter().filter(|destination| destination.misfit(node_pod).is_none());
        let in_pool = |destination: &DestinationPool| Term {
            match_expressions: self.policy.pools[destination.pool].selector.0.clone(),
            ..Term::default()
        };
        let avoid = |name: &str| Requirement {
            key: "metadata.name".into(),
            operator: Operator::NotIn,
            values: vec![name.into()],
        };
        let closed = self.fenced(step).map(|cluster_node| &*cluster_node.node.name).chain([step.node.as_str()]);
        let mut terms: Vec<Term> = match step.shrinking {
            // A scale-in may also use the nodes that are in no pool.
            true => vec![Term {
                match_expressions: node_pod.pin.iter().map(|(key, zone)| Requirement::equal(key, zone)).collect(),
                match_fields: closed.map(avoid).collect(),
            }],
            false => fitting.map(in_pool).collect(),
        };
        for own in node_pod
            .volumes
            .iter()
            .map(|(_, terms)| terms)
            .chain([&node_pod.constraints.terms])
            .filter(|own| !own.is_empty())
        {
            terms = terms
                .iter()
                .flat_map(|term| own.iter().filter(|one| !one.is_empty()).map(|one| both(term, one)))
                .collect();
        }
        // No term at all would admit every node.
        terms.extend(terms.is_empty().then(Term::default));
        Constraints { terms, ..node_pod.constraints.clone() }
    }

    fn drain(
        &mut self,
        mut step: Move,
        source: &ClusterNode,
        moving_pods: &[PodWithPlaceholder],
        node_pods: &[NodePod],
    ) -> Option<Move> {
        let (node, until) = (step.node.clone(), Some(step.deadline));
        // A replacement could go sideways, or be pinned to this zone, until the marks show.
        let is_fenced = source.marks.cordon
            && source.node.cordoned
            && self.fenced(&step).all(|cluster_node| cluster_node.marks.taint);
        if !is_fenced {
            self.wait(Reason::Draining, format!("node {node} is being cordoned"), until);
            return Some(step);
        }
        let siblings = |owner: &str| {
            let role = Role::Replica(owner.to_owned());
            node_pods.iter().filter(move |node_pod| node_pod.role == role && !node_pod.terminating)
        };
        let ready = |owner: &str| siblings(owner).filter(|node_pod| node_pod.ready).count() as u32;
        // A StatefulSet makes the replacement only once the old pod has gone, so the wait for it starts then.
        if let Some(awaited) = &mut step.awaited
            && self.now >= after(awaited.since, REPLACEMENT_APPEARS / 2)
            && self.pods_on(&node, node_pods).any(|node_pod| node_pod.uid == awaited.uid)
        {
            awaited.since = self.now;
        }
        step.awaited.take_if(|awaited| {
            let was_refused = moving_pods.iter().any(|moving_pod| moving_pod.node_pod.uid == awaited.uid);
            let whole = siblings(&awaited.owner).all(|node_pod| node_pod.ready);
            was_refused
                || (whole
                    && (ready(&awaited.owner) >= awaited.ready
                        || self.now >= after(awaited.since, REPLACEMENT_APPEARS)))
        });
        if let Some(awaited) = &step.awaited {
            self.wait(Reason::Draining, format!("the replacement of pod {} is not ready", awaited.pod), until);
            return Some(step);
        }
        if moving_pods.is_empty() {
            // A pod that is shutting down still does work.
            let leaving = self.pods_on(&node, node_pods).find(|one| matches!(one.role, Role::Bare | Role::Replica(_)));
            if let Some(leaving) = leaving {
                self.wait(Reason::Draining, format!("pod {} is shutting down", leaving.path()), until);
                return Some(step);
            }
            self.plan.decision.emptied.push(EmptiedNode { node, since: self.now });
            return None;
        }

        let owner_of =
            |node_pod: &'_ NodePod| if let Role::Replica(owner) = &node_pod.role { Some(owner.clone()) } else { None };
        let obstacle = |moving_pod: &PodWithPlaceholder| {
            let down = owner_of(moving_pod.node_pod)
                .and_then(|owner| siblings(&owner).find(|one| !one.ready && one.uid != moving_pod.node_pod.uid));
            let down = down
                .filter(|_| moving_pod.node_pod.ready)
                .map(|down| format!("pod {} of the same workload is not ready", down.name));
            blockers::for_now(moving_pod.node_pod, &self.budgets_of(moving_pod.node_pod)).or(down)
        };
        let Some(PodWithPlaceholder { node_pod, pod_to_move, placeholder }) =
            moving_pods.iter().find(|moving_pod| obstacle(moving_pod).is_none())
        else {
            let why = obstacle(&moving_pods[0]).unwrap_or_default();
            self.wait(
                Reason::Draining,
                format!("pod {} cannot be evicted: {why}", moving_pods[0].node_pod.path()),
                until,
            );
            return Some(step);
        };
        let (pod, uid) = (node_pod.path(), node_pod.uid.clone());
        step.awaited = owner_of(node_pod).map(|owner| AwaitedReplacement {
            pod: pod.clone(),
            uid: uid.clone(),
            ready: ready(&owner),
            owner,
            since: self.now,
        });
        let landing = placeholder.and_then(|placeholder| placeholder.running_on.clone()).unwrap_or_default();
        self.plan.eviction = Some(Eviction { pod: uid, placeholder: pod_to_move.placeholder.clone(), landing });
        self.wait(Reason::Draining, format!("pod {pod} is being evicted from node {node}"), until);
        Some(step)
    }
}

/// A pod that has yet to leave, and the room that is held for it.
struct PodWithPlaceholder<'a> {
    node_pod: &'a NodePod,
    pod_to_move: PodToMove,
    placeholder: Option<&'a Placeholder>,
}

impl PodWithPlaceholder<'_> {
    fn landing(&self) -> Option<&str> {
        self.placeholder?.running_on.as_deref()
    }
}
