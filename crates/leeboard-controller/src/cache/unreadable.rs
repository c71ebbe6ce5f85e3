//! The pods and workloads whose spec or status could not be read, so that their own scalers alone can stop.

use std::sync::Arc;

use leeboard_core::{Note, Reason};
use parking_lot::Mutex;

use super::table::ObjectTable;
use crate::kube_api::{PartialObject, Uid};

/// By the UID of the workload that the object is, or whose pod it is.
#[derive(Default)]
pub struct UnreadableObjects(Mutex<ObjectTable<Uid, Note>>);

impl UnreadableObjects {
    pub(super) fn update<Spec, Status>(&self, kind: &str, object: &PartialObject<Spec, Status>, workload: Uid) {
        let uid = Uid::of(&object.metadata);
        let Some(invalid) = &object.unreadable else { return self.remove(uid) };
        let note = Reason::UnreadableObject.note(format!("cannot read {kind} {}: {invalid}", object.name()));
        self.0.lock().put(object.namespace(), workload, uid, Arc::new(note));
    }

    pub(super) fn remove(&self, uid: Uid) {
        self.0.lock().remove(uid);
    }

    /// Fails if one of these workloads, or one of their pods, could not be read.
    pub fn check(&self, namespace: &str, workloads: impl IntoIterator<Item = Uid>) -> Result<(), Note> {
        let table = self.0.lock();
        let first = workloads.into_iter().find_map(|workload| table.under(namespace, workload).next());
        first.map_or(Ok(()), |note| Err(Note::clone(note)))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::cache::{ClusterCache, WorkloadKind};
    use crate::kube_api::Uid;
    use crate::watch::WatchSink;

    fn object<T: serde::de::DeserializeOwned>(uid: &str, owner: &str, spec: serde_json::Value) -> T {
        let owners =
            json!([{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": owner, "uid": owner, "controller": true}]);
        let metadata = json!({"namespace": "shop", "name": uid, "uid": uid, "ownerReferences": owners});
        serde_json::from_str(&json!({"metadata": metadata, "spec": spec}).to_string()).unwrap()
    }

    #[test]
    fn an_unreadable_pod_or_workload_stops_its_own_workload_until_it_is_mended_or_gone() {
        let cache = ClusterCache::default();
        let problem = |workload| cache.unreadable.check("shop", [Uid::parse(workload)]).err().map(|note| note.message);
        let sets = cache.workloads.sink(WorkloadKind::ReplicaSet, cache.unreadable.clone());
        cache.pods.put(object("web-1", "web", json!({"hostNetwork": "maybe"})));
        cache.pods.put(object("api-1", "api", json!({})));
        sets.put(object("jobs", "", json!({"replicas": -1})));
        assert!(problem("web").unwrap().starts_with("cannot read Pod web-1: spec.hostNetwork"));
        assert!(problem("jobs").unwrap().starts_with("cannot read ReplicaSet jobs: spec.replicas"));
        assert_eq!(problem("api"), None);

        cache.pods.remove(Uid::parse("web-1"));
        sets.put(object("jobs", "", json!({"replicas": 1})));
        assert_eq!((problem("web"), problem("jobs")), (None, None));
    }
}
