//! Follows one kind of object, decoding only the fields in use.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference, Time};
use kube::core::{ApiResource, DynamicResourceScope, GroupVersionKind};
use kube::runtime::watcher::{self, Event};
use kube::{Api, Resource};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use tokio::time::Instant;

use crate::{Error, Tasks};

/// Small pages keep the first list from setting the peak of memory.
const PAGE: u32 = 100;
/// The API server gives up on a page after this long, so a later reply will not come.
const PAGE_DEADLINE: Duration = Duration::from_mins(1);
const RETRY: Duration = Duration::from_secs(1);

/// An object's UID. Zero stands for none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Uid(u128);

impl Uid {
    pub const MAX: Self = Self(u128::MAX);

    pub fn parse(text: &str) -> Self {
        Self(text.chars().filter_map(|digit| digit.to_digit(16)).fold(0, |all, digit| all << 4 | u128::from(digit)))
    }

    pub fn of(meta: &ObjectMeta) -> Self {
        Self::parse(meta.uid.as_deref().unwrap_or_default())
    }

    pub fn of_controller(meta: &ObjectMeta) -> Self {
        let controller = meta.owner_references.iter().flatten().find(|owner| owner.controller == Some(true));
        controller.map(|owner| Self::parse(&owner.uid)).unwrap_or_default()
    }
}

/// Any object, as far as `Spec` and `Status` describe it.
#[derive(Clone, Deserialize)]
pub struct Object<Spec, Status> {
    #[serde(deserialize_with = "without_managed_fields")]
    pub metadata: ObjectMeta,
    pub spec: Option<Spec>,
    pub status: Option<Status>,
}

/// A part of an object that nothing reads.
pub type Unread = serde::de::IgnoredAny;

/// The API server accepts times beyond the last that a `Timestamp` holds, and one such object would fail its whole list.
pub fn any_time<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Timestamp>, D::Error> {
    Ok(Option::<String>::deserialize(deserializer)?.map(|text| text.parse().unwrap_or(Timestamp::MAX)))
}

fn without_managed_fields<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ObjectMeta, D::Error> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Slim {
        name: Option<String>,
        namespace: Option<String>,
        uid: Option<String>,
        resource_version: Option<String>,
        generation: Option<i64>,
        #[serde(default, deserialize_with = "any_time")]
        creation_timestamp: Option<Timestamp>,
        #[serde(default, deserialize_with = "any_time")]
        deletion_timestamp: Option<Timestamp>,
        labels: Option<BTreeMap<String, String>>,
        annotations: Option<BTreeMap<String, String>>,
        owner_references: Option<Vec<OwnerReference>>,
    }
    let slim = Slim::deserialize(deserializer)?;
    Ok(ObjectMeta {
        name: slim.name,
        namespace: slim.namespace,
        uid: slim.uid,
        resource_version: slim.resource_version,
        generation: slim.generation,
        creation_timestamp: slim.creation_timestamp.map(Time),
        deletion_timestamp: slim.deletion_timestamp.map(Time),
        labels: slim.labels,
        annotations: slim.annotations,
        owner_references: slim.owner_references,
        ..ObjectMeta::default()
    })
}

impl<Spec, Status> Object<Spec, Status> {
    pub fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    pub fn namespace(&self) -> &str {
        self.metadata.namespace.as_deref().unwrap_or_default()
    }

    pub fn annotation(&self, name: &str) -> Option<&str> {
        self.metadata.annotations.as_ref()?.get(name).map(String::as_str)
    }
}

impl<Spec, Status> fmt::Debug for Object<Spec, Status> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace(), self.name())
    }
}

impl<Spec, Status> Resource for Object<Spec, Status> {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(kind: &ApiResource) -> Cow<'_, str> {
        (&kind.kind).into()
    }
    fn group(kind: &ApiResource) -> Cow<'_, str> {
        (&kind.group).into()
    }
    fn version(kind: &ApiResource) -> Cow<'_, str> {
        (&kind.version).into()
    }
    fn plural(kind: &ApiResource) -> Cow<'_, str> {
        (&kind.plural).into()
    }
    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }
    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

/// Keeps what a watch sees.
pub trait Sink: Send + Sync + 'static {
    type Spec: Clone + DeserializeOwned + Send + 'static;
    type Status: Clone + DeserializeOwned + Send + 'static;

    fn put(&self, object: Object<Self::Spec, Self::Status>);
    fn remove(&self, uid: Uid);
    /// What it holds in one namespace, or in all.
    fn uids(&self, namespace: Option<&str>) -> Vec<Uid>;
}

