//! Picks the next node to move back from, or says what stands in the way.

use jiff::Timestamp;

use super::decide::Tick;
use super::fit::{Room, Shape, misfit};
use super::{Decision, Kept, Machine, Move, MoveBack, Passenger, Tenant, blockers};
use crate::apportion::tie;
use crate::{Note, Reason, after, some_of};

/// Bounds the size of status.
const MAX_KEPT: usize = 20;

/// A pool that pods could go to.
#[derive(Clone)]
pub(super) struct Berth {
    pub pool: usize,
    shape: Shape,
    room: Option<Room>,
}

impl Berth {
    pub fn misfit(&self, tenant: &Tenant) -> Option<String> {
        misfit(tenant, &self.shape.node, self.room.as_ref())
    }
}

impl<'a> Tick<'a> {
    /// Whether pods could go to the pool: to a new node, or to one that it has.
    fn takes_pods(&self, pool: usize) -> bool {
        self.can_grow(pool) || self.machines_of(pool).any(|machine| machine.node.ready && !machine.node.cordoned)
    }

    fn better_than(&self, pool: usize) -> impl Iterator<Item = usize> + use<'_, 'a> {
        let pools = &self.policy.pools;
        (0..pools.len()).filter(move |other| pools[*other].priority > pools[pool].priority)
    }

    pub fn berths(&self, pools: impl Iterator<Item = usize>, source: &Machine, tenants: &[Tenant]) -> Vec<Berth> {
        let berth = |pool: usize| {
            let of = |shape: Shape| Berth { pool, room: shape.room(tenants), shape };
            let learned = self.learned[pool].get_or_init(|| Shape::learned(self.machines_of(pool)).map(of));
            learned.clone().unwrap_or_else(|| of(Shape::guessed(&self.policy.pools[pool], &source.node.labels)))
        };
        pools.map(berth).collect()
    }

    /// Starts a move back if one is due and possible.
    pub fn try_move_back(&mut self, rules: &MoveBack) {
        let on_fallback =
            |(machine, pool): &(&Machine, usize)| self.better_than(*pool).next().is_some() && !self.is_emptied(machine);
        let mut sources: Vec<(&Machine, usize)> = self.pooled().filter(on_fallback).collect();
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
        self.plan.needs_tenants = true;
        let Some(tenants) = self.snapshot.tenants else { return };

        sources.retain(|(machine, _)| self.now >= after(machine.created, rules.min_node_age));
        sources.sort_by_key(|(machine, pool)| (self.policy.pools[*pool].priority, machine.created, &machine.node.name));
        // After a failure another node goes first, so that one that cannot move holds up no other.
        let first = self.plan.decision.failures as usize % sources.len().max(1);
        sources.rotate_left(first);
        self.plan.decision.kept.retain(|kept| sources.iter().all(|(one, _)| *one.node.name != kept.node));
        self.plan.decision.outcome.take_if(|outcome| outcome.reason == Reason::Observing);
        for (machine, pool) in sources {
            let berths =
                self.berths(self.better_than(pool).filter(|better| self.takes_pods(*better)), machine, tenants);
            match self.passengers(machine, pool, Some(&berths), tenants) {
                Ok(passengers) if self.plan.decision.moving.is_none() => {
                    let to = berths.iter().map(|berth| berth.pool).collect();
                    self.start(machine, to, passengers, after(self.now, rules.timeout), None);
                }
                Ok(_) => {}
                Err(why) => self.keep(Kept { node: machine.node.name.to_string(), why }),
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
            decision.kept.iter().take(3).map(|Kept { node, why }| format!("node {node} stays: {why}")).collect();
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
        sources: &[(&Machine, usize)],
    ) -> Option<(Reason, String, Option<Timestamp>)> {
        let waits = |why: String, until| Some((Reason::WaitingToMove, why, until));
        let of_age = sources.iter().map(|(machine, _)| after(machine.created, rules.min_node_age)).min();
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

    /// The pods that would have to leave the node, or why it stays. Each must fit one of the `berths`, if given.
    pub fn passengers(
        &self,
        machine: &Machine,
        pool: usize,
        berths: Option<&[Berth]>,
        tenants: &'a [Tenant],
    ) -> Result<Vec<&'a Tenant>, String> {
        blockers::of_node(machine).map_or(Ok(()), Err)?;
        let staying = self.machines_of(pool).filter(|other| !self.is_emptied(other)).count() as u32;
        if staying <= self.snapshot.stocks[pool].min {
            return Err(format!("pool {} is at its minimum", self.policy.pools[pool].name));
        }
        let passengers: Vec<&Tenant> =
            self.tenants_on(&machine.node.name, tenants).filter(|one| one.must_move()).collect();
        for tenant in &passengers {
            let misfits: Option<Vec<String>> =
                berths.and_then(|all| all.iter().map(|berth| berth.misfit(tenant)).collect());
            let misfit = misfits.map(|all| all.into_iter().next().unwrap_or("no other pool can take it now".into()));
            let budgets = &self.budgets_of(tenant);
            if let Some(why) =
                blockers::for_good(tenant, budgets).or(misfit).or_else(|| blockers::for_now(tenant, budgets))
            {
                return Err(format!("pod {}: {why}", tenant.path()));
            }
        }
        Ok(passengers)
    }

    pub fn keep(&mut self, kept: Kept) {
        let all = &mut self.plan.decision.kept;
        all.extend((all.len() < MAX_KEPT).then_some(kept));
    }

    /// A scale-in comes with its own note.
    pub fn start(
        &mut self,
        machine: &Machine,
        to: Vec<usize>,
        passengers: Vec<&Tenant>,
        deadline: Timestamp,
        scale_in: Option<Note>,
    ) {
        let to: Vec<String> = to.into_iter().map(|pool| self.policy.pools[pool].name.clone()).collect();
        let shrinking = scale_in.is_some();
        let passenger = |tenant: &Tenant| Passenger {
            pod: tenant.path(),
            uid: tenant.uid.clone(),
            placeholder: format!("leeboard-placeholder-{:016x}", tie(&tenant.uid, &self.now.to_string())),
        };
        let node = machine.node.name.to_string();
        let message = format!("moving {} pods from node {node} to {}", passengers.len(), some_of(&to));
        let passengers = passengers.into_iter().map(passenger).collect();
        self.plan.news.push(scale_in.unwrap_or_else(|| Reason::MoveStarted.note(message)));
        self.plan.decision.moving =
            Some(Move { node, to, shrinking, started: self.now, deadline, passengers, ..Move::default() });
    }
}
