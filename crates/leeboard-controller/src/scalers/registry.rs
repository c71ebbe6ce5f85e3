//! What the workers of all PodScalers share.

use std::sync::Arc;
use std::time::Duration;

use compact_str::CompactString;
use leeboard_api::pod_scaler::ObjectRef;
use leeboard_core::replicas::RivalAutoscaler;
use parking_lot::Mutex;

use super::version::PodScalerVersion;
use crate::cache::{ClusterCache, ObjectTable};
use crate::limiter::Limiter;

pub(super) struct PodScalerRegistry {
    /// By the name of the target.
    pub versions: Mutex<ObjectTable<CompactString, PodScalerVersion>>,
    /// For first rounds, which a new leader has all at once. Later ones are spread over the interval.
    pub starts: Limiter,
    /// For standing costs, which all zoned scalers may have to write after an install.
    pub costs: Limiter,
    /// For HeadroomStates, whose writes fall due together after a start.
    pub headroom_states: Limiter,
}

impl Default for PodScalerRegistry {
    fn default() -> Self {
        Self {
            versions: Mutex::default(),
            starts: Limiter::new(16, Duration::from_millis(50)),
            costs: Limiter::new(4, Duration::from_secs(5)),
            headroom_states: Limiter::new(2, Duration::from_secs(1)),
        }
    }
}

impl PodScalerRegistry {
    pub fn put(&self, version: Arc<PodScalerVersion>) {
        self.versions.lock().put(&version.handle.namespace, version.target.clone(), version.uid, version.clone());
    }

    /// Tells the workers of a workload that its count has changed.
    pub fn notify_resized(&self, namespace: &str, workload: &str) {
        for version in self.versions.lock().under(namespace, workload.into()) {
            version.resized.notify_one();
        }
    }

    /// The HPAs of the same target, and the older PodScalers that do more than observe it.
    /// An observer gives way to the younger ones too.
    pub fn rivals(&self, cache: &ClusterCache, own: &PodScalerVersion, target: &ObjectRef) -> Vec<RivalAutoscaler> {
        let namespace = &own.handle.namespace;
        let mut rivals = Vec::new();
        for hpa in cache.hpas.0.lock().under(namespace, target.name.as_str().into()) {
            if hpa.target.is_same_object(target) {
                rivals.push(hpa.rival.clone());
            }
        }
        for other in self.versions.lock().under(namespace, target.name.as_str().into()) {
            let is_older = (other.created, &other.handle.name) < (own.created, &own.handle.name);
            if (is_older || own.observes()) && other.claim.as_ref().is_some_and(|claim| claim.is_same_object(target)) {
                rivals.push(RivalAutoscaler { name: format!("PodScaler/{}", other.handle.name), only_bounds: None });
            }
        }
        rivals
    }
}
