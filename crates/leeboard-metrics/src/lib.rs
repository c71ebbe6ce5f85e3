//! Reads metric sources. Each has a file of its own, and [`Reader::read`] is the way to all of them.
//!
//! This crate is internal to Leeboard and offers no stable API.

mod adapter;
mod aggregated;
pub mod budget;
mod cloudwatch;
mod endpoint;
mod external;
mod json;
mod object;
pub mod outbound;
mod pod_expression;
mod pod_http;
mod pods;
mod prometheus;
mod quote;
pub mod readers;
mod replies;
mod resource;
mod revisions;
pub mod scan;
pub mod secrets;
mod shared;
mod webhook;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use leeboard_api::pod_scaler::{ObjectRef, PodQuery, Ranker, Source, SourceKind};
use leeboard_core::guard::UrlGuard;
use leeboard_core::labels::{Requirement, Selector};
use leeboard_core::pod::Pod;
use leeboard_core::replicas::{Decision, PodInZone, Reading, Sample};
use leeboard_core::{Note, Reason};

use crate::budget::{Account, Budget};
use crate::outbound::Outbound;
use crate::replies::Replies;
use crate::secrets::Secrets;
use crate::shared::Shared;

const MAX_ZONES: usize = 1000;
const MAX_ZONE_NAME: usize = 253;

/// By the name of a zone or a pod.
pub type Samples = BTreeMap<String, Result<Sample, Note>>;

/// What the operator allows objects to do.
#[derive(Clone, Debug, Default)]
pub struct Permissions {
    pub urls: UrlGuard,
    /// The namespaces that may use the controller's own AWS identity.
    pub aws_identity_namespaces: Vec<String>,
    /// Whether PodHttp may call a pod on the host network, which is to call its node.
    pub host_network_pods: bool,
}

/// The workload that a reading is for.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub namespace: &'a str,
    /// The name of the PodScaler that asks.
    pub scaler: &'a str,
    pub target: &'a ObjectRef,
    pub pods: &'a [PodInZone<'a>],
    /// The pods were found through their owner, not by their labels alone.
    pub owns_pods: bool,
    /// The zones that a placeholder stands for.
    pub zones: &'a [&'a str],
    /// A read that another scaler started within this time may be used.
    pub max_age: Duration,
}

pub struct Reader {
    client: kube::Client,
    pub permissions: Permissions,
    pub outbound: Outbound,
    to_pods: Outbound,
    pub secrets: Secrets,
    pub budget: Arc<Budget>,
    discoveries: adapter::Discoveries,
    revisions: revisions::Revisions,
    /// By path.
    usage: Shared<String, resource::Usage>,
    replies: Replies,
    cloudwatch: cloudwatch::CloudWatch,
}

impl Reader {
    /// A Secret is read again after `secret_max_age`.
    pub fn new(client: kube::Client, permissions: Permissions, secret_max_age: Duration) -> Self {
        Self {
            outbound: Outbound::new(permissions.urls.clone()),
            to_pods: Outbound::new(UrlGuard::default()),
            secrets: Secrets::new(client.clone(), secret_max_age),
            client,
            permissions,
            budget: Arc::default(),
            discoveries: Shared::default(),
            revisions: revisions::Revisions::default(),
            usage: Shared::default(),
            replies: Replies::default(),
            cloudwatch: cloudwatch::CloudWatch::from_environment(),
        }
    }

    /// The scaler's part of the budget.
    pub fn account_of(&self, scope: &Scope<'_>) -> Account {
        self.budget.account(scope.namespace, scope.scaler)
    }

