//! The standing order: deletion costs that interleave the zones, so that a rollout thins each in proportion.

use std::cmp::Reverse;

use super::{CostWrite, DeletionCost};
use crate::pod::Pod;

const SPAN: u64 = 1_000;

/// The cost of the `nth` pod, counted from 1, in a zone that has or will have `of`. Later pods go first.
///
/// A new ReplicaSet covers `ahead` other zones before this one. A zone's only pod waits for as many to go before it,
/// so that its successor is there by then.
///
/// The cost is below zero, so a pod that its application protects with a positive cost outlasts all of these.
pub fn standing_cost(nth: u32, of: u32, ahead: usize) -> i32 {
    let depth = (SPAN * (2 * u64::from(nth) - 1)).div_ceil(2 * u64::from(of.max(1)));
    let respite = if of == 1 { ahead as u64 } else { 0 };
    -(depth.saturating_sub(respite).clamp(1, 1 << 30) as i32)
}

/// New costs for the pods of each zone, if the present ones would let a zone fall well below its proportion, or lose
/// its last pod too early. Each zone comes with its [`tie`](crate::apportion::tie).
pub(crate) fn refresh(mut zones: Vec<(u64, Vec<&Pod>)>) -> Vec<CostWrite> {
    // As a new ReplicaSet covers them.
    zones.sort_by_key(|(tie, pods)| Reverse((pods.len(), *tie)));
    let mut zones: Vec<Vec<&Pod>> = zones.into_iter().map(|(_, pods)| pods).collect();
    for pods in &mut zones {
        pods.retain(|pod| pod.cost.of_application().is_none());
        pods.sort_unstable_by_key(|pod| (Reverse(pod.cost.effective()), &pod.name));
    }

    let mut all: Vec<i32> = zones.iter().flatten().map(|pod| pod.cost.effective()).collect();
    all.sort_unstable_by_key(|cost| Reverse(*cost));
    if !zones.iter().enumerate().any(|(ahead, pods)| falls_short(pods, &all) || empties_early(pods, &all, ahead)) {
        return Vec::new();
    }

    let mut writes = Vec::new();
    for (ahead, pods) in zones.iter().enumerate() {
        for (nth, pod) in (1..).zip(pods) {
            let cost = DeletionCost::Standing(standing_cost(nth, pods.len() as u32, ahead));
            if pod.cost != cost {
                writes.push(CostWrite::new(pod, cost));
            }
        }
    }
    writes
}

/// Whether the zone could be empty before `ahead` pods have gone. Ties count against it.
fn empties_early(zone: &[&Pod], all: &[i32], ahead: usize) -> bool {
    zone.first().map(|last| last.cost.effective()).is_some_and(|last| {
        let cheaper = all.len() - all.partition_point(|other| *other >= last);
        let alike = zone.partition_point(|own| own.cost.effective() >= last);
        cheaper + alike <= ahead
    })
}

/// Whether, at some point of a rollout, the zone could lack more than one pod plus 2% of all. Ties count against it.
fn falls_short(zone: &[&Pod], all: &[i32]) -> bool {
    zone.iter().enumerate().any(|(left, pod)| {
        let cost = pod.cost.effective();
        let others =
            all.partition_point(|other| *other >= cost) - zone.partition_point(|own| own.cost.effective() >= cost);
        // Its proportion of the survivors is `zone.len() * (others + left) / all.len()`.
        50 * zone.len() * (others + left) > all.len() * (50 * (left + 1) + all.len())
    })
}
