//! What each pod reports, as `PodMetrics`.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;
use serde_json::{Value, json};

use super::selector::Selector;
use super::{Fault, MetricsApi};
use crate::kubelets::pods::{app_of, is_ready};

/// What one container uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub nanocores: u64,
    pub memory_bytes: u64,
}

impl Usage {
    pub fn cores(cores: f64) -> Self {
        Self { nanocores: (cores * 1e9).round() as u64, memory_bytes: 0 }
    }

    pub fn millicores(millicores: u64) -> Self {
        Self { nanocores: millicores * 1_000_000, memory_bytes: 0 }
    }

    pub fn mebibytes(self, mebibytes: u64) -> Self {
        Self { memory_bytes: mebibytes << 20, ..self }
    }
}

/// What one pod reports.
#[derive(Clone, Debug)]
pub struct Sample {
    /// The usage of the pod's first container. With none, the pod is left out of lists.
    main: Option<Usage>,
    named: HashMap<String, Usage>,
    age: Duration,
    window: Duration,
    jitter: f64,
}

impl Sample {
    /// A fresh sample in which the first container uses this, and the others nothing.
    pub fn of(usage: Usage) -> Self {
        Self { main: Some(usage), ..Self::missing() }
    }

    /// No sample at all.
    pub fn missing() -> Self {
        Self { main: None, named: HashMap::new(), age: Duration::ZERO, window: Duration::from_secs(1), jitter: 0.0 }
    }

    pub fn container(mut self, name: &str, usage: Usage) -> Self {
        self.named.insert(name.into(), usage);
        self
    }

    /// Makes it this old whenever it is read.
    pub fn aged(self, age: Duration) -> Self {
        Self { age, ..self }
    }

    pub fn window(self, window: Duration) -> Self {
        Self { window, ..self }
    }

    /// Makes each read of each container's CPU differ from its usage at random, by up to this fraction.
    pub fn jitter(self, jitter: f64) -> Self {
        Self { jitter, ..self }
    }

    fn render(&self, pod: &Pod) -> Option<Value> {
        let (main, spec, now) = (self.main?, pod.spec.as_ref()?, Timestamp::now());
        let sidecars = spec.init_containers.iter().flatten().filter(|c| c.restart_policy.as_deref() == Some("Always"));
        let containers = spec.containers.iter().chain(sidecars).enumerate().map(|(index, container)| {
            let unnamed = if index == 0 { main } else { Usage::default() };
            let usage = self.named.get(&container.name).unwrap_or(&unnamed);
            let noise = usage.nanocores as f64 * rand::random_range(-self.jitter..=self.jitter);
            let nanocores = usage.nanocores.saturating_add_signed(noise as i64);
            let (cpu, memory) = (format!("{nanocores}n"), format!("{}Ki", usage.memory_bytes >> 10));
            json!({"name": container.name, "usage": {"cpu": cpu, "memory": memory}})
        });
        Some(json!({
            "metadata": {
                "name": pod.name_any(),
                "namespace": pod.namespace(),
                "labels": pod.labels(),
                "creationTimestamp": Time(now),
            },
            "timestamp": Time(now - self.age),
            "window": format!("{}s", self.window.as_secs_f64()),
            "containers": containers.collect::<Vec<_>>(),
        }))
    }
}

pub(super) enum Demand {
    /// Nanocores by zone.
    ByZone(HashMap<String, u64>),
    Fixed(Sample),
}

impl MetricsApi {
    pub(super) fn items(&self, namespace: Option<&str>, selector: &Selector) -> Vec<Value> {
        let pods = self.pods.list(namespace);
        let workload = |pod: &Pod| Some((pod.namespace()?, app_of(pod)?.to_owned()));
        let group = |pod: &Pod| Some((workload(pod)?, self.pods.zone_of(pod)?));
        let mut sharers = HashMap::<_, u64>::new();
        for group in pods.iter().filter(|pod| is_ready(pod)).filter_map(|pod| group(pod)) {
            *sharers.entry(group).or_default() += 1;
        }

        let state = self.state.lock();
        let item = |pod: &Pod| {
            let namespace = pod.namespace()?;
            let is_broken = state.faults.get(&namespace).is_some_and(|fault| *fault != Fault::OddItems);
            if is_broken || !selector.matches(pod.labels()) {
                return None;
            }
            if let Some(sample) = state.pods.get(&(namespace, pod.name_any())) {
                return sample.render(pod);
            }
            if pod.status.as_ref()?.phase.as_deref() != Some("Running") {
                return None;
            }
            match state.workloads.get(&workload(pod)?)? {
                Demand::Fixed(sample) => sample.render(pod),
                Demand::ByZone(load) => {
                    let group = group(pod)?;
                    let load = load.get(&group.1).copied().unwrap_or_default();
                    let nanocores = if is_ready(pod) { load / sharers[&group] } else { 0 };
                    Sample::of(Usage { nanocores, memory_bytes: 0 }).render(pod)
                }
            }
        };
        pods.iter().filter_map(|pod| item(pod)).collect()
    }
}
