//! Where the new pods of each zoned workload should go.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::{Duration, Instant};

use leeboard_core::zones::PinningRules;
use parking_lot::Mutex;

use crate::kube_api::Uid;

/// A ReplicaSet replaces an evicted pod at once.
const DESTINATION_LASTS: Duration = Duration::from_secs(30);

pub struct PinningPlan {
    pub rules: PinningRules,
    /// Counts the pods that were given no zone.
    pub unpinned: Arc<AtomicU64>,
}

#[derive(Default)]
pub struct PinningPlans {
    /// By the UID of the workload.
    plans: Mutex<HashMap<Uid, Arc<PinningPlan>>>,
    /// By the UID of a ReplicaSet: the node on which room was made for its next pod, and when.
    destinations: Mutex<HashMap<Uid, (Arc<str>, Instant)>>,
}

impl PinningPlans {
    pub fn set(&self, workload: Uid, plan: Arc<PinningPlan>) {
        self.plans.lock().insert(workload, plan);
    }

    /// Takes a plan back, unless another has replaced it.
    pub fn withdraw(&self, workload: Uid, plan: &Arc<PinningPlan>) {
        let mut plans = self.plans.lock();
        if plans.get(&workload).is_some_and(|current| Arc::ptr_eq(current, plan)) {
            plans.remove(&workload);
        }
    }

    /// The plan for a ReplicaSet's pods. A PodScaler may target the ReplicaSet itself, or its owner.
    pub fn find(&self, set: Uid, owner: Uid) -> Option<Arc<PinningPlan>> {
        let plans = self.plans.lock();
        plans.get(&set).or(plans.get(&owner)).cloned()
    }

    /// Pins a ReplicaSet's next pod to the zone of the node on which a drain has made room for it.
    pub fn set_destination(&self, set: Uid, node: Arc<str>) {
        let mut destinations = self.destinations.lock();
        destinations.retain(|_, (_, at)| at.elapsed() < DESTINATION_LASTS);
        destinations.insert(set, (node, Instant::now()));
    }

    pub fn take_destination(&self, set: Uid) -> Option<Arc<str>> {
        let (node, at) = self.destinations.lock().remove(&set)?;
        (at.elapsed() < DESTINATION_LASTS).then_some(node)
    }
}
