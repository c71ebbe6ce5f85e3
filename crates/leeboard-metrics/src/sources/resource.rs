//! CPU and memory from `metrics.k8s.io`. The scalers of a namespace share their lists.

use std::sync::Arc;

use async_trait::async_trait;
use leeboard_core::Note;
use leeboard_core::replicas::{Reading, ResourceRequest};
use leeboard_fields::Invalid;
use leeboard_net::ReadCache;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::pod_usage::{API, UsageByPod};
use crate::reader::ReadContext;
use crate::revisions::Revisions;
use crate::source::{Description, Ranker, RankerFields, Source};
use crate::target::{self, TargetSpec};

/// The CPU or memory of whole pods, from metrics.k8s.io.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ResourceSpec {
    /// cpu or memory.
    #[schemars(length(min = 1, max = 317))]
    pub name: String,
    pub target: Option<TargetSpec>,
}

#[async_trait]
impl Source for ResourceSpec {
    fn describe(&self, _has_placeholder: bool) -> Result<Description, Invalid> {
        describe(&self.name, &self.target, ResourceRequest { resource: self.name.clone(), container: None })
    }

    async fn read(&self, context: &ReadContext<'_>) -> Result<Reading, Note> {
        read(context, &ResourceRequest { resource: self.name.clone(), container: None }).await
    }

    fn hpa_status(&self, current: Value) -> Option<Value> {
        Some(json!({"type": "Resource", "resource": {"name": self.name, "current": current}}))
    }
}

/// The CPU or memory of one container in each pod, from metrics.k8s.io.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ContainerResourceSpec {
    /// cpu or memory.
    #[schemars(length(min = 1, max = 317))]
    pub name: String,
    #[schemars(length(min = 1, max = 63))]
    pub container: String,
    pub target: Option<TargetSpec>,
}

impl ContainerResourceSpec {
    fn request(&self) -> ResourceRequest {
        ResourceRequest { resource: self.name.clone(), container: Some(self.container.clone()) }
    }
}

#[async_trait]
impl Source for ContainerResourceSpec {
    fn describe(&self, _has_placeholder: bool) -> Result<Description, Invalid> {
        describe(&format!("{}/{}", self.container, self.name), &self.target, self.request())
    }

    async fn read(&self, context: &ReadContext<'_>) -> Result<Reading, Note> {
        read(context, &self.request()).await
    }

    fn hpa_status(&self, current: Value) -> Option<Value> {
        let status = json!({"name": self.name, "container": self.container, "current": current});
        Some(json!({"type": "ContainerResource", "containerResource": status}))
    }
}

fn describe(name: &str, target: &Option<TargetSpec>, of: ResourceRequest) -> Result<Description, Invalid> {
    let mut description = Description::with_target(name, target::resolve(target, Some(of.clone()), true)?);
    description.metric.is_per_pod = true;
    description.metric.is_cpu = of.resource == "cpu";
    description.metric.is_memory = of.resource == "memory";
    description.metric.container = of.container;
    Ok(description)
}

/// Each pod's CPU or memory, from metrics.k8s.io.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ResourceRank {
    /// cpu or memory.
    #[schemars(regex(pattern = "^(cpu|memory)$"))]
    pub name: String,
    /// Count only this container.
    #[schemars(length(min = 1, max = 63))]
    pub container: Option<String>,
}

impl RankerFields for ResourceRank {
    fn resolve(self: Arc<Self>) -> Result<Arc<dyn Ranker>, Invalid> {
        Ok(self)
    }
}

#[async_trait]
impl Ranker for ResourceRank {
    async fn rank(&self, context: &ReadContext<'_>) -> Result<Reading, Note> {
        read(context, &ResourceRequest { resource: self.name.clone(), container: self.container.clone() }).await
    }
}

#[derive(Default)]
struct UsageLists {
    revisions: Revisions,
    /// By namespace and query.
    lists: ReadCache<(Arc<str>, Arc<str>), UsageByPod>,
}

async fn read(context: &ReadContext<'_>, of: &ResourceRequest) -> Result<Reading, Note> {
    let ReadContext { reader, scope, .. } = context;
    let shared = reader.state::<UsageLists>();

    let labels: Vec<_> = scope.pods.iter().map(|placed| &*placed.pod.labels).collect();
    // That is two intervals, so the revisions are still known in the next round.
    let query = shared.revisions.query(scope.namespace, &labels, 4 * scope.max_age).await;
    // Many rounds wait for their lists together, and each should hold as few allocations as it can.
    drop(labels);

    let list = || {
        let path = format!("/apis/{}/v1beta1/namespaces/{}/pods{query}", API.name, scope.namespace);
        // Other scalers wait for this too, so it does not queue behind the work of the one that started it.
        let account = reader.net.budget.account(scope.namespace, "the list of pod metrics");
        let fetch = API.fetch(reader.client.clone(), path, account.clone());
        async move {
            let reply = fetch.await?;
            account.parse(reply.body.len(), move || UsageByPod::parse(&reply)).await
        }
    };
    let usage = shared.lists.get((scope.namespace.into(), query.clone()), scope.max_age, list).await?;
    scope.per_pod(|pod| usage.sample(pod, of))
}
