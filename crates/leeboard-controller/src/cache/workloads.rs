//! Deployments, ReplicaSets and StatefulSets.

use std::sync::Arc;

use jiff::Timestamp;
use leeboard_api::pod_scaler::ObjectRef;
use leeboard_core::zones::PodScheduling;
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::sync::broadcast;

use super::table::{Interner, ObjectTable};
use super::template::PodPlacementSpec;
use super::unreadable::UnreadableObjects;
use crate::kube_api::{IgnoredField, Kind, PartialObject, Uid};
use crate::watch::WatchSink;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkloadKind {
    Deployment,
    ReplicaSet,
    StatefulSet,
}

impl WorkloadKind {
    pub const ALL: [Self; 3] = [Self::Deployment, Self::ReplicaSet, Self::StatefulSet];

    pub fn of(target: &ObjectRef) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == target.kind && target.group() == "apps")
    }

    pub fn name(self) -> &'static str {
        self.api_kind().name
    }

    pub fn api_kind(self) -> Kind {
        match self {
            Self::Deployment => Kind::DEPLOYMENT,
            Self::ReplicaSet => Kind::REPLICA_SET,
            Self::StatefulSet => Kind::STATEFUL_SET,
        }
    }
}

pub struct Workload {
    pub uid: Uid,
    pub name: Arc<str>,
    /// The UID of its controller.
    pub owner: Uid,
    pub created: Timestamp,
    pub replicas: u32,
    /// A StatefulSet's lowest ordinal.
    pub first_ordinal: u32,
    pub template: Arc<PodScheduling>,
}

pub struct WorkloadCache {
    /// One for each kind, by name.
    named: [Mutex<ObjectTable<Arc<str>, Workload>>; 3],
    /// ReplicaSets, by owner.
    pub sets: Mutex<ObjectTable<Uid, Workload>>,
    /// The namespace and name of each workload whose count changes.
    pub resized: broadcast::Sender<(String, Arc<str>)>,
    templates: Interner<PodScheduling>,
}

impl Default for WorkloadCache {
    fn default() -> Self {
        let resized = broadcast::Sender::new(256);
        Self { named: Default::default(), sets: Mutex::default(), resized, templates: Interner::default() }
    }
}

impl WorkloadCache {
    pub fn find(&self, kind: WorkloadKind, namespace: &str, name: &str) -> Option<Arc<Workload>> {
        self.named[kind as usize].lock().under(namespace, name.into()).max_by_key(|found| found.created).cloned()
    }

    pub(super) fn sink(self: &Arc<Self>, kind: WorkloadKind, unreadable: Arc<UnreadableObjects>) -> WorkloadSink {
        WorkloadSink { all: self.clone(), kind, unreadable }
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct WorkloadSpec {
    replicas: u32,
    template: PodTemplate,
    ordinals: StatefulSetOrdinals,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct StatefulSetOrdinals {
    start: u32,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct PodTemplate {
    spec: PodPlacementSpec,
}

pub(super) struct WorkloadSink {
    all: Arc<WorkloadCache>,
    kind: WorkloadKind,
    unreadable: Arc<UnreadableObjects>,
}

impl WatchSink for WorkloadSink {
    type Spec = WorkloadSpec;
    type Status = IgnoredField;

    fn put(&self, mut object: PartialObject<WorkloadSpec, IgnoredField>) {
        let Self { all, kind, unreadable } = self;
        unreadable.update(kind.name(), &object, Uid::of(&object.metadata));
        let spec = object.spec.take().unwrap_or_default();
        let (namespace, meta) = (object.namespace(), &object.metadata);
        let new = Arc::new(Workload {
            uid: Uid::of(meta),
            name: object.name().into(),
            owner: Uid::of_controller(meta),
            created: object.created(),
            replicas: spec.replicas,
            first_ordinal: spec.ordinals.start,
            template: all.templates.share(PodScheduling::from(spec.template.spec)),
        });

        if *kind == WorkloadKind::ReplicaSet {
            all.sets.lock().put(namespace, new.owner, new.uid, new.clone());
        }
        let old = all.named[*kind as usize].lock().put(namespace, new.name.clone(), new.uid, new.clone());
        if old.is_some_and(|old| old.replicas != new.replicas) {
            // Nobody listens on a replica that does not lead.
            let _ = all.resized.send((namespace.to_owned(), new.name.clone()));
        }
    }

    fn remove(&self, uid: Uid) {
        self.all.named[self.kind as usize].lock().remove(uid);
        self.all.sets.lock().remove(uid);
        self.unreadable.remove(uid);
    }

    fn uids(&self, namespace: Option<&str>) -> Vec<Uid> {
        self.all.named[self.kind as usize].lock().uids(namespace)
    }
}
