//! Chooses the zone for a new pod.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use crate::after;
use crate::apportion::{ShareClaim, next_seat};
use crate::pod::Pin;
use crate::scale_in::standing_cost;

/// An admitted pod may still be refused, by a quota for one, and nobody tells the webhook.
const RESERVATION_LASTS: SignedDuration = SignedDuration::from_secs(10);

/// The split that new pods are steered toward. Each ReplicaSet follows its proportions by itself.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TargetSplit {
    pub zones: Vec<ZoneTarget>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ZoneTarget {
    pub name: Arc<str>,
    pub pods: u32,
    pub tie: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewPodPlacement {
    pub zone: Arc<str>,
    /// The pod's place in the standing order.
    pub cost: i32,
}

impl TargetSplit {
    /// The zone for one more pod of a ReplicaSet whose pods are in `taken`, among the zones that it `fits`.
    ///
    /// Every zone gets one pod first. After that it is the zone that is furthest below its proportion.
    pub fn place<'a>(
        &self,
        taken: impl IntoIterator<Item = &'a str>,
        fits: impl Fn(&str) -> bool,
    ) -> Option<NewPodPlacement> {
        let mut counts = vec![0; self.zones.len()];
        for index in taken.into_iter().filter_map(|name| self.zones.iter().position(|zone| *zone.name == *name)) {
            counts[index] += 1;
        }
        self.place_after(&counts, fits)
    }

    /// The same, from the count of pods in each of the aim's zones.
    pub fn place_after(&self, counts: &[u32], fits: impl Fn(&str) -> bool) -> Option<NewPodPlacement> {
        let up_to = |ceiling: u32| {
            let claim = |zone: &ZoneTarget| {
                let ceiling = if fits(&zone.name) { ceiling } else { 0 };
                ShareClaim { weight: zone.pods.into(), floor: 0, ceiling, tie: zone.tie }
            };
            next_seat(counts, &self.zones.iter().map(claim).collect::<Vec<_>>())
        };
        let index = up_to(1).or_else(|| up_to(u32::MAX))?;
        let ZoneTarget { name, pods, tie } = &self.zones[index];
        let ahead = self.zones.iter().filter(|other| (other.pods, other.tie) > (*pods, *tie)).count();
        Some(NewPodPlacement { zone: name.clone(), cost: standing_cost(counts[index] + 1, *pods, ahead) })
    }
}

/// The pins that were given to pods of one ReplicaSet and have not been seen on a pod yet, oldest first.
#[derive(Clone, Debug, Default)]
pub struct PinReservations(Vec<(Pin, Timestamp)>);

impl PinReservations {
    pub fn add(&mut self, pin: Pin, now: Timestamp) {
        self.0.push((pin, now));
    }

    /// The pod with this ticket exists, and counts by itself from now on.
    pub fn redeem(&mut self, ticket: u64) {
        self.0.retain(|(pin, _)| pin.ticket != ticket);
    }

    pub fn lapse(&mut self, now: Timestamp) {
        self.0.retain(|(_, at)| after(*at, RESERVATION_LASTS) > now);
    }

    /// A ReplicaSet asks for no more pods than it lacks, so reservations beyond `lacking` were for refused pods.
    pub fn keep_newest(&mut self, lacking: usize) {
        self.0.drain(..self.0.len().saturating_sub(lacking));
    }

    pub fn zones(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.iter().map(|(pin, _)| &*pin.zone)
    }
}
