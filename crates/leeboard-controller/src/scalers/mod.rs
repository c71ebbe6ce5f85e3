//! Runs one task for each PodScaler.

mod claims;
mod compile;
mod execute;
mod holds;
mod pace;
mod rank_reads;
mod reorder;
mod report;
mod series;
mod stall_detector;
mod target;
mod worker;

pub use holds::HeldPods;
pub use rank_reads::RankReads;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Weak};
use std::time::Duration;

use jiff::Timestamp;
use leeboard_api::Invalid;
use leeboard_api::pod_scaler::{ObjectRef, PodScalerSpec, Scaler};
use leeboard_core::Mode;
use leeboard_core::replicas::Rival;
use parking_lot::Mutex;
use serde_json::value::RawValue;
use tokio::sync::{Notify, broadcast, mpsc, watch};

use self::compile::CompilingVersion;
use self::worker::PodScalerWorker;
use crate::cache::{CachedHpa, ObjectTable};
use crate::events::ObjectHandle;
use crate::limiter::Limiter;
use crate::watch::{Kind, PartialObject, Uid, WatchSink};
use crate::webhook::PinnedWorkload;
use crate::{Context, Error, Tasks};

/// One version of a PodScaler's spec and annotations.
struct PodScalerVersion {
    uid: Uid,
    handle: Arc<ObjectHandle>,
    created: Timestamp,
    generation: Option<i64>,
    annotations: BTreeMap<String, String>,
    /// The target's name, if the spec can be read.
    target: String,
    scaler: Result<Scaler, Invalid>,
    /// The target that younger PodScalers must leave to it. A mistake elsewhere in the object does not give that up.
    claim: Option<ObjectRef>,
    /// Signals that the target's count changed.
    resized: Arc<Notify>,
}

impl PodScalerVersion {
    fn with(&self, scaler: Result<Scaler, Invalid>) -> Self {
        Self {
            uid: self.uid,
            handle: self.handle.clone(),
            created: self.created,
            generation: self.generation,
            annotations: self.annotations.clone(),
            target: self.target.clone(),
            scaler,
            claim: self.claim.clone(),
            resized: self.resized.clone(),
        }
    }

    /// The workload whose pods the webhook should see.
    fn covered(&self) -> Option<PinnedWorkload> {
        let Scaler { target, policy, .. } = self.scaler.as_ref().ok()?;
        let covered = || PinnedWorkload { namespace: self.handle.namespace.clone(), name: target.name.clone() };
        (policy.zones.is_some() && policy.mode == Mode::Active).then(covered)
    }
}

struct PodScalers {
    this: Weak<Self>,
    context: Arc<Context>,
    /// By the name of the target.
    versions: Mutex<ObjectTable<String, PodScalerVersion>>,
    /// Locked before `versions` and `workers`.
    compiling: Mutex<HashMap<Uid, CompilingVersion>>,
    /// Dropping a sender ends its worker.
    workers: Mutex<HashMap<Uid, watch::Sender<Arc<PodScalerVersion>>>>,
    new_worker: mpsc::UnboundedSender<NewWorker>,
    /// For first rounds, which a new leader has all at once. Later ones are spread over the interval.
    starts: Limiter,
    /// For standing costs, which all zoned scalers may have to write after an install.
    costs: Limiter,
}

/// A new PodScaler, with the status that it was found with.
type NewWorker = (watch::Receiver<Arc<PodScalerVersion>>, Option<Box<RawValue>>);

pub fn start(context: &Arc<Context>, tasks: &mut Tasks) {
    let (new_worker, new_workers) = mpsc::unbounded_channel();
    let (versions, workers, starts) = (Mutex::default(), Mutex::default(), Limiter::new(16, Duration::from_millis(50)));
    let costs = Limiter::new(4, Duration::from_secs(5));
    let scalers = Arc::new_cyclic(|this| PodScalers {
        this: this.clone(),
        context: context.clone(),
        compiling: Mutex::default(),
        versions,
        workers,
        new_worker,
        starts,
        costs,
    });
    context.watches.namespaced(Kind::POD_SCALER, scalers.clone(), tasks);
    tasks.spawn(supervise(scalers, new_workers, context.cache.workloads.resized.subscribe()));
}

async fn supervise(
    scalers: Arc<PodScalers>,
    mut new_workers: mpsc::UnboundedReceiver<NewWorker>,
    mut resized: broadcast::Receiver<(String, Arc<str>)>,
) -> Error {
    // No scaler starts before all its rivals are known.
    scalers.context.watches.settled().await;
    tracing::info!("the caches are filled");
    let mut workers = tokio::task::JoinSet::new();
    loop {
        tokio::select! {
            Some((version, status)) = new_workers.recv() => {
                workers.spawn(Box::new(PodScalerWorker::new(scalers.clone(), version, status)).run());
            }
            // A change that is missed here is seen in the next round.
            change = resized.recv() => if let Ok((namespace, name)) = change {
                scalers.versions.lock().under(&namespace, name.to_string()).for_each(|version| version.resized.notify_one());
            },
            Some(ended) = workers.join_next() => if let Err(panic) = ended {
                return Error::during("keep a PodScaler running")(panic);
            },
        }
    }
}