    /// Ends within the source's deadline, plus any wait of a large reply for its turn.
    /// A webhook is asked only with `so_far`, the decision from the other metrics.
    pub async fn read(&self, source: &Source, scope: &Scope<'_>, so_far: Option<&Decision>) -> Reading {
        let max_age = source.interval.unwrap_or_default().unsigned_abs().max(scope.max_age);
        let scope = &Scope { max_age, ..*scope };
        let zonal = source.has_placeholder;
        let reading = match &source.kind {
            SourceKind::Resource(of) => resource::read(self, of, scope).await,
            SourceKind::Http(spec) => scope.each(zonal, |zone| json::read(self, spec, scope, zone)).await,
            SourceKind::Pods(spec) => pods::read(self, spec, scope).await,
            SourceKind::Object(spec) => scope.each(zonal, |zone| object::read(self, spec, scope, zone)).await,
            SourceKind::External(spec) => external::read(self, spec, scope, zonal).await,
            SourceKind::Prometheus(spec) => prometheus::read(self, spec, scope, zonal).await,
            SourceKind::CloudWatch(spec) => cloudwatch::read(self, spec, scope, zonal).await,
            SourceKind::PodHttp(spec) => pod_http::read(self, spec, scope).await,
            SourceKind::Webhook(endpoint) => match so_far {
                Some(so_far) => webhook::count(self, endpoint, scope, so_far, source.interval.is_some()).await,
                None => Ok(Reading::None),
            },
            SourceKind::Computed => Ok(Reading::None),
        };
        reading.map_or_else(Reading::Failed, |reading| reading.times(source.unit))
    }

    /// Reads a rank for each pod, afresh.
    pub async fn rank(&self, ranker: &Ranker, scope: &Scope<'_>) -> Reading {
        let scope = &Scope { max_age: Duration::ZERO, ..*scope };
        let reading = match ranker {
            Ranker::PodHttp(spec) => pod_http::read(self, spec, scope).await,
            Ranker::Prometheus(PodQuery { endpoint, query, pod_label }) => {
                let ranks =
                    prometheus::of_pods(self, endpoint, query, pod_label.as_deref().unwrap_or("pod"), scope).await;
                ranks.map(|ranks| Reading::Pods(ranks.into_iter().map(Result::ok).collect()))
            }
            Ranker::Resource(of) => resource::read(self, of, scope).await,
            Ranker::Expression(expression) => pod_expression::read(self, expression, scope).await,
            Ranker::Webhook(endpoint) => webhook::ranks(self, endpoint, scope).await,
        };
        reading.unwrap_or_else(Reading::Failed)
    }
}

/// A reply may name its own zones, so this bounds what is kept of it. `so_far` is how many others it has named.
fn check_zone(name: &str, so_far: usize) -> Result<(), Note> {
    if so_far < MAX_ZONES && name.len() <= MAX_ZONE_NAME {
        return Ok(());
    }
    let why =
        format!("zoneLabel has over {MAX_ZONES} values, or one of over {MAX_ZONE_NAME} bytes; name the zone's label");
    Err(Reason::BadReply.note(why))
}

impl<'a> Scope<'a> {
    fn pod_names(&self) -> BTreeSet<String> {
        self.pods.iter().map(|placed| placed.pod.name.to_string()).collect()
    }

    /// A live pod's problem fails the reading. As a missing sample, `onNoData: Zero` would read it as idle.
    fn per_pod(&self, mut sample: impl FnMut(&Pod) -> Result<Option<Sample>, Note>) -> Result<Reading, Note> {
        let samples = self.pods.iter().map(|PodInZone { pod, .. }| match sample(pod) {
            Err(note) if pod.is_live() => Err(note.reason.note(format!("pod {}: {}", pod.name, note.message))),
            sample => Ok(sample.unwrap_or_default()),
        });
        samples.collect::<Result<_, _>>().map(Reading::Pods)
    }

    /// Selects all the pods by the labels that they share. It may select strangers too, which are dropped by name.
    fn selector(&self) -> Selector {
        let is_shared =
            |(key, value): &(&str, &str)| self.pods.iter().all(|one| one.pod.labels.get(key) == Some(value));
        let shared = self.pods.iter().take(1).flat_map(|first| first.pod.labels.iter()).filter(is_shared);
        Selector(shared.map(|(key, value)| Requirement::equal(key, value)).collect())
    }

    /// Reads one value for each zone if `zonal`, and else one in all.
    async fn each<F>(&self, zonal: bool, read: impl Fn(Option<&'a str>) -> F) -> Result<Reading, Note>
    where
        F: Future<Output = Result<Sample, Note>>,
    {
        if !zonal {
            return read(None).await.map(Reading::Total);
        }
        let samples = join_all(self.zones.iter().map(|zone| read(Some(zone))).collect::<Vec<_>>()).await;
        Ok(Reading::Zones(self.zones.iter().map(|zone| (*zone).to_owned()).zip(samples).collect()))
    }
}
