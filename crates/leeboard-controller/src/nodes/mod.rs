//! Runs the NodeScalers. They share the nodes and one ConfigMap, so one task takes them all through each round.

mod autoscaler;
mod cached_pods;
pub(crate) mod hetzner;
mod inventory;
mod marking;
mod node_pod;
mod placeholders;
mod state;

pub use marking::lift_all;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use jiff::Timestamp;
use leeboard_api::Invalid;
use leeboard_api::node_scaler::{NodeScalerSpec, Pools};
use leeboard_core::nodes::PoolStock;
use leeboard_core::{Mode, Note, Reason};
use parking_lot::Mutex;
use serde_json::value::RawValue;
use tokio::sync::Notify;
use tokio::time::Instant;

use self::state::NodeScalerState;
use crate::events::ObjectHandle;
use crate::watch::{Kind, PartialObject, Uid, WatchSink};
use crate::{Context, Error, Tasks};

/// How long a stopping controller may take to lift its marks.
const STOP_DEADLINE: Duration = Duration::from_secs(10);

/// One version of a NodeScaler's spec and annotations.
struct NodeScalerVersion {
    uid: Uid,
    handle: Arc<ObjectHandle>,
    created: Timestamp,
    generation: Option<i64>,
    annotations: BTreeMap<String, String>,
    pools: Result<Pools, Invalid>,
    /// As it was found, for a move to resume from.
    status: Option<Box<RawValue>>,
}

/// What a provider says of one NodeScaler's pools.
#[derive(Default)]
struct ProviderReport {
    /// One for each pool.
    stocks: Vec<PoolStock>,
    outage: Option<Note>,
    findings: Vec<Note>,
    /// Why this NodeScaler must not act at all, such as a pool that an older one has.
    refusal: Option<Note>,
}

#[derive(Default)]
pub struct NodeScalers {
    entries: Mutex<BTreeMap<Uid, Arc<NodeScalerVersion>>>,
    changed: Notify,
    ranked: Notify,
    budget: hetzner::Budget,
    /// For each NodeScaler, the pods that it has a node on its way for, and until when.
    awaited: Mutex<HashMap<Uid, Vec<(String, Timestamp)>>>,
    /// The nodes whose pods are being evicted.
    draining: Mutex<Vec<String>>,
    /// Held through each round. `None` while this replica does not lead.
    node_loop: tokio::sync::Mutex<Option<NodeLoop>>,
}

impl NodeScalers {
    /// Gives an extra round to the NodeScalers for which a slow ranker has answered.
    pub fn ranker_answered(&self) {
        self.ranked.notify_one();
    }

    pub fn draining(&self) -> Vec<String> {
        self.draining.lock().clone()
    }

    fn announce_drains(&self, states: &[NodeScalerState]) {
        *self.draining.lock() = states.iter().filter_map(NodeScalerState::draining).map(str::to_owned).collect();
    }

    /// The names of a namespace's pods that should wait for a node rather than spill, and until when.
    pub fn awaited_in(&self, namespace: &str) -> Vec<(String, Timestamp)> {
        let own = |(path, until): &(String, Timestamp)| {
            Some((path.strip_prefix(namespace)?.strip_prefix('/')?.to_owned(), *until))
        };
        self.awaited.lock().values().flatten().filter_map(own).collect()
    }
}

impl NodeScalerVersion {
    fn observes(&self) -> bool {
        self.pools.as_ref().is_ok_and(|pools| pools.policy.mode == Mode::Observe)
    }

    /// Whether the NodeScaler still is as this says.
    fn is_current(&self, context: &Context) -> bool {
        context.nodes.entries.lock().get(&self.uid).is_some_and(|now| std::ptr::eq(&**now, self))
    }
}

struct NodeLoop {
    states: HashMap<Uid, NodeScalerState>,
    /// Placeholders may exist, so they are listed.
    has_placeholders: bool,
}

/// What a round is for.
enum RoundKind {
    Round {
        warning: Option<Note>,
        /// It comes between two others, for the NodeScalers whose slow ranker has answered.
        is_extra: bool,
    },
    /// A watch that it needs fails, so it only says that.
    Outage(Note),
    Stop,
}

struct NodeScalerSink(Arc<Context>);

pub fn start(context: &Arc<Context>, tasks: &mut Tasks) {
    context.watches.cluster_wide(Kind::NODE_SCALER, Arc::new(NodeScalerSink(context.clone())), tasks);
    tasks.spawn(run(context.clone()));
}

async fn run(context: Arc<Context>) -> Error {
    // A NodeScaler that has not been listed yet would pass for deleted, and its marks would be lifted.
    context.watches.settled().await;
    *context.nodes.node_loop.lock().await = Some(NodeLoop { states: HashMap::new(), has_placeholders: true });
    let (mut next_round, mut is_extra) = (Instant::now(), false);
    loop {
        let kind = match lost_namespace(&context).await {
            Ok(cause) => RoundKind::Round { warning: cause.map(|cause| Reason::ApiError.note(cause)), is_extra },
            Err(cause) => RoundKind::Outage(Reason::ApiError.note(cause)),
        };
        if let Some(node_loop) = &mut *context.nodes.node_loop.lock().await {
            node_loop.round(&context, &kind).await;
        }
        if !is_extra {
            next_round = Instant::now() + context.settings.interval.unsigned_abs();
        }
        is_extra = tokio::select! {
            biased;
            () = tokio::time::sleep_until(next_round) => false,
            () = context.nodes.changed.notified() => false,
            () = context.nodes.ranked.notified() => true,
        };
    }
}

