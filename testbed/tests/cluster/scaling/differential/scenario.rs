//! One question for both autoscalers: a set of pods with their usage, and the spec to judge them by.

use serde_json::{Value, json};

use super::adapter::{self, Described};

#[derive(Debug)]
pub struct Scenario {
    pub name: String,
    /// The target's count before either side has acted.
    pub replicas: u32,
    pub min_replicas: u32,
    pub max_replicas: u32,
    pub metrics: Vec<Metric>,
    pub behavior: Option<Behavior>,
    pub pods: Vec<Pod>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Resource {
    Cpu,
    Memory,
}

/// An amount of each resource: millicores and mebibytes.
#[derive(Clone, Copy, Debug)]
pub struct Amounts {
    pub cpu: u64,
    pub memory: u64,
}

#[derive(Debug)]
pub struct Metric {
    pub source: Source,
    pub resource: Resource,
    /// Makes it a ContainerResource metric.
    pub container: Option<&'static str>,
    pub target: Target,
}

#[derive(Clone, Copy, Debug)]
pub enum Source {
    Resource,
    Pods,
    Object(Described),
    External,
}

#[derive(Clone, Copy, Debug)]
pub enum Target {
    Value(u64),
    Utilization(u64),
    AverageValue(u64),
}

#[derive(Debug)]
pub struct Behavior {
    pub up: Rules,
    pub down: Rules,
}

/// Whatever is absent or empty is left to the defaults.
#[derive(Debug)]
pub struct Rules {
    pub window_seconds: Option<u32>,
    pub tolerance_percent: Option<u32>,
    pub select: Option<&'static str>,
    pub policies: Vec<Policy>,
}

#[derive(Clone, Copy, Debug)]
pub enum Policy {
    Pods(u32),
    Percent(u32),
}

#[derive(Debug)]
pub struct Pod {
    pub state: State,
    pub pod_level_requests: Option<Amounts>,
    pub containers: Vec<Container>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Ready,
    /// Ready, but the metrics API has no sample for it.
    Missing,
    Pending,
    /// Started moments ago and not ready yet.
    Starting,
    /// Started long ago and never became ready.
    NeverReady,
    /// Was ready for a long time and no longer is.
    NoLongerReady,
    Failed,
    Terminating,
}

#[derive(Debug)]
pub struct Container {
    pub name: &'static str,
    pub role: Role,
    pub requests: Option<Amounts>,
    pub usage: Amounts,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Regular,
    /// An init container with `restartPolicy: Always`.
    Sidecar,
    /// An init container that has finished.
    Init,
}

impl Scenario {
    /// The spec of a HorizontalPodAutoscaler, which is also the spec of a PodScaler.
    pub fn spec(&self, target: Value) -> Value {
        let fields = json!({
            "scaleTargetRef": target,
            "minReplicas": self.min_replicas,
            "maxReplicas": self.max_replicas,
            "metrics": self.metrics.iter().map(|metric| metric.spec(self)).collect::<Vec<_>>(),
            "behavior": self.behavior.as_ref().map(|b| json!({"scaleUp": b.up.spec(), "scaleDown": b.down.spec()})),
        });
        without_nulls(fields)
    }
}

impl Resource {
    fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Memory => "memory",
        }
    }

    fn quantity(self, amount: u64) -> String {
        match self {
            Self::Cpu => format!("{amount}m"),
            Self::Memory => format!("{amount}Mi"),
        }
    }
}

impl Amounts {
    pub fn of(self, resource: Resource) -> u64 {
        match resource {
            Resource::Cpu => self.cpu,
            Resource::Memory => self.memory,
        }
    }

    pub fn quantities(self) -> Value {
        json!({"cpu": Resource::Cpu.quantity(self.cpu), "memory": Resource::Memory.quantity(self.memory)})
    }
}

impl Metric {
    /// Whether its amounts are mebibytes, and not milli-units.
    pub fn is_in_mebibytes(&self) -> bool {
        matches!((self.source, self.resource), (Source::Resource, Resource::Memory))
    }

    fn spec(&self, scenario: &Scenario) -> Value {
        let name = self.resource.name();
        let unit = if self.is_in_mebibytes() { Resource::Memory } else { Resource::Cpu };
        let target = match self.target {
            Target::Utilization(percent) => json!({"type": "Utilization", "averageUtilization": percent}),
            Target::AverageValue(mean) => json!({"type": "AverageValue", "averageValue": unit.quantity(mean)}),
            Target::Value(value) => json!({"type": "Value", "value": unit.quantity(value)}),
        };
        if !matches!(self.source, Source::Resource) {
            return adapter::spec(scenario, self.source, target);
        }
        match self.container {
            None => json!({"type": "Resource", "resource": {"name": name, "target": target}}),
            Some(container) => json!({
                "type": "ContainerResource",
                "containerResource": {"name": name, "container": container, "target": target},
            }),
        }
    }
}

impl Rules {
    fn spec(&self) -> Value {
        let policy = |policy: &Policy| match policy {
            Policy::Pods(value) => json!({"type": "Pods", "value": value, "periodSeconds": 600}),
            Policy::Percent(value) => json!({"type": "Percent", "value": value, "periodSeconds": 600}),
        };
        json!({
            "stabilizationWindowSeconds": self.window_seconds,
            "tolerance": self.tolerance_percent.map(|percent| format!("{}m", percent * 10)),
            "selectPolicy": self.select,
            "policies": (!self.policies.is_empty()).then(|| self.policies.iter().map(policy).collect::<Vec<_>>()),
        })
    }
}

impl Pod {
    /// The containers that run, and so have usage.
    pub fn running(&self) -> impl Iterator<Item = &Container> {
        self.containers.iter().filter(|container| container.role != Role::Init)
    }

    /// Whether it lacks the container that the metric names.
    pub fn lacks_container(&self, metric: &Metric) -> bool {
        self.measured(metric).next().is_none()
    }

    pub fn usage(&self, metric: &Metric) -> u64 {
        self.measured(metric).map(|container| container.usage.of(metric.resource)).sum()
    }

    pub fn request(&self, metric: &Metric) -> Option<u64> {
        match self.pod_level_requests {
            Some(requests) if metric.container.is_none() => Some(requests.of(metric.resource)),
            _ => self.measured(metric).map(|container| Some(container.requests?.of(metric.resource))).sum(),
        }
    }

    fn measured(&self, metric: &Metric) -> impl Iterator<Item = &Container> {
        self.running().filter(|container| metric.container.is_none_or(|name| name == container.name))
    }
}

fn without_nulls(value: Value) -> Value {
    let Value::Object(fields) = value else { return value };
    fields.into_iter().filter(|(_, value)| !value.is_null()).map(|(key, value)| (key, without_nulls(value))).collect()
}
