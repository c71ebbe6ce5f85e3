//! Reads a list from `metrics.k8s.io`.

use std::fmt;

use compact_str::CompactString;
use jiff::Timestamp;
use leeboard_core::pod::Pod;
use leeboard_core::replicas::{ResourceRequest, Sample};
use leeboard_core::{Note, Quantity, Reason};
use leeboard_fields::Span;
use leeboard_net::http::Reply;
use leeboard_net::scan;
use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::aggregated::{List, MetricsApi};

pub(crate) const API: MetricsApi = MetricsApi { name: "metrics.k8s.io", server: "metrics-server" };

/// In order of pod name, which is how metrics-server sends them. `None` is an item that cannot be read, which is a problem for that pod's workload alone.
#[derive(Default)]
pub(crate) struct UsageByPod(Vec<(CompactString, Option<PodUsage>)>);

#[derive(Deserialize)]
struct PodUsage {
    /// Its name is moved into the list's key.
    metadata: PodName,
    timestamp: Option<Timestamp>,
    window: Option<Span>,
    containers: Option<Box<[ContainerUsage]>>,
}

#[derive(Deserialize)]
struct PodName {
    name: CompactString,
}

#[derive(Deserialize)]
struct ContainerUsage {
    name: CompactString,
    usage: Option<Amounts>,
}

#[derive(Deserialize)]
struct Amounts {
    cpu: Option<Quantity>,
    memory: Option<Quantity>,
}

/// A list in which every item can be read.
#[derive(Deserialize)]
struct SoundList {
    items: UsageByPod,
}

impl UsageByPod {
    /// Setting an odd item aside takes four passes over the text, so a list is first read in one, as if it had none.
    pub fn parse(reply: &Reply) -> Result<Self, Note> {
        let mut usage = match API.parse::<SoundList>(reply) {
            Ok(Some(list)) => list.items,
            _ => Self::parse_item_by_item(reply)?,
        };
        usage.0.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        Ok(usage)
    }

    fn parse_item_by_item(reply: &Reply) -> Result<Self, Note> {
        let (list, mut usage) = (API.parse::<List>(reply)?.ok_or_else(|| API.missing())?, Self::default());
        scan::each_item(list.items, |item| {
            usage.0.extend(scan::name_of(item).map(|name| (name.into(), scan::value(item))));
            Ok(())
        })?;
        Ok(usage)
    }

    pub fn sample(&self, pod: &Pod, of: &ResourceRequest) -> Result<Option<Sample>, Note> {
        let index = self.0.binary_search_by(|(name, _)| name.as_str().cmp(&pod.name));
        match index.ok().map(|index| &self.0[index].1) {
            Some(Some(usage)) => Ok(usage.sample(pod, of)),
            Some(None) => {
                Err(Reason::BadReply.note(format!("its item in {} cannot be read; check {}", API.name, API.server)))
            }
            None => Ok(None),
        }
    }
}

impl<'de> Deserialize<'de> for UsageByPod {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de> Visitor<'de> for UsageByPod {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of PodMetrics")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        for _ in 0..=scan::MAX_ITEMS {
            let Some(mut usage) = items.next_element::<PodUsage>()? else { return Ok(self) };
            self.0.push((std::mem::take(&mut usage.metadata.name), Some(usage)));
        }
        Err(A::Error::custom("too many items"))
    }
}

impl PodUsage {
    fn sample(&self, pod: &Pod, of: &ResourceRequest) -> Option<Sample> {
        let containers = self.containers.as_deref()?;
        let named = |name: &str| containers.iter().find(|container| container.name == name);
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
        let window = self.window.map(|span| span.0).unwrap_or_default();
        Some(Sample { window, ..Sample::instant(value, self.timestamp?) })
    }
}
