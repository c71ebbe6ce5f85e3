//! Finds the zones that a workload's pods can run in.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::ZonePolicy;
use crate::placement::{Node, NodeConstraints};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Zone {
    pub name: String,
    pub state: ZoneState,
    /// Its only open nodes are in fallback pools, while another zone has better ones.
    pub fallback: bool,
}

/// Ordered from best to worst: a zone is as good as its best node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ZoneState {
    /// It takes new pods.
    #[default]
    Open,
    /// A pod found no room there, so it takes no new one for a while.
    Full,
    /// It keeps its pods but takes no new one, as when all its nodes are cordoned.
    Shut,
    /// No node is Ready, so its pods count as lost.
    Dead,
    /// The spec allows it no pod.
    Excluded,
}

/// The zones that have a node for these pods, or that an override names before they have one.
pub fn survey<'a>(policy: &ZonePolicy, pods: &NodeConstraints, nodes: impl IntoIterator<Item = &'a Node>) -> Vec<Zone> {
    let mut states: BTreeMap<&str, (ZoneState, bool)> = BTreeMap::new();
    for node in nodes {
        let Some(zone) = node.labels.get(&policy.topology_key).filter(|zone| !zone.is_empty()) else { continue };
        let state = match (node.ready, node.cordoned) {
            (true, false) => ZoneState::Open,
            (true, true) => ZoneState::Shut,
            (false, _) => ZoneState::Dead,
        };
        let state = (state, node.fallback);
        if states.get(zone).is_none_or(|best| state < *best) && pods.admit(node) {
            states.insert(zone, state);
        }
    }
    for zone in policy.overrides.keys().filter(|zone| pods.allow_label(&policy.topology_key, zone)) {
        states.entry(zone).or_insert((ZoneState::Open, false));
    }
    let has_better = states.values().any(|best| *best == (ZoneState::Open, false));
    let zone =
        |(name, (state, fallback)): (&str, _)| Zone { name: name.to_owned(), state, fallback: fallback && has_better };
    states.into_iter().map(zone).collect()
}
