//! Picks an underused node whose pods fit on the others.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::decide::Tick;
use super::fit::Room;
use super::packing::{Bin, FirstFit, largest_first};
use super::{Kept, Machine, ScaleIn, Tenant};
use crate::pod::amount;
use crate::{Reason, after};

/// Room for the longest grace periods in common use.
const TIMEOUT: SignedDuration = SignedDuration::from_mins(15);

impl<'a> Tick<'a> {
    /// Notes since when each node has been underused.
    fn gauge(&mut self, rules: &ScaleIn) {
        let is_low = |machine: &Machine, resource: &str| {
            let nanos = |amounts| amount(amounts, resource).unwrap_or_default().nanos();
            nanos(&machine.requested) * 100 < nanos(&machine.allocatable) * i128::from(rules.below_percent)
        };
        let underused = self
            .pooled()
            .filter(|(one, _)| one.node.ready && !self.is_emptied(one) && is_low(one, "cpu") && is_low(one, "memory"));
        let since = |name: &str| self.last.underused.get(name).copied().unwrap_or(self.now);
        self.plan.decision.underused =
            underused.map(|(one, _)| (one.node.name.to_string(), since(&one.node.name))).collect();
    }

    /// Starts to empty an underused node, if one is due and can go. The lowest priority goes first.
    pub fn try_scale_in(&mut self, rules: &ScaleIn) {
        self.gauge(rules);
        let since =
            |machine: &Machine| -> Option<Timestamp> { self.plan.decision.underused.get(&*machine.node.name).copied() };
        let is_due = |(machine, _): &(&Machine, usize)| {
            since(machine).is_some_and(|since| self.now >= after(since, rules.after))
        };
        let mut due: Vec<(&Machine, usize)> = self.pooled().filter(is_due).collect();
        if due.is_empty() || self.plan.decision.moving.is_some() || self.snapshot.outage.is_some() {
            return;
        }
        self.plan.needs_tenants = true;
        let Some(tenants) = self.snapshot.tenants else { return };
        due.sort_by_key(|(machine, pool)| {
            (self.policy.pools[*pool].priority, amount(&machine.requested, "cpu"), &machine.node.name)
        });
        let mut shelter = None;
        for (machine, pool) in due {
            let node = machine.node.name.to_string();
            // Pods never go to a worse pool, from which they would only be moved back.
            let pools = &self.policy.pools;
            let to = || (0..pools.len()).filter(|other| pools[*other].priority >= pools[pool].priority);
            let passengers = self.passengers(machine, pool, None, tenants);
            let passengers = passengers.and_then(|all| {
                shelter.get_or_insert_with(|| self.shelter(tenants)).rehouse(machine, pools[pool].priority, all)
            });
            self.plan.decision.kept.retain(|kept| kept.node != node);
            self.plan.decision.underused.insert(node.clone(), self.now);
            match passengers {
                Ok(passengers) => {
                    let message =
                        format!("node {node} is underused, so its {} pods move to other nodes", passengers.len());
                    return self.start(
                        machine,
                        to().collect(),
                        passengers,
                        after(self.now, TIMEOUT),
                        Some(Reason::MoveStarted.note(message)),
                    );
                }
                Err(why) => self.keep(Kept { node, why }),
            }
        }
    }

    fn shelter(&self, tenants: &'a [Tenant]) -> Shelter<'a> {
        let open = self.snapshot.machines.iter().filter(|one| one.node.ready && !one.node.cordoned);
        let bin = |one: &'a Machine| {
            let bin = Bin::new(&one.node, Room::new(&one.allocatable), self.tenants_on(&one.node.name, tenants));
            (bin, self.policy.pool_of(&one.node).map(|pool| self.policy.pools[pool].priority))
        };
        let (bins, priorities) = open.map(bin).unzip();
        Shelter { bins, priorities, first_fit: FirstFit::default() }
    }
}

/// The open nodes as they are. It is built once, however many nodes are tried.
struct Shelter<'a> {
    bins: Vec<Bin<'a>>,
    /// Of each bin's pool, if it is in one.
    priorities: Vec<Option<u32>>,
    first_fit: FirstFit<'a>,
}

impl<'a> Shelter<'a> {
    /// The passengers again, if the nodes that stay have room for all of them.
    fn rehouse(
        &mut self,
        source: &Machine,
        priority: u32,
        mut passengers: Vec<&'a Tenant>,
    ) -> Result<Vec<&'a Tenant>, String> {
        let Self { bins, priorities, first_fit } = self;
        let may_use = |index: &usize| {
            priorities[*index].is_none_or(|own| own >= priority) && bins[*index].node.name != source.node.name
        };
        let mut filled: BTreeMap<usize, Bin> = BTreeMap::new();
        largest_first(&mut passengers);
        for tenant in &passengers {
            // A pinned pod that left its zone would be sent back, and a node be bought for it again.
            let takes = |index: &usize| filled.get(index).unwrap_or(&bins[*index]).takes(tenant, true);
            let index = first_fit.onward(tenant, bins).filter(may_use).find(takes);
            let index =
                index.ok_or_else(|| format!("pod {}: no other node that is as good has room for it", tenant.path()))?;
            filled.entry(index).or_insert_with(|| bins[index].clone()).add(tenant);
        }
        Ok(passengers)
    }
}
