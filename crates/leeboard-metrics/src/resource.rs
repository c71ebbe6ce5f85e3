//! CPU and memory from `metrics.k8s.io`. The scalers of a namespace share their lists.

use std::collections::HashMap;

use jiff::Timestamp;
use leeboard_api::Span;
use leeboard_core::pod::Pod;
use leeboard_core::replicas::{Reading, Request, Sample};
use leeboard_core::{Note, Quantity};
use serde::Deserialize;

use crate::aggregated::MetricsApi;
use crate::{Reader, Scope};

const API: MetricsApi = MetricsApi { name: "metrics.k8s.io", server: "metrics-server" };

/// By pod name.
pub(crate) type Usage = HashMap<Box<str>, PodUsage>;

#[derive(Deserialize)]
struct List {
    items: Option<Vec<PodUsage>>,
}

#[derive(Deserialize)]
pub(crate) struct PodUsage {
    metadata: Name,
    timestamp: Option<Timestamp>,
    window: Option<Span>,
    containers: Option<Box<[ContainerUsage]>>,
}

#[derive(Deserialize)]
struct Name {
    name: Box<str>,
}

#[derive(Deserialize)]
struct ContainerUsage {
    name: Box<str>,
    usage: Option<Amounts>,
}

#[derive(Deserialize)]
struct Amounts {
    cpu: Option<Quantity>,
    memory: Option<Quantity>,
}

pub(crate) async fn read(reader: &Reader, of: &Request, scope: &Scope<'_>) -> Result<Reading, Note> {
    let labels: Vec<_> = scope.pods.iter().map(|placed| &*placed.pod.labels).collect();
    // That is two intervals, so the revisions are still known in the next round.
    let query = reader.revisions.query(scope.namespace, &labels, 4 * scope.max_age).await;
    let path = format!("v1beta1/namespaces/{}/pods{query}", scope.namespace);
    let list = || {
        let (client, path) = (reader.client.clone(), path.clone());
        async move {
            let items = API.get::<List>(&client, &path).await?.items.unwrap_or_default();
            Ok(items.into_iter().map(|mut item| (std::mem::take(&mut item.metadata.name), item)).collect())
        }
    };
    let usage = reader.usage.get(path.clone(), scope.max_age, list).await?;
    Ok(Reading::Pods(scope.pods.iter().map(|placed| usage.get(&*placed.pod.name)?.sample(placed.pod, of)).collect()))
}

impl PodUsage {
    fn sample(&self, pod: &Pod, of: &Request) -> Option<Sample> {
        let containers = self.containers.as_deref()?;
        let named = |name: &str| containers.iter().find(|container| *container.name == *name);
        let amount = |container: &ContainerUsage| match of.resource.as_str() {
            "cpu" => container.usage.as_ref()?.cpu,
            "memory" => container.usage.as_ref()?.memory,
            _ => None,
        };
        let value = match &of.container {
            Some(name) => amount(named(name)?)?,
            // metrics-server leaves out a container that has just restarted, and the rest would read too low.
            None if pod.requests.containers.iter().any(|(name, _)| named(name).is_none()) => return None,
            None => containers.iter().map(amount).sum::<Option<Quantity>>()?,
        };
        Some(Sample { value, at: self.timestamp?, window: self.window.map(|span| span.0).unwrap_or_default() })
    }
}
