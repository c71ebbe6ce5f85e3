//! Follows each kind of object in each namespace, and knows which of those watches can be relied on.

mod health;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use kube::Api;
use kube::core::{ApiResource, GroupVersionKind};
use kube::runtime::watcher::{self, Event};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;

use self::health::{WatchHealth, WatchState};
use crate::error::{Error, INSTALL_CRDS, Tasks};
use crate::kube_api::{Kind, PartialObject, Uid};

/// Small pages keep the first list from setting the peak of memory.
const PAGE: u32 = 100;
/// The API server gives up on a page after this long, so a later reply will not come.
const PAGE_DEADLINE: Duration = Duration::from_mins(1);
const POLL: Duration = Duration::from_millis(25);

/// Keeps what a watch sees.
pub trait WatchSink: Send + Sync + 'static {
    type Spec: Clone + DeserializeOwned + Send + 'static;
    type Status: Clone + DeserializeOwned + Send + 'static;

    fn put(&self, object: PartialObject<Self::Spec, Self::Status>);
    fn remove(&self, uid: Uid);
    /// What it holds in one namespace, or in all.
    fn uids(&self, namespace: Option<&str>) -> Vec<Uid>;
}

/// One kind, in one namespace or in all.
struct KindWatch {
    kind: Kind,
    namespace: Option<String>,
    health: Mutex<WatchHealth>,
}

/// The watches on one cluster. Each fails by itself, so a reader names the kinds and the namespace that it needs.
pub struct Watches {
    client: kube::Client,
    namespaces: Vec<Option<String>>,
    all: Mutex<Vec<Arc<KindWatch>>>,
}

impl Watches {
    /// With no `namespaces`, all are watched.
    pub fn new(client: kube::Client, namespaces: &[String]) -> Self {
        let mut namespaces: Vec<_> = namespaces.iter().cloned().map(Some).collect();
        namespaces.sort();
        namespaces.dedup();
        let namespaces = if namespaces.is_empty() { vec![None] } else { namespaces };
        Self { client, namespaces, all: Mutex::default() }
    }

    pub fn namespaced<S: WatchSink>(&self, kind: Kind, sink: Arc<S>, tasks: &mut Tasks) {
        for namespace in &self.namespaces {
            self.start(kind, namespace.clone(), sink.clone(), tasks);
        }
    }

    pub fn cluster_wide<S: WatchSink>(&self, kind: Kind, sink: Arc<S>, tasks: &mut Tasks) {
        self.start(kind, None, sink, tasks);
    }

    fn start<S: WatchSink>(&self, kind: Kind, namespace: Option<String>, sink: Arc<S>, tasks: &mut Tasks) {
        let watch = Arc::new(KindWatch { kind, namespace, health: Mutex::default() });
        self.all.lock().push(watch.clone());
        tasks.spawn(watch.follow(self.client.clone(), sink));
    }

    /// Waits until each watch has either filled its sink or failed.
    pub async fn settled(&self) {
        while self.states(|_| true).contains(&WatchState::FirstList) {
            tokio::time::sleep(POLL).await;
        }
    }

