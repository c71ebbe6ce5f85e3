//! Puts pods onto nodes, real or yet to come, by what the planner models of the scheduler.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;

use super::Tenant;
use super::fit::{Room, misfit};
use crate::labels::{Labels, Selector};
use crate::placement::{Constraints, Node, Term};
use crate::pod::{Amounts, amount};

/// One node, and what is on it.
#[derive(Clone)]
pub(super) struct Bin<'a> {
    pub node: &'a Node,
    pub room: Room,
    pub pods: Vec<&'a Tenant>,
}

impl<'a> Bin<'a> {
    pub fn new(node: &'a Node, room: Room, pods: impl IntoIterator<Item = &'a Tenant>) -> Self {
        let mut bin = Self { node, room, pods: Vec::new() };
        pods.into_iter().for_each(|pod| bin.add(pod));
        bin
    }

    /// With `pinned`, the pod's own zone pin counts, as it does for the pod but not for a replacement.
    pub fn takes(&self, tenant: &Tenant, pinned: bool) -> bool {
        let shuns =
            |a: &Tenant, b: &Tenant| a.namespace == b.namespace && a.avoids.iter().any(|them| them.matches(&b.labels));
        let clashes = |other: &&Tenant| {
            shuns(tenant, other)
                || shuns(other, tenant)
                || tenant.host_ports.iter().any(|port| other.host_ports.contains(port))
        };
        self.room.holds(&tenant.requests)
            && tenant.pin.as_ref().is_none_or(|(key, zone)| !pinned || self.node.labels.get(key) == Some(zone))
            && misfit(tenant, self.node, None).is_none()
            && !self.pods.iter().any(clashes)
    }

    pub fn add(&mut self, tenant: &'a Tenant) {
        self.room.take(&tenant.requests);
        self.pods.push(tenant);
    }
}

/// All that [`Bin::takes`] reads of a pod. The replicas of a workload mostly have the same.
#[derive(PartialEq, Eq, Hash)]
struct Needs<'a> {
    namespace: &'a str,
    labels: &'a Labels,
    requests: &'a Amounts,
    constraints: &'a Constraints,
    pin: &'a Option<(String, String)>,
    volumes: &'a [(String, Vec<Term>)],
    avoids: &'a [Selector],
    host_ports: &'a [u32],
}

/// Where to start looking in one list of bins. Bins only fill up, so one that refused a pod refuses all its like.
#[derive(Default)]
pub(super) struct FirstFit<'a>(HashMap<Needs<'a>, usize>);

impl<'a> FirstFit<'a> {
    /// The indexes of the bins, from the first that takes the pod with its pin.
    pub fn onward(&mut self, tenant: &'a Tenant, bins: &[Bin]) -> Range<usize> {
        let Tenant { namespace, labels, requests, constraints, pin, volumes, avoids, host_ports, .. } = tenant;
        let needs = Needs { namespace, labels, requests, constraints, pin, volumes, avoids, host_ports };
        let first = self.0.entry(needs).or_default();
        *first += bins[*first..].iter().take_while(|bin| !bin.takes(tenant, true)).count();
        *first..bins.len()
    }
}

/// Large pods first, which packs tightest.
pub(super) fn largest_first(tenants: &mut [&Tenant]) {
    tenants.sort_by_key(|&tenant| (Reverse(["cpu", "memory"].map(|name| amount(&tenant.requests, name))), &tenant.uid));
}