/// Waits for the caches that a round reads. `Ok` says why one namespace's pods cannot be watched, which stops
/// nothing: those pods order no node, but a drain lists every pod afresh.
async fn lost_namespace(context: &Context) -> Result<Option<String>, String> {
    context.watches.current_somewhere(Kind::NODE_SCALER).await?;
    context.watches.current_somewhere(Kind::NODE).await?;
    context.watches.current_somewhere(Kind::POD).await
}

/// Gives up every move and lifts its marks, since the process that follows may never come.
pub async fn stop(context: &Arc<Context>) {
    let stopping = async {
        if let Some(mut node_loop) = context.nodes.node_loop.lock().await.take() {
            node_loop.round(context, &RoundKind::Stop).await;
        }
    };
    if tokio::time::timeout(STOP_DEADLINE, stopping).await.is_err() {
        tracing::warn!("could not lift every mark from the nodes in time; the next leader will");
    }
}

impl NodeLoop {
    async fn round(&mut self, context: &Arc<Context>, kind: &RoundKind) {
        let mut entries: Vec<Arc<NodeScalerVersion>> = context.nodes.entries.lock().values().cloned().collect();
        entries.sort_by(|a, b| (a.created, &a.handle.name).cmp(&(b.created, &b.handle.name)));
        let policies = entries.iter().filter_map(|entry| Some(&entry.pools.as_ref().ok()?.policy));
        let moving_back = policies.filter(|policy| policy.mode != Mode::Observe && policy.move_back.is_some());
        context.cache.nodes.set_fallbacks(
            moving_back.flat_map(|policy| policy.fallbacks()).map(|pool| pool.selector.clone()).collect(),
        );

        let mut before = std::mem::take(&mut self.states);
        let resume = |entry: &NodeScalerVersion| NodeScalerState::resume(entry.status.as_deref());
        let mut states: Vec<NodeScalerState> =
            entries.iter().map(|entry| before.remove(&entry.uid).unwrap_or_else(|| resume(entry))).collect();
        before.into_keys().for_each(|deleted| context.telemetry.forget(deleted));
        // A drain that resumes may evict in this very round.
        context.nodes.announce_drains(&states);
        let takes: Vec<_> =
            states.iter_mut().zip(&entries).map(|(state, entry)| state.take(context, entry, &entries, kind)).collect();
        join_all(takes).await;
        context.nodes.announce_drains(&states);

        if !matches!(kind, RoundKind::Outage(_)) {
            self.sweep(context, &entries, &states).await;
        }
        self.states = entries.iter().map(|entry| entry.uid).zip(states).collect();
    }

    /// Removes the marks and the placeholders that no NodeScaler has a use for.
    async fn sweep(&mut self, context: &Context, entries: &[Arc<NodeScalerVersion>], states: &[NodeScalerState]) {
        marking::sweep(context, |name| entries.iter().any(|entry| entry.handle.name == name)).await;

        let wanted: Vec<&str> = states.iter().flat_map(NodeScalerState::placeholders).collect();
        let halted = entries.iter().zip(states).filter(|(_, state)| state.is_halted());
        let halted: Vec<&str> = halted.map(|(entry, _)| entry.handle.name.as_str()).collect();
        let some_stay = !wanted.is_empty() || !halted.is_empty();
        if self.has_placeholders || some_stay {
            self.has_placeholders = !placeholders::sweep(context, &wanted, &halted).await || some_stay;
        }
    }
}

impl WatchSink for NodeScalerSink {
    type Spec = Box<RawValue>;
    type Status = Box<RawValue>;

    fn put(&self, mut object: PartialObject<Box<RawValue>, Box<RawValue>>) {
        let (uid, generation) = (Uid::of(&object.metadata), object.metadata.generation);
        let mut annotations = object.metadata.annotations.take().unwrap_or_default();
        annotations.retain(|name, _| name.starts_with("leeboard.dev/"));
        let mut entries = self.0.nodes.entries.lock();
        if entries.get(&uid).is_some_and(|old| old.generation == generation && old.annotations == annotations) {
            return;
        }
        let spec = Invalid::parse::<NodeScalerSpec>("spec", object.spec.as_ref().map_or("{}", |spec| spec.get()));
        let entry = NodeScalerVersion {
            uid,
            handle: Arc::new(ObjectHandle::new("NodeScaler", &object.metadata)),
            created: object.metadata.creation_timestamp.as_ref().map(|time| time.0).unwrap_or_default(),
            generation,
            pools: spec.and_then(|spec| spec.resolve(object.name().to_owned(), &annotations, self.0.settings.interval)),
            annotations,
            status: object.status,
        };
        entries.insert(uid, Arc::new(entry));
        self.0.nodes.changed.notify_one();
    }

    fn remove(&self, uid: Uid) {
        self.0.nodes.entries.lock().remove(&uid);
        self.0.nodes.awaited.lock().remove(&uid);
        self.0.nodes.changed.notify_one();
    }

    fn uids(&self, _: Option<&str>) -> Vec<Uid> {
        self.0.nodes.entries.lock().keys().copied().collect()
    }
}