    /// Waits while one of these kinds is being listed in the namespace. The error says which cannot be watched.
    pub async fn current_in(&self, namespace: &str, kinds: &[Kind]) -> Result<(), String> {
        let is_needed = |watch: &KindWatch| {
            kinds.contains(&watch.kind) && watch.namespace.as_deref().is_none_or(|own| own == namespace)
        };
        loop {
            let states = self.states(is_needed);
            if let Some(cause) = failures(&states).next() {
                return Err(cause);
            }
            if states.iter().all(|state| *state == WatchState::Current) {
                return Ok(());
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// Waits while the kind is being listed anywhere. It is an error if all its watches fail, and `Ok` says why one
    /// does if only some do.
    pub async fn current_somewhere(&self, kind: Kind) -> Result<Option<String>, String> {
        loop {
            let states = self.states(|watch| watch.kind == kind);
            if let Some(cause) = total_failure(&states) {
                return Err(cause);
            }
            if !states.iter().any(|state| matches!(state, WatchState::FirstList | WatchState::Relisting)) {
                return Ok(failures(&states).next());
            }
            tokio::time::sleep(POLL).await;
        }
    }

    /// The namespaces in which the watch of this kind fails, so that what its sink holds of them is out of date.
    pub fn lost_namespaces(&self, kind: Kind) -> Vec<String> {
        let all = self.all.lock();
        let failing = all.iter().filter(|watch| watch.kind == kind && watch.health.lock().is_failing());
        failing.filter_map(|watch| watch.namespace.clone()).collect()
    }

    /// Why each failing watch fails.
    pub fn failures(&self) -> Vec<String> {
        failures(&self.states(|_| true)).collect()
    }

    /// Why this replica is of no use yet, or in any namespace. One namespace or one CRD that is lost is no such cause.
    pub fn outage(&self) -> Option<String> {
        let all = self.all.lock().clone();
        if let Some(watch) = all.iter().find(|watch| watch.state() == WatchState::FirstList) {
            return Some(format!("still listing {}", watch.describe()));
        }
        let failing_built_in = all.iter().filter(|watch| !watch.kind.is_own() && watch.health.lock().is_failing());
        let mut failing_kinds = failing_built_in.map(|watch| watch.kind);
        let of_built_in = failing_kinds.find_map(|kind| total_failure(&self.states(|watch| watch.kind == kind)));
        of_built_in.or_else(|| total_failure(&self.states(|watch| watch.kind.is_own())))
    }

    fn states(&self, is_chosen: impl Fn(&KindWatch) -> bool) -> Vec<WatchState> {
        self.all.lock().iter().filter(|watch| is_chosen(watch)).map(|watch| watch.state()).collect()
    }
}

fn failures(states: &[WatchState]) -> impl Iterator<Item = String> {
    states.iter().filter_map(|state| match state {
        WatchState::Failing(cause) => Some(cause.clone()),
        _ => None,
    })
}

/// The first cause, if all these watches fail.
fn total_failure(states: &[WatchState]) -> Option<String> {
    failures(states).next().filter(|_| failures(states).count() == states.len())
}

impl KindWatch {
    fn state(&self) -> WatchState {
        self.health.lock().state()
    }

    fn describe(&self) -> String {
        match &self.namespace {
            Some(namespace) => format!("{} objects in namespace {namespace}", self.kind.name),
            None => format!("{} objects", self.kind.name),
        }
    }

    async fn follow<S: WatchSink>(self: Arc<Self>, client: kube::Client, sink: Arc<S>) -> Error {
        let Kind { api_version, name, .. } = self.kind;
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, name));
        let api: Api<PartialObject<S::Spec, S::Status>> = match &self.namespace {
            Some(namespace) => Api::namespaced_with(client, namespace, &resource),
            None => Api::all_with(client, &resource),
        };
        let start = || watcher::watcher(api.clone(), watcher::Config::default().page_size(PAGE)).boxed();
        let mut events = start();
        let mut unseen = HashSet::new();
        loop {
            let deadline = if self.health.lock().is_listing() { PAGE_DEADLINE } else { Duration::MAX };
            let Ok(event) = tokio::time::timeout(deadline, events.next()).await else {
                self.fail("the list got no answer", false).await;
                events = start();
                continue;
            };
            let Some(event) = event else { break };
            match event {
                Ok(Event::Apply(object)) => sink.put(object),
                Ok(Event::Delete(object)) => sink.remove(Uid::of(&object.metadata)),
                Ok(Event::Init) => {
                    self.health.lock().list_began();
                    unseen = sink.uids(self.namespace.as_deref()).into_iter().collect();
                }
                Ok(Event::InitApply(object)) => {
                    unseen.remove(&Uid::of(&object.metadata));
                    sink.put(object);
                }
                Ok(Event::InitDone) => {
                    std::mem::take(&mut unseen).into_iter().for_each(|uid| sink.remove(uid));
                    self.health.lock().list_ended();
                }
                Err(error) => match status_code(&error) {
                    // An expired watch is routine, and a new list follows at once.
                    Some(410) if matches!(error, watcher::Error::WatchError(_)) => {}
                    Some(403) => self.fail("the controller lacks the right; check its role bindings", true).await,
                    Some(404) => self.fail(&format!("the cluster does not know that kind; {INSTALL_CRDS}"), true).await,
                    _ => self.fail(&error.to_string(), false).await,
                },
            }
        }
        Error::during(format!("watch {}", self.describe()))("the stream ended")
    }

    /// Records the failure, and waits until the next try is due.
    async fn fail(&self, cause: &str, is_refusal: bool) {
        let cause = format!("cannot watch {}: {cause}", self.describe());
        if self.state() != WatchState::Failing(cause.clone()) {
            tracing::warn!(kind = self.kind.name, error = cause, "a watch failed and will be retried");
        }
        let pause = self.health.lock().failed(cause, is_refusal);
        tokio::time::sleep(pause).await;
    }
}

/// The HTTP status, if the API server answered.
fn status_code(error: &watcher::Error) -> Option<u16> {
    match error {
        watcher::Error::WatchError(status)
        | watcher::Error::InitialListFailed(kube::Error::Api(status))
        | watcher::Error::WatchStartFailed(kube::Error::Api(status))
        | watcher::Error::WatchFailed(kube::Error::Api(status)) => Some(status.code),
        _ => None,
    }
}