/// A kind, by group, version and name.
pub type Kind = (&'static str, &'static str, &'static str);

#[derive(Default)]
struct Health {
    listed: bool,
    /// It lists again after its watch expired, which is routine.
    relisting: bool,
    error: Option<(Instant, String)>,
}

/// The watches on one cluster.
pub struct Watches {
    client: kube::Client,
    namespaces: Vec<Option<String>>,
    health: Mutex<Vec<(Kind, Arc<Mutex<Health>>)>>,
}

impl Watches {
    /// With no `namespaces`, all are watched.
    pub fn new(client: kube::Client, namespaces: &[String]) -> Self {
        let mut namespaces: Vec<_> = namespaces.iter().cloned().map(Some).collect();
        namespaces.sort();
        namespaces.dedup();
        let namespaces = if namespaces.is_empty() { vec![None] } else { namespaces };
        Self { client, namespaces, health: Mutex::default() }
    }

    pub fn namespaced<S: Sink>(&self, kind: Kind, sink: Arc<S>, tasks: &mut Tasks) {
        for namespace in &self.namespaces {
            tasks.spawn(self.follow(kind, namespace.clone(), sink.clone()));
        }
    }

    pub fn cluster_wide<S: Sink>(&self, kind: Kind, sink: Arc<S>, tasks: &mut Tasks) {
        tasks.spawn(self.follow(kind, None, sink));
    }

    /// Waits while a sink is being refreshed. The error is the [`Self::lag`].
    pub async fn current(&self) -> Result<(), String> {
        loop {
            self.lag().map_or(Ok(()), Err)?;
            if !self.health.lock().iter().any(|(_, health)| health.lock().relisting) {
                return Ok(());
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    /// Why the sinks do not show the cluster as it is, if they do not.
    pub fn lag(&self) -> Option<String> {
        self.health.lock().iter().find_map(|((.., kind), health)| match &*health.lock() {
            // A watch that resumes says nothing, but one that still fails does so again after each retry.
            Health { error: Some((at, error)), .. } if at.elapsed() < 3 * RETRY => {
                Some(format!("cannot watch {kind} objects: {error}"))
            }
            Health { listed: false, .. } => Some(format!("still listing {kind} objects")),
            _ => None,
        })
    }

    /// Waits until the sinks show the cluster as it is.
    pub async fn caught_up(&self) {
        while self.lag().is_some() {
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
    }

    fn follow<S: Sink>(
        &self,
        kind: Kind,
        namespace: Option<String>,
        sink: Arc<S>,
    ) -> impl Future<Output = Error> + use<S> {
        let health = Arc::<Mutex<Health>>::default();
        self.health.lock().push((kind, health.clone()));
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(kind.0, kind.1, kind.2));
        let api: Api<Object<S::Spec, S::Status>> = match &namespace {
            Some(namespace) => Api::namespaced_with(self.client.clone(), namespace, &resource),
            None => Api::all_with(self.client.clone(), &resource),
        };
        async move {
            let start = || watcher::watcher(api.clone(), watcher::Config::default().page_size(PAGE)).boxed();
            let mut events = start();
            let mut unseen = HashSet::new();
            loop {
                let deadline = if health.lock().relisting { PAGE_DEADLINE } else { Duration::MAX };
                let Ok(event) = tokio::time::timeout(deadline, events.next()).await else {
                    tracing::warn!(kind = kind.2, "a list got no answer and will be retried");
                    health.lock().listed = false;
                    events = start();
                    continue;
                };
                let Some(event) = event else { break };
                match event {
                    Ok(Event::Apply(object)) => sink.put(object),
                    Ok(Event::Delete(object)) => sink.remove(Uid::of(&object.metadata)),
                    Ok(Event::Init) => {
                        health.lock().relisting = true;
                        unseen = sink.uids(namespace.as_deref()).into_iter().collect();
                    }
                    Ok(Event::InitApply(object)) => {
                        unseen.remove(&Uid::of(&object.metadata));
                        sink.put(object);
                    }
                    Ok(Event::InitDone) => {
                        std::mem::take(&mut unseen).into_iter().for_each(|uid| sink.remove(uid));
                        *health.lock() = Health { listed: true, relisting: false, error: None };
                    }
                    // An expired watch is routine, and a new list follows at once.
                    Err(watcher::Error::WatchError(status)) if status.code == 410 => {}
                    Err(error) => {
                        let error = error.to_string();
                        let before = health.lock().error.replace((Instant::now(), error.clone()));
                        if before.is_none_or(|(at, _)| at.elapsed() > 3 * RETRY) {
                            tracing::warn!(kind = kind.2, error, "a watch failed and will be retried");
                        }
                        tokio::time::sleep(RETRY).await;
                    }
                }
            }
            Error::during(format!("watch {} objects", kind.2))("the stream ended")
        }
    }
}
