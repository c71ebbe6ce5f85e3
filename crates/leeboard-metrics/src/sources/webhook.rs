//! The user's own services: one that works out a count, and one that ranks pods.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use async_trait::async_trait;
use http::Method;
use leeboard_core::replicas::{MetricRecord, MetricTarget, PodInZone, Reading, ReplicaDecision, Sample};
use leeboard_core::{Note, Quantity, Reason};
use leeboard_fields::{Endpoint, Invalid};
use leeboard_net::http::{Call, Reply, is_not};
use leeboard_net::scan;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::placeholder;
use crate::reader::ReadContext;
use crate::replies::{Question, Request};
use crate::scope::Scope;
use crate::source::{Description, Ranker, RankerFields, Source};

const VERSION: &str = "leeboard.dev/v1alpha1";
/// A request for this many pods is written in under a millisecond.
const FEW_PODS: usize = 100;

/// A service that is sent the readings and answers a count.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct WebhookSpec(pub Endpoint);

#[async_trait]
impl Source for WebhookSpec {
    fn describe(&self, has_placeholder: bool) -> Result<Description, Invalid> {
        placeholder::refuse(has_placeholder)?;
        self.0.check()?;
        Ok(Description { needs_other_metrics: true, ..Description::with_target("webhook", MetricTarget::Count) })
    }

    async fn read(&self, context: &ReadContext<'_>) -> Result<Reading, Note> {
        let (scope, Some(so_far)) = (&context.scope, context.so_far) else { return Ok(Reading::None) };
        let call = post(context, &self.0, || count_request(scope, so_far)).await?;
        let zones = scope.zones.iter().copied().chain(so_far.zones.iter().map(|zone| zone.name.as_str()));
        let count = Count { zones: zones.map(str::to_owned).collect() };
        if !context.has_interval {
            return context.ask(call, count).await;
        }

        // The request changes with every reading, so only a scaler's own last answer can stand in for a new one.
        let (namespace, name) = (scope.namespace.to_owned(), scope.scaler.to_owned());
        let own = Request::OfScaler { namespace, name, call: Call { body: Vec::new(), ..call.clone() }.into() };
        context.ask_through(&context.reader.net.http, own, call, count).await
    }
}

/// A service that is sent the pods and answers their costs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct WebhookRank(pub Endpoint);

impl RankerFields for WebhookRank {
    fn resolve(self: Arc<Self>) -> Result<Arc<dyn Ranker>, Invalid> {
        self.0.check()?;
        Ok(self)
    }
}

#[async_trait]
impl Ranker for WebhookRank {
    async fn rank(&self, context: &ReadContext<'_>) -> Result<Reading, Note> {
        let scope = &context.scope;
        let call = post(context, &self.0, || request("RankRequest", scope)).await?;
        let costs = context.ask(call, Costs { pods: scope.pod_names() }).await?;
        Ok(Reading::Pods(scope.pods.iter().map(|placed| costs.get(&*placed.pod.name).copied()).collect()))
    }
}

/// A count in all, or for some of these zones.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Count {
    pub zones: BTreeSet<String>,
}

impl Question for Count {
    type Answer = Reading;

    fn answer(&self, reply: &Reply) -> Result<Reading, Note> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Answer<'a> {
            #[serde(borrow)]
            target_replicas: Option<&'a RawValue>,
            zones: Option<&'a RawValue>,
        }
        const EXPECTED: &str = r#"{"targetReplicas": N} or {"zones": {"ZONE": N}}"#;
        let bad = |problem: &str| Reason::BadReply.note(format!("the webhook {problem}"));
        let sample = |number: &RawValue| {
            let number = scan::value(number).ok_or_else(|| is_not(EXPECTED))?;
            let count = Quantity::nearest(number).and_then(Quantity::whole_count);
            let count = count.ok_or_else(|| bad("answered a count that is negative or over 2147483647"))?;
            Ok::<_, Note>(Sample::instant(Quantity::whole(count.into()), reply.at))
        };
        let zones = match reply.object(EXPECTED)? {
            Answer { target_replicas: Some(count), zones: None } => return sample(count).map(Reading::Total),
            Answer { target_replicas: None, zones: Some(zones) } => zones,
            _ => return Err(bad("must answer either targetReplicas or zones")),
        };
        let mut counts = BTreeMap::new();
        scan::each_field(Some(zones), |zone, count| {
            if !self.zones.contains(&*zone) {
                return Err(bad("answered for an unknown zone; it may name only the zones of the request"));
            }
            counts.insert(zone.into_owned(), Ok(sample(count)?));
            Ok(())
        })?;
        if counts.is_empty() {
            return Err(bad("answered for no zone; without zones, answer targetReplicas"));
        }
        Ok(Reading::Zones(counts))
    }
}

