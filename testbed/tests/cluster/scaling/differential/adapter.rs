//! Pods, Object and External metrics. Their values are the pods' usage, taken as milli-units.

use serde_json::{Value, json};
use testbed::{Series, TestEnv};

use super::scenario::{Metric, Scenario, Source, State};

/// An object's `apiVersion` and `kind`, and the resource that an adapter is asked for.
pub type Described = (&'static str, &'static str, &'static str);

pub const DESCRIBED: [Described; 3] = [
    ("v1", "Service", "services"),
    ("networking.k8s.io/v1", "Ingress", "ingresses.networking.k8s.io"),
    ("v1", "Namespace", "metrics"),
];

/// It has capitals, which HPA keeps for a custom metric and drops for an external one.
fn name(scenario: &Scenario) -> String {
    format!("Load-{}", scenario.name)
}

pub fn total(scenario: &Scenario, metric: &Metric) -> u64 {
    scenario.pods.iter().map(|pod| pod.usage(metric)).sum()
}

pub fn spec(scenario: &Scenario, source: Source, target: Value) -> Value {
    let term = json!({"key": "verb", "operator": "In", "values": ["get", "put"]});
    let selector = json!({"matchLabels": {"example.com/tier": "front"}, "matchExpressions": [term]});
    let mut fields = json!({"metric": {"name": name(scenario), "selector": selector}, "target": target});
    match source {
        Source::Object((api_version, kind, _)) => {
            fields["describedObject"] = json!({"apiVersion": api_version, "kind": kind, "name": "web"});
            json!({"type": "Object", "object": fields})
        }
        Source::External => json!({"type": "External", "external": fields}),
        _ => json!({"type": "Pods", "pods": fields}),
    }
}

/// Each value comes with a large one that the selector leaves out.
pub fn publish(env: &TestEnv, scenario: &Scenario) {
    let (api, namespace, name) = (&env.cluster.metrics, &env.namespace, name(scenario));
    let one = |verb, value: u64| Series::of(format!("{value}m")).label("example.com/tier", "front").label("verb", verb);
    let with_decoy = |value| [one("get", value), one("head", 1_000_000)];
    for metric in &scenario.metrics {
        let total = total(scenario, metric);
        match metric.source {
            Source::Resource => {}
            Source::Pods => {
                for (n, pod) in scenario.pods.iter().enumerate().filter(|(_, pod)| pod.state != State::Missing) {
                    let object = format!("pods/{}-{n}", scenario.name);
                    api.set_custom(namespace, &object, &name, with_decoy(pod.usage(metric)));
                }
            }
            Source::Object((_, "Namespace", path)) => api.set_custom(namespace, path, &name, with_decoy(total)),
            Source::Object((.., path)) => api.set_custom(namespace, &format!("{path}/web"), &name, with_decoy(total)),
            Source::External => {
                let series = with_decoy(total / 3).into_iter().chain([one("put", total - total / 3)]);
                api.set_external(namespace, &name.to_lowercase(), series);
            }
        }
    }
}