impl PodScalers {
    /// `status` is for a worker that has yet to start.
    fn put_in_effect(&self, version: PodScalerVersion, status: Option<Box<RawValue>>) {
        let version = Arc::new(version);
        self.versions.lock().put(&version.handle.namespace, version.target.clone(), version.uid, version.clone());
        self.context.webhook.cover(version.uid, version.covered());
        let mut workers = self.workers.lock();
        let worker = workers.entry(version.uid).or_insert_with(|| {
            let (sender, receiver) = watch::channel(version.clone());
            // This fails only while the process ends.
            let _ = self.new_worker.send((receiver, status));
            sender
        });
        worker.send_replace(version);
    }

    /// The HPAs of the same target, and the older PodScalers that do more than observe it.
    fn rivals(&self, own: &PodScalerVersion, scaler: &Scaler) -> Vec<Rival> {
        let (namespace, target) = (&own.handle.namespace, &scaler.target);
        let same_target = |hpa: &&Arc<CachedHpa>| hpa.target.is_same_object(target);
        let hpas = self.context.cache.hpas.0.lock();
        let hpas = hpas.under(namespace, target.name.clone()).filter(same_target).map(|hpa| hpa.rival.clone());
        let versions = self.versions.lock();
        let older = versions.under(namespace, target.name.clone()).filter(|other| {
            (other.created, &other.handle.name) < (own.created, &own.handle.name)
                && other.claim.as_ref().is_some_and(|claim| claim.is_same_object(target))
        });
        let older = older.map(|other| Rival { name: format!("PodScaler/{}", other.handle.name), only_bounds: None });
        hpas.chain(older).collect()
    }
}

/// Spec and status stay text until they are needed, so that an object that does not parse stalls no watch.
impl WatchSink for PodScalers {
    type Spec = Box<RawValue>;
    type Status = Box<RawValue>;

    fn put(&self, mut object: PartialObject<Box<RawValue>, Box<RawValue>>) {
        let (uid, generation) = (Uid::of(&object.metadata), object.metadata.generation);
        let mut annotations = object.metadata.annotations.take().unwrap_or_default();
        annotations.retain(|name, _| name.starts_with("leeboard.dev/"));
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

        let name = format!("{}/{}", object.namespace(), object.name());
        let spec = Invalid::parse::<PodScalerSpec>("spec", object.spec.as_ref().map_or("{}", |spec| spec.get()));
        let target = spec.as_ref().map(|spec| spec.scale_target_ref.name.clone()).unwrap_or_default();
        let acting = spec.as_ref().ok().filter(|spec| spec.mode != leeboard_api::Mode::Observe);
        let claim = acting.map(|spec| spec.scale_target_ref.clone());
        let draft = PodScalerVersion {
            uid,
            handle: Arc::new(ObjectHandle::new("PodScaler", &object.metadata)),
            created: object.metadata.creation_timestamp.as_ref().map(|time| time.0).unwrap_or_default(),
            generation,
            annotations: annotations.clone(),
            target,
            scaler: Err(Invalid::new("spec", "is not compiled yet")),
            claim,
            resized: in_effect.as_ref().map(|old| old.resized.clone()).unwrap_or_default(),
        };
        let (cel_length, interval) =
            (spec.as_ref().map_or(0, PodScalerSpec::cel_length), self.context.settings.interval);
        let resolve = move || spec.and_then(|spec| spec.resolve(name, &annotations, interval));
        let Some(this) = self.this.upgrade().filter(|_| cel_length > compile::SHORT) else {
            return self.put_in_effect(PodScalerVersion { scaler: resolve(), ..draft }, object.status);
        };
        let draft = Arc::new(draft);
        if in_effect.is_none() {
            // It has no worker yet, but younger PodScalers must already leave its target to it.
            self.versions.lock().put(&draft.handle.namespace, draft.target.clone(), uid, draft.clone());
        }
        compiling.insert(uid, CompilingVersion::start(this, draft, object.status, cel_length, resolve));
    }

    fn remove(&self, uid: Uid) {
        self.compiling.lock().remove(&uid);
        self.versions.lock().remove(uid);
        self.workers.lock().remove(&uid);
        self.context.webhook.cover(uid, None);
    }

    fn uids(&self, namespace: Option<&str>) -> Vec<Uid> {
        self.versions.lock().uids(namespace)
    }
}