/// The cost of each of these pods that has one.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Costs {
    pub pods: BTreeSet<String>,
}

impl Question for Costs {
    type Answer = BTreeMap<String, Sample>;

    fn answer(&self, reply: &Reply) -> Result<Self::Answer, Note> {
        #[derive(Deserialize)]
        struct Answer<'a> {
            #[serde(borrow)]
            costs: &'a RawValue,
        }
        const EXPECTED: &str = r#"{"costs": {"POD": N}}"#;
        let (Answer { costs }, mut own) = (reply.object(EXPECTED)?, BTreeMap::new());
        scan::each_field(Some(costs), |pod, cost| {
            if self.pods.contains(&*pod)
                && let Some(cost) = scan::value::<Option<Quantity>>(cost).ok_or_else(|| is_not(EXPECTED))?
            {
                own.insert(pod.into_owned(), Sample::instant(cost, reply.at));
            }
            Ok(())
        })?;
        Ok(own)
    }
}

fn count_request(scope: &Scope<'_>, so_far: &ReplicaDecision) -> Value {
    let read = so_far.metrics.iter().filter(|metric| !metric.proposals.is_empty());
    let zones = so_far
        .zones
        .iter()
        .map(|zone| (zone.name.clone(), json!({"currentReplicas": zone.current, "readyReplicas": zone.ready})));
    let mut request = request("CountRequest", scope);
    request["currentReplicas"] = so_far.current.into();
    request["readyReplicas"] = scope.pods.iter().filter(|placed| placed.pod.is_ready()).count().into();
    request["zones"] = zones.collect::<Map<_, _>>().into();
    request["metrics"] = read.map(|metric| (metric.name.clone(), reading(metric))).collect::<Map<_, _>>().into();
    request
}

fn request(kind: &str, scope: &Scope<'_>) -> Value {
    let pods = scope.pods.iter().filter(|placed| placed.pod.is_live()).map(|PodInZone { pod, zone }| {
        let labels: BTreeMap<_, _> = pod.labels.iter().collect();
        json!({"name": pod.name, "zone": zone, "node": pod.node, "ip": pod.address, "ready": pod.is_ready(), "labels": labels})
    });
    json!({"apiVersion": VERSION, "kind": kind, "namespace": scope.namespace, "target": scope.target, "pods": pods.collect::<Vec<_>>()})
}

/// A reading that failed is null, never zero.
fn reading(metric: &MetricRecord) -> Value {
    let value = |zone: Option<&str>| json!(metric.value(zone).ok().map(Quantity::to_f64));
    let zones = metric.proposals.iter().filter_map(|proposal| proposal.zone.as_deref());
    let zones: Map<_, _> = zones.map(|zone| (zone.to_owned(), value(Some(zone)))).collect();
    json!({"meaning": metric.meaning, "value": value(None), "zones": zones})
}

async fn post(context: &ReadContext<'_>, endpoint: &Endpoint, request: impl FnOnce() -> Value) -> Result<Call, Note> {
    let mut call = context.call(endpoint, None).await?;
    call.headers.push(("content-type".into(), "application/json".into()));

    let write = || request().to_string().into_bytes();
    let is_small = context.scope.pods.len() <= FEW_PODS;
    let body = if is_small { write() } else { context.account().compute_in_place(write).await };
    Ok(Call { method: Method::POST, body, ..call })
}
