//! Takes a move through its steps. No workload is touched until a placeholder runs for each of the node's pods.

use jiff::SignedDuration;

use super::choice::Berth;
use super::decide::Tick;
use super::decision::Awaited;
use super::fit::{Room, misfit};
use super::{Emptied, Eviction, Machine, Move, Passenger, Placeholder, Reservation, Role, Tenant, blockers};
use crate::labels::{Operator, Requirement};
use crate::placement::{Constraints, Node, Term};
use crate::{Note, Reason, after};

/// A workload that has no unready pod this long after an eviction has shrunk, and makes no replacement.
const REPLACEMENT_APPEARS: SignedDuration = SignedDuration::from_secs(30);

fn give_up(why: impl Into<String>) -> Note {
    Reason::MoveAbandoned.note(why)
}

impl<'a> Tick<'a> {
    /// Returns the move as it goes on, or `None` once it is done. The error is why it is given up.
    pub fn advance(&mut self, mut step: Move, tenants: &'a [Tenant]) -> Result<Option<Move>, Note> {
        let source = self.snapshot.machines.iter().find(|machine| *machine.node.name == step.node);
        let source = source.ok_or_else(|| give_up("the node is gone"))?;
        blockers::of_node(source).map_or(Ok(()), |why| Err(give_up(why)))?;
        if self.now >= step.deadline {
            let waited = self.last.waiting.as_ref().map(|wait| format!(", while {}", wait.note.message));
            return Err(give_up(format!("the time ran out{}", waited.unwrap_or_default())));
        }
        let aboard: Vec<&Tenant> = self.tenants_on(&step.node, tenants).filter(|tenant| tenant.must_move()).collect();
        step.passengers.retain(|passenger| aboard.iter().any(|tenant| tenant.uid == passenger.uid));
        let mut seats = Vec::new();
        for tenant in aboard {
            let passenger = step.passengers.iter().find(|passenger| passenger.uid == tenant.uid);
            let passenger =
                passenger.ok_or_else(|| give_up(format!("pod {} came to the node meanwhile", tenant.path())))?;
            let placeholder = self.snapshot.placeholders.iter().find(|one| one.name == passenger.placeholder);
            // Room on a node that takes no new pod is of no use to the replacement.
            let is_open = |name| {
                self.snapshot
                    .machines
                    .iter()
                    .any(|Machine { node, .. }| node.name == name && node.ready && !node.cordoned)
            };
            let runs = placeholder.and_then(|placeholder| placeholder.running_on.clone()).is_some_and(is_open);
            if placeholder.is_some_and(|placeholder| placeholder.failed) || (step.draining && !runs) {
                return Err(give_up(format!("the placeholder for pod {} was lost", tenant.path())));
            }
            if let Some(why) = blockers::for_good(tenant, &self.budgets_of(tenant)) {
                return Err(give_up(format!("pod {}: {why}", tenant.path())));
            }
            seats.push(Seat { tenant, passenger: passenger.clone(), placeholder });
        }
        let overdue = |tenant: &&Tenant| {
            tenant.unschedulable_since.is_some_and(|since| self.now >= after(since, self.policy.grace))
        };
        let mut reopened = Node::clone(&source.node);
        reopened.taints.retain(|taint| taint.key != "node.kubernetes.io/unschedulable");
        // A pod that this node is of no use to must not keep every idle server running.
        let could_use_it = |tenant: &&Tenant| {
            !self.last.ledger.refused.contains(&tenant.uid)
                && misfit(tenant, &reopened, Some(&Room::new(&source.allocatable))).is_none()
        };
        let mut waiting = tenants.iter().filter(|tenant| tenant.node.is_none() && !tenant.terminating).filter(overdue);
        if let Some(pod) = waiting.find(|tenant| !step.shrinking || could_use_it(tenant)) {
            return Err(give_up(format!("pod {} is waiting for a node", pod.path())));
        }

        if !step.draining && !seats.iter().all(|seat| seat.landing().is_some()) {
            self.prove(&step, source, &seats, tenants)?;
            return Ok(Some(step));
        }
        step.draining = true;
        for node in seats.iter().filter_map(Seat::landing) {
            if !self.plan.decision.destinations.iter().any(|known| known == node) {
                self.plan.decision.destinations.push(node.to_owned());
            }
        }
        Ok(self.drain(step, source, &seats, tenants))
    }

