//! Finds the zones that have no room, and the pods that wait there in vain.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::after;
use crate::replicas::{ReplicaPolicy, ReplicaSnapshot};
use crate::zones::{ZonePolicy, ZoneState};

/// The full zones, each with the time at which it is tried again.
#[derive(Clone, Debug, Default)]
pub(super) struct FullZones(BTreeMap<String, Timestamp>);

impl FullZones {
    pub fn retry_at(&self, zone: &str) -> Option<Timestamp> {
        self.0.get(zone).copied()
    }

    /// Takes in this round's pods. Returns the indexes, in order, of those that must be replaced to run anywhere.
    pub fn update(&mut self, policy: &ReplicaPolicy, snapshot: &ReplicaSnapshot, now: Timestamp) -> Vec<usize> {
        let waiting = || snapshot.pods.iter().enumerate().filter(|(_, placed)| placed.pod.is_waiting());
        if waiting().next().is_none() {
            // Full zones reopen only while no pod waits, or one that fits nowhere would try them in turn for ever.
            self.0.retain(|_, retry_at| now < *retry_at);
            return Vec::new();
        }

        // Pods stay pinned after `zones` is removed from the spec.
        let default = ZonePolicy::default();
        let zones = policy.zones.as_ref().unwrap_or(&default);
        let pinned =
            || waiting().filter_map(|(index, placed)| Some((index, placed.pod, &*placed.pod.pin.as_ref()?.zone)));
        for (_, pod, zone) in pinned() {
            let has_node_coming = snapshot.ordered.iter().any(|(name, until)| **name == *pod.name && now < *until);
            let is_overdue = pod.unschedulable_since.is_some_and(|since| now >= after(since, zones.spill_after));
            if is_overdue && !has_node_coming {
                self.0.insert(zone.to_owned(), after(now, zones.retry_after));
            }
        }

        let is_open = |name: &str| {
            let surveyed = snapshot.zones.iter().find(|zone| zone.name == name);
            surveyed.is_none_or(|zone| zone.state == ZoneState::Open) && zones.bounds(name).max > 0
        };
        pinned().filter(|(.., zone)| self.0.contains_key(*zone) || !is_open(zone)).map(|(index, ..)| index).collect()
    }
}
