//! Takes PodScalers from their watch, compiles each new version, and hands it to its worker.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use leeboard_api::Invalid;
use leeboard_api::pod_scaler::{PodScalerSpec, Scaler};
use leeboard_core::round::is_costly_to_compile;
use parking_lot::Mutex;
use serde_json::value::RawValue;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;

use super::offer::OfferPublisher;
use super::registry::PodScalerRegistry;
use super::version::PodScalerVersion;
use crate::context::Context;
use crate::handle::ObjectHandle;
use crate::kube_api::{Kind, PartialObject, Uid};
use crate::watch::WatchSink;

/// A new PodScaler, with the status that it was found with.
pub(super) type NewWorker = (watch::Receiver<Arc<PodScalerVersion>>, Option<Box<RawValue>>);

pub(super) struct PodScalerSink {
    this: Weak<Self>,
    context: Arc<Context>,
    registry: Arc<PodScalerRegistry>,
    /// Locked before the registry and `workers`.
    compiling: Mutex<HashMap<Uid, CompilingVersion>>,
    /// Dropping a sender ends its worker.
    workers: Mutex<HashMap<Uid, watch::Sender<Arc<PodScalerVersion>>>>,
    new_worker: mpsc::UnboundedSender<NewWorker>,
}

/// A version of a PodScaler that is not in effect yet. Dropping it gives that version up.
struct CompilingVersion {
    draft: Arc<PodScalerVersion>,
    _task: JoinSet<()>,
}

impl PodScalerSink {
    pub fn new(
        context: Arc<Context>,
        registry: Arc<PodScalerRegistry>,
        new_worker: mpsc::UnboundedSender<NewWorker>,
    ) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            this: this.clone(),
            context,
            registry,
            compiling: Mutex::default(),
            workers: Mutex::default(),
            new_worker,
        })
    }

    /// `status` is for a worker that has yet to start.
    fn put_in_effect(&self, version: PodScalerVersion, status: Option<Box<RawValue>>) {
        let version = Arc::new(version);
        self.registry.put(version.clone());
        self.context.registration.cover(version.uid, version.covered());

        let mut workers = self.workers.lock();
        let worker = workers.entry(version.uid).or_insert_with(|| {
            let (sender, receiver) = watch::channel(version.clone());
            // This fails only while the process ends.
            let _ = self.new_worker.send((receiver, status));
            sender
        });
        worker.send_replace(version);
    }

    /// Compiles long expressions apart from the watch. `draft` lacks only its `scaler`, which `resolve` gives.
    fn compile_in_background(
        self: Arc<Self>,
        draft: Arc<PodScalerVersion>,
        status: Option<Box<RawValue>>,
        cel_length: usize,
        resolve: impl FnOnce() -> Result<Scaler, Invalid> + Send + 'static,
    ) -> CompilingVersion {
        let (mut task, own) = (JoinSet::new(), draft.clone());
        task.spawn(async move {
            let account = self.context.net.budget.account(&own.handle.namespace, &own.handle.name);
            let scaler = account.compile(cel_length, resolve).await;

            // The lock is kept to the end, so that no later version or deletion comes between the check and the change.
            let mut compiling = self.compiling.lock();
            if compiling.get(&own.uid).is_some_and(|latest| Arc::ptr_eq(&latest.draft, &own)) {
                self.put_in_effect(own.with(scaler), status);
                compiling.remove(&own.uid);
            }
        });
        CompilingVersion { draft, _task: task }
    }
}

/// Spec and status stay text until they are needed, so that an object that does not parse stalls no watch.
impl WatchSink for PodScalerSink {
    type Spec = Box<RawValue>;
    type Status = Box<RawValue>;

    fn put(&self, mut object: PartialObject<Box<RawValue>, Box<RawValue>>) {
        let (uid, generation) = (Uid::of(&object.metadata), object.metadata.generation);
        let annotations = object.take_own_annotations();
        let is_same = |other: &PodScalerVersion| other.generation == generation && other.annotations == annotations;

        let mut compiling = self.compiling.lock();
        if compiling.get(&uid).is_some_and(|next| is_same(&next.draft)) {
            return;
        }
        compiling.remove(&uid);
        let in_effect = self.workers.lock().get(&uid).map(|worker| worker.borrow().clone());
        if in_effect.as_deref().is_some_and(is_same) {
            return;
        }

        let spec = object.parse_spec::<PodScalerSpec>();
        let acting = spec.as_ref().ok().filter(|spec| spec.mode != leeboard_api::Mode::Observe);
        let draft = PodScalerVersion {
            uid,
            handle: Arc::new(ObjectHandle::new(&Kind::POD_SCALER, &object.metadata)),
            created: object.created(),
            generation,
            annotations: annotations.clone(),
            target: spec.as_ref().map(|spec| spec.scale_target_ref.name.as_str().into()).unwrap_or_default(),
            scaler: Err(Invalid::new("spec", "is not compiled yet")),
            claim: acting.map(|spec| spec.scale_target_ref.clone()),
            resized: in_effect.as_ref().map(|old| old.resized.clone()).unwrap_or_default(),
        };
        if in_effect.is_none() {
            OfferPublisher::undecided(&self.context, &draft);
        }

        let name = format!("{}/{}", object.namespace(), object.name());
        let (cel_length, interval) =
            (spec.as_ref().map_or(0, PodScalerSpec::cel_length), self.context.settings.interval);
        let resolve = move || spec.and_then(|spec| spec.resolve(name, &annotations, interval));
        let Some(this) = self.this.upgrade().filter(|_| is_costly_to_compile(cel_length)) else {
            return self.put_in_effect(PodScalerVersion { scaler: resolve(), ..draft }, object.status);
        };

        let draft = Arc::new(draft);
        if in_effect.is_none() {
            // It has no worker yet, but younger PodScalers must already leave its target to it.
            self.registry.put(draft.clone());
        }
        compiling.insert(uid, this.compile_in_background(draft, object.status, cel_length, resolve));
    }

    fn remove(&self, uid: Uid) {
        // It may have no worker yet, which would do this.
        if let Some(CompilingVersion { draft, .. }) = self.compiling.lock().remove(&uid) {
            self.context.node_activity.withdraw_offer(&draft.handle.namespace, uid);
        }
        self.registry.versions.lock().remove(uid);
        self.workers.lock().remove(&uid);
        self.context.registration.cover(uid, None);
    }

    fn uids(&self, namespace: Option<&str>) -> Vec<Uid> {
        self.registry.versions.lock().uids(namespace)
    }
}