    fn prove(&mut self, step: &Move, source: &Machine, seats: &[Seat], tenants: &[Tenant]) -> Result<(), Note> {
        let pools = || (0..self.policy.pools.len()).filter(|pool| step.to.contains(&self.policy.pools[*pool].name));
        let placeholders = || seats.iter().filter_map(|seat| seat.placeholder);
        if placeholders().any(|placeholder| placeholder.unschedulable) {
            if step.shrinking {
                return Err(give_up("the scheduler finds no room for its pods on the other nodes"));
            }
            self.snapshot.outage.as_ref().map_or(Ok(()), |outage| Err(give_up(&*outage.message)))?;
            // A placeholder that went on waiting would go on ordering, and each failure lengthens the pool's backoff.
            let is_coming = |pool: usize| {
                self.snapshot.stocks[pool].size as usize > self.machines_of(pool).filter(|one| one.node.ready).count()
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
            let is_useless = |machine: &&Machine| {
                let is_new =
                    machine.created >= after(step.started, -SignedDuration::from_secs(1)) && machine.node.ready;
                let hosts_one = placeholders().any(|one| one.running_on.as_ref() == Some(&machine.node.name));
                is_new && self.now >= after(machine.ready_since, self.policy.grace) && !hosts_one
            };
            if let Some(Machine { node, .. }) = pools().flat_map(|pool| self.machines_of(pool)).find(is_useless) {
                return Err(give_up(format!("the new node {} is Ready, but no placeholder runs on it", node.name)));
            }
        }
        let berths = self.berths(pools(), source, tenants);
        for seat in seats.iter().filter(|seat| seat.placeholder.is_none()) {
            let constraints = self.reserved(step, seat.tenant, &berths);
            let (name, pod) = (seat.passenger.placeholder.clone(), seat.tenant.uid.clone());
            self.plan.reserve.push(Reservation { name, pod, constraints, until: step.deadline });
        }
        let missing = seats.iter().filter(|seat| seat.landing().is_none()).count();
        let message = format!("{missing} of {} placeholders for node {} do not run yet", seats.len(), step.node);
        self.wait(Reason::ProvingCapacity, message, Some(step.deadline));
        Ok(())
    }

    /// What the pod asks of a node, narrowed to the pools that it fits.
    fn reserved(&self, step: &Move, tenant: &Tenant, berths: &[Berth]) -> Constraints {
        let both = |a: &Term, b: &Term| Term {
            match_expressions: [&a.match_expressions[..], &b.match_expressions].concat(),
            match_fields: [&a.match_fields[..], &b.match_fields].concat(),
        };
        let fitting = berths.iter().filter(|berth| berth.misfit(tenant).is_none());
        let in_pool = |berth: &Berth| Term {
            match_expressions: self.policy.pools[berth.pool].selector.0.clone(),
            ..Term::default()
        };
        let avoid = |name: &str| Requirement {
            key: "metadata.name".into(),
            operator: Operator::NotIn,
            values: vec![name.into()],
        };
        let closed = self.fenced(step).map(|machine| &*machine.node.name).chain([step.node.as_str()]);
        let mut terms: Vec<Term> = match step.shrinking {
            // A scale-in may also use the nodes that are in no pool.
            true => vec![Term {
                match_expressions: tenant.pin.iter().map(|(key, zone)| Requirement::equal(key, zone)).collect(),
                match_fields: closed.map(avoid).collect(),
            }],
            false => fitting.map(in_pool).collect(),
        };
        for own in tenant
            .volumes
            .iter()
            .map(|(_, terms)| terms)
            .chain([&tenant.constraints.terms])
            .filter(|own| !own.is_empty())
        {
            terms = terms
                .iter()
                .flat_map(|term| own.iter().filter(|one| !one.is_empty()).map(|one| both(term, one)))
                .collect();
        }
        // No term at all would admit every node.
        terms.extend(terms.is_empty().then(Term::default));
        Constraints { terms, ..tenant.constraints.clone() }
    }

    fn drain(&mut self, mut step: Move, source: &Machine, seats: &[Seat], tenants: &[Tenant]) -> Option<Move> {
        let (node, until) = (step.node.clone(), Some(step.deadline));
        // A replacement could go sideways, or be pinned to this zone, until the marks show.
        let is_fenced =
            source.marks.cordon && source.node.cordoned && self.fenced(&step).all(|machine| machine.marks.taint);
        if !is_fenced {
            self.wait(Reason::Draining, format!("node {node} is being cordoned"), until);
            return Some(step);
        }
        let siblings = |owner: &str| {
            let role = Role::Replica(owner.to_owned());
            tenants.iter().filter(move |tenant| tenant.role == role && !tenant.terminating)
        };
        let ready = |owner: &str| siblings(owner).filter(|tenant| tenant.ready).count() as u32;
        // A StatefulSet makes the replacement only once the old pod has gone, so the wait for it starts then.
        if let Some(awaited) = &mut step.awaited
            && self.now >= after(awaited.since, REPLACEMENT_APPEARS / 2)
            && self.tenants_on(&node, tenants).any(|tenant| tenant.uid == awaited.uid)
        {
            awaited.since = self.now;
        }
        step.awaited.take_if(|awaited| {
            let was_refused = seats.iter().any(|seat| seat.tenant.uid == awaited.uid);
            let whole = siblings(&awaited.owner).all(|tenant| tenant.ready);
            was_refused
                || (whole
                    && (ready(&awaited.owner) >= awaited.ready
                        || self.now >= after(awaited.since, REPLACEMENT_APPEARS)))
        });
        if let Some(awaited) = &step.awaited {
            self.wait(Reason::Draining, format!("the replacement of pod {} is not ready", awaited.pod), until);
            return Some(step);
        }
        if seats.is_empty() {
            // A pod that is shutting down still does work.
            let leaving = self.tenants_on(&node, tenants).find(|one| matches!(one.role, Role::Bare | Role::Replica(_)));
            if let Some(leaving) = leaving {
                self.wait(Reason::Draining, format!("pod {} is shutting down", leaving.path()), until);
                return Some(step);
            }
            self.plan.decision.emptied.push(Emptied { node, since: self.now });
            return None;
        }

        let owner_of =
            |tenant: &'_ Tenant| if let Role::Replica(owner) = &tenant.role { Some(owner.clone()) } else { None };
        let obstacle = |seat: &Seat| {
            let down = owner_of(seat.tenant)
                .and_then(|owner| siblings(&owner).find(|one| !one.ready && one.uid != seat.tenant.uid));
            let down = down
                .filter(|_| seat.tenant.ready)
                .map(|down| format!("pod {} of the same workload is not ready", down.name));
            blockers::for_now(seat.tenant, &self.budgets_of(seat.tenant)).or(down)
        };
        let Some(Seat { tenant, passenger, placeholder }) = seats.iter().find(|seat| obstacle(seat).is_none()) else {
            let why = obstacle(&seats[0]).unwrap_or_default();
            self.wait(Reason::Draining, format!("pod {} cannot be evicted: {why}", seats[0].tenant.path()), until);
            return Some(step);
        };
        let (pod, uid) = (tenant.path(), tenant.uid.clone());
        step.awaited = owner_of(tenant).map(|owner| Awaited {
            pod: pod.clone(),
            uid: uid.clone(),
            ready: ready(&owner),
            owner,
            since: self.now,
        });
        let landing = placeholder.and_then(|placeholder| placeholder.running_on.clone()).unwrap_or_default();
        self.plan.eviction = Some(Eviction { pod: uid, placeholder: passenger.placeholder.clone(), landing });
        self.wait(Reason::Draining, format!("pod {pod} is being evicted from node {node}"), until);
        Some(step)
    }
}

/// A pod that has yet to leave, and the room that is held for it.
struct Seat<'a> {
    tenant: &'a Tenant,
    passenger: Passenger,
    placeholder: Option<&'a Placeholder>,
}

impl Seat<'_> {
    fn landing(&self) -> Option<&str> {
        self.placeholder?.running_on.as_deref()
    }
}
