//! Reads a list from `metrics.k8s.io`.

use std::fmt;
use std::ops::Range;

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

#[derive(Default)]
pub(crate) struct UsageByPod {
    /// In order of name, which is how metrics-server sends them. `None` is an item that cannot be read, which is a
    /// problem for that pod's workload alone.
    pods: Vec<(CompactString, Option<PodUsage>)>,
    /// Those of all the pods, since an allocation for each pod would be a large part of a round's cost.
    containers: Vec<ContainerUsage>,
}

struct PodUsage {
    timestamp: Option<Timestamp>,
    window: Option<Span>,
    /// Indexes into the list's containers.
    containers: Option<Range<usize>>,
}

/// An item as it is sent.
#[derive(Deserialize)]
struct PodMetrics {
    metadata: PodName,
    timestamp: Option<Timestamp>,
    window: Option<Span>,
    containers: Option<Vec<ContainerUsage>>,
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
        usage.pods.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        Ok(usage)
    }

    fn parse_item_by_item(reply: &Reply) -> Result<Self, Note> {
        let (list, mut usage) = (API.parse::<List>(reply)?.ok_or_else(|| API.missing())?, Self::default());
        scan::each_item(list.items, |item| {
            let Some(name) = scan::name_of(item) else { return Ok(()) };
            match scan::value(item) {
                Some(metrics) => usage.add(metrics),
                None => usage.pods.push((name.into(), None)),
            }
            Ok(())
        })?;
        Ok(usage)
    }

    fn add(&mut self, PodMetrics { metadata, timestamp, window, containers }: PodMetrics) {
        let containers = containers.map(|own| {
            let start = self.containers.len();
            self.containers.extend(own);
            start..self.containers.len()
        });
        self.pods.push((metadata.name, Some(PodUsage { timestamp, window, containers })));
    }

    pub fn sample(&self, pod: &Pod, of: &ResourceRequest) -> Result<Option<Sample>, Note> {
        let index = self.pods.binary_search_by(|(name, _)| name.as_str().cmp(&pod.name));
        match index.ok().map(|index| &self.pods[index].1) {
            Some(Some(usage)) => Ok(usage.sample(&self.containers, pod, of)),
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
            let Some(metrics) = items.next_element()? else { return Ok(self) };
            self.add(metrics);
        }
        Err(A::Error::custom("too many items"))
    }
}

impl PodUsage {
    fn sample(&self, all_containers: &[ContainerUsage], pod: &Pod, of: &ResourceRequest) -> Option<Sample> {
        let containers = &all_containers[self.containers.clone()?];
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
