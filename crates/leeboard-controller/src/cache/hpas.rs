//! HorizontalPodAutoscalers, by the name of their target.

use std::sync::Arc;

use compact_str::CompactString;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use leeboard_api::marks;
use leeboard_api::pod_scaler::ObjectRef;
use leeboard_core::replicas::{BridgeHpa, RivalAutoscaler};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;

use super::table::ObjectTable;
use crate::kube_api::{IgnoredField, Kind, PartialObject, Uid};
use crate::watch::WatchSink;

#[derive(Default)]
pub struct HpaCache(pub Mutex<ObjectTable<CompactString, CachedHpa>>);

pub struct CachedHpa {
    pub target: ObjectRef,
    pub rival: RivalAutoscaler,
    keda: Option<Box<KedaHpa>>,
}

struct KedaHpa {
    scaled_object: String,
    shown: BridgeHpa,
}

impl HpaCache {
    pub fn of_scaled_object(&self, namespace: &str, target: &ObjectRef, name: &str) -> Option<BridgeHpa> {
        let hpas = self.0.lock();
        let of_target =
            hpas.under(namespace, target.name.as_str().into()).filter(|hpa| hpa.target.is_same_object(target));
        of_target.filter_map(|hpa| hpa.keda.as_deref()).find(|keda| keda.scaled_object == name).map(|keda| keda.shown)
    }
}

/// Whether a ScaledObject, or its HPA, has an annotation that stops KEDA.
pub fn has_full_pause(metadata: &ObjectMeta) -> bool {
    metadata.annotations.as_ref().is_some_and(|annotations| {
        annotations.contains_key(marks::KEDA_PAUSED_REPLICAS)
            || annotations.get(marks::KEDA_PAUSED).is_some_and(|value| marks::is_on_for_keda(value))
    })
}

/// The ScaledObject that an HPA belongs to: by its owner, by KEDA's label, or by KEDA's default name.
fn scaled_object_of(hpa: &ObjectMeta) -> Option<&str> {
    let owner = hpa.owner_references.iter().flatten().find(|owner| owner.kind == Kind::SCALED_OBJECT.name);
    let label = hpa.labels.as_ref().and_then(|labels| labels.get(marks::SCALED_OBJECT));
    let stated = owner.map(|owner| &owner.name).or(label).map(String::as_str);
    stated.or_else(|| hpa.name.as_deref()?.strip_prefix("keda-hpa-"))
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
        let keda = scaled_object_of(&object.metadata).map(|name| KedaHpa {
            scaled_object: name.to_owned(),
            shown: BridgeHpa {
                is_paused: has_full_pause(&object.metadata),
                is_disabled: disabled,
                max_replicas: spec.max_replicas,
            },
        });
        let hpa = CachedHpa { target: spec.scale_target_ref, rival, keda: keda.map(Box::new) };
        self.0.lock().put(
            object.namespace(),
            hpa.target.name.as_str().into(),
            Uid::of(&object.metadata),
            Arc::new(hpa),
        );
    }

    fn remove(&self, uid: Uid) {
        self.0.lock().remove(uid);
    }

    fn uids(&self, namespace: Option<&str>) -> Vec<Uid> {
        self.0.lock().uids(namespace)
    }
}
