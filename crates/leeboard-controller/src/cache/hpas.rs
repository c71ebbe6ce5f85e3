//! HorizontalPodAutoscalers, by the name of their target.

use std::sync::Arc;

use leeboard_api::pod_scaler::ObjectRef;
use leeboard_core::replicas::RivalAutoscaler;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;

use super::table::ObjectTable;
use crate::kube_api::{IgnoredField, PartialObject, Uid};
use crate::watch::WatchSink;

#[derive(Default)]
pub struct HpaCache(pub Mutex<ObjectTable<String, CachedHpa>>);

pub struct CachedHpa {
    pub target: ObjectRef,
    pub rival: RivalAutoscaler,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HpaSpec {
    scale_target_ref: ObjectRef,
    min_replicas: u32,
    max_replicas: u32,
    behavior: Value,
}

impl WatchSink for HpaCache {
    type Spec = HpaSpec;
    type Status = IgnoredField;

    fn put(&self, mut object: PartialObject<HpaSpec, IgnoredField>) {
        let spec = object.spec.take().unwrap_or_default();
        let disabled = ["scaleUp", "scaleDown"].iter().all(|way| spec.behavior[way]["selectPolicy"] == "Disabled");
        let rival = RivalAutoscaler {
            name: format!("HorizontalPodAutoscaler/{}", object.name()),
            only_bounds: disabled.then_some((spec.min_replicas, spec.max_replicas)),
        };
        let hpa = CachedHpa { target: spec.scale_target_ref, rival };
        self.0.lock().put(object.namespace(), hpa.target.name.clone(), Uid::of(&object.metadata), Arc::new(hpa));
    }

    fn remove(&self, uid: Uid) {
        self.0.lock().remove(uid);
    }

    fn uids(&self, namespace: Option<&str>) -> Vec<Uid> {
        self.0.lock().uids(namespace)
    }
}
