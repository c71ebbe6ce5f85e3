//! Ends the holds that have kept a node for as long as their PodScaler's `maxHold` allows.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};

use super::NodePod;
use crate::after;

/// What a round has learned of one pod's rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HoldReading {
    /// It has no `holdAbove`, or this round could not evict it.
    NotRead,
    Free,
    /// It is above `holdAbove`, or unreadable.
    Busy {
        max_hold: Option<SignedDuration>,
    },
}

/// Since when each pod has kept its node, by UID. Losing this can only lengthen a hold.
#[derive(Clone, Debug, Default)]
pub struct DrainHoldTimers {
    busy_since: HashMap<String, Timestamp>,
}

impl DrainHoldTimers {
    /// Sets `held` on each of the cluster's pods.
    pub fn apply(&mut self, node_pods: &mut [NodePod], reading: impl Fn(&NodePod) -> HoldReading, now: Timestamp) {
        let mut before = std::mem::take(&mut self.busy_since);
        for node_pod in node_pods {
            let earlier = before.remove(&node_pod.uid);
            let (since, held) = match reading(node_pod) {
                HoldReading::NotRead => (earlier, false),
                HoldReading::Free => (None, false),
                HoldReading::Busy { max_hold: None } => (None, true),
                HoldReading::Busy { max_hold: Some(max_hold) } => {
                    let since = earlier.unwrap_or(now);
                    (Some(since), now < after(since, max_hold))
                }
            };
            node_pod.held = held;
            self.busy_since.extend(since.map(|since| (node_pod.uid.clone(), since)));
        }
    }
}
