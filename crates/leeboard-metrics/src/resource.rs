//! CPU and memory from `metrics.k8s.io`. The scalers of a namespace share their lists.

use std::collections::HashMap;

use jiff::Timestamp;
use leeboard_api::Span;
use leeboard_core::pod::Pod;
use leeboard_core::replicas::{Reading, Request, Sample};
use leeboard_core::{Note, Quantity, Reason};
use serde::Deserialize;

use crate::aggregated::{List, MetricsApi};
use crate::outbound::Reply;
use crate::{Reader, Scope, scan};

const API: MetricsApi = MetricsApi { name: "metrics.k8s.io", server: "metrics-server" };

/// By pod name. `None` is an item that cannot be read, which is a problem for that pod's workload alone.
pub(crate) type Usage = HashMap<Box<str>, Option<PodUsage>>;

#[derive(Deserialize)]
pub(crate) struct PodUsage {
    timestamp: Option<Timestamp>,
    window: Option<Span>,
    containers: Option<Box<[ContainerUsage]>>,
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
    let path = format!("/apis/{}/v1beta1/namespaces/{}/pods{query}", API.name, scope.namespace);
    let list = || {
        // Other scalers wait for this too, so it does not queue behind the work of the one that started it.
        let account = reader.budget.account(scope.namespace, "the list of pod metrics");
        let fetch = API.fetch(reader.client.clone(), path.clone(), account.clone());
        async move {
            let reply = fetch.await?;
            account.parse(reply.body.len(), move || parse(&reply)).await
        }
    };
    let usage = reader.usage.get(path.clone(), scope.max_age, list).await?;
    scope.per_pod(|pod| sample(&usage, pod, of))
}

pub(crate) fn parse(reply: &Reply) -> Result<Usage, Note> {
    let (list, mut usage) = (API.parse::<List>(reply)?.ok_or_else(|| API.missing())?, Usage::new());
    scan::each_item(list.items, |item| {
        usage.extend(scan::name_of(item).map(|name| (name.into(), scan::value(item))));
        Ok(())
    })?;
    Ok(usage)
}

pub(crate) fn sample(usage: &Usage, pod: &Pod, of: &Request) -> Result<Option<Sample>, Note> {
    match usage.get(&*pod.name) {
        Some(Some(usage)) => Ok(usage.sample(pod, of)),
        Some(None) => {
            Err(Reason::BadReply.note(format!("its item in {} cannot be read; check {}", API.name, API.server)))
        }
        None => Ok(None),
    }
}

impl PodUsage {
    fn sample(&self, pod: &Pod, of: &Request) -> Option<Sample> {
        let containers = self.containers.as_deref()?;
        let named = |name: &str| containers.iter().find(|container| *container.name == *name);
        let amount = |container: &ContainerUsage| {
            let amount = match of.resource.as_str() {
                "cpu" => container.usage.as_ref()?.cpu,
                "memory" => container.usage.as_ref()?.memory,
                _ => None,
            };
            // An adapter that works out a rate gives a negative one after a counter's reset.
            amount.filter(|amount| *amount >= Quantity::ZERO)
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
