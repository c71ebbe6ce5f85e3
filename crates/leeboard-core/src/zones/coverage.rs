//! Which workloads' new pods can be pinned, and in which zones their metrics are read.

use std::collections::BTreeSet;

use super::{PodScheduling, Zone, ZonePolicy};
use crate::{Note, Reason};

/// A workload whose ReplicaSets have its name, with or without a hash after it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PinnedWorkload {
    pub namespace: String,
    pub name: String,
}

impl PinnedWorkload {
    /// Whether the webhook's configuration matches the pods of this ReplicaSet.
    pub fn matches(&self, set: &str) -> bool {
        set == self.name || set.rsplit_once('-').is_some_and(|(stem, _)| stem == self.name)
    }
}

/// Why a workload's new pods cannot be pinned, if they cannot.
///
/// `template` is absent unless its pods come from a ReplicaSet, and `covered` unless the webhook is meant to see them.
/// `running_sets` names its ReplicaSets that have replicas.
pub fn pinning_obstacle<'a>(
    policy: &ZonePolicy,
    template: Option<&PodScheduling>,
    covered: Option<&PinnedWorkload>,
    running_sets: impl IntoIterator<Item = &'a str>,
) -> Option<Note> {
    let Some(template) = template else {
        return Some(Reason::CannotPin.note("the target's pods are not owned by a ReplicaSet"));
    };
    if let Some(obstacle) = template.obstacle(&policy.topology_key) {
        return Some(obstacle);
    }

    let covered = covered?;
    let unseen = running_sets.into_iter().find(|set| !covered.matches(set))?;
    Some(Reason::CannotPin.note(format!("ReplicaSet {unseen} is not named after the target")))
}

/// For a metric that is read zone by zone: the zones that may have pods, and those that are `occupied`, in order.
pub fn zones_to_read<'a>(
    policy: &ZonePolicy,
    zones: &'a [Zone],
    occupied: impl IntoIterator<Item = &'a str>,
) -> Vec<&'a str> {
    let allowed = zones.iter().map(|zone| zone.name.as_str()).filter(|name| policy.bounds(name).max > 0);
    let names: BTreeSet<&str> = allowed.chain(occupied).collect();
    names.into_iter().collect()
}
