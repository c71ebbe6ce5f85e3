//! The Cluster Autoscaler stand-in's model of the scheduler: CPU, node selectors, node affinity, taints and cordons.

use serde_json::{Value, json};

use crate::kubelets::nodes::{NodeSpec, ZONE_LABEL};

/// Taints that a template does not copy from a real node.
const NOT_COPIED: [&str; 2] = ["status-taint.cluster-autoscaler.kubernetes.io/", "node.kubernetes.io/"];

/// What is left of a real node, or of one that could be ordered.
pub(crate) struct Room {
    labels: Value,
    taints: Vec<Value>,
    millicores: i64,
}

impl Room {
    pub fn on(node: &Value, pods: &[&Value]) -> Self {
        let aboard = pods.iter().filter(|pod| pod["spec"]["nodeName"] == node["metadata"]["name"]);
        let cordon = json!({"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"});
        let cordon = (node["spec"]["unschedulable"] == true).then_some(cordon);
        Self {
            labels: node["metadata"]["labels"].clone(),
            taints: items(&node["spec"]["taints"]).cloned().chain(cordon).collect(),
            millicores: millicores(&node["status"]["allocatable"]) - aboard.map(|pod| request(pod)).sum::<i64>(),
        }
    }

    /// A group that has a node takes that as its template, with any ordinary taint that is on it.
    pub fn template(spec: &NodeSpec, example: Option<&Value>) -> Self {
        let Some(node) = example else {
            return Self {
                labels: json!(spec.clone().label(ZONE_LABEL, &spec.zone).labels),
                taints: spec.taints.iter().map(|taint| json!(taint)).collect(),
                millicores: 1000 * i64::from(spec.cores),
            };
        };
        let mut room = Self::on(node, &[]);
        let is_passing = |key: &str| NOT_COPIED.iter().any(|prefix| key.starts_with(prefix));
        room.taints.retain(|taint| !taint["key"].as_str().is_some_and(is_passing));
        room
    }

    /// Takes the room for a pod, if it could run here.
    pub fn seat(&mut self, pod: &Value) -> bool {
        let fits = request(pod) <= self.millicores && self.admits(&pod["spec"]);
        if fits {
            self.millicores -= request(pod);
        }
        fits
    }

    fn admits(&self, spec: &Value) -> bool {
        let holds = |expression: &Value| {
            let label = &self.labels[expression["key"].as_str().unwrap_or_default()];
            let is_listed = items(&expression["values"]).any(|value| value == label);
            match expression["operator"].as_str() {
                Some("In") => is_listed,
                Some("NotIn") => !is_listed,
                Some("Exists") => !label.is_null(),
                Some("DoesNotExist") => label.is_null(),
                _ => false,
            }
        };
        let matches = |term: &Value| term["matchExpressions"].as_array().is_some_and(|all| all.iter().all(holds));
        let is_tolerated = |taint: &Value| {
            items(&spec["tolerations"]).any(|one| {
                let covers = |field: &str| one[field].is_null() || one[field] == taint[field];
                covers("key") && covers("effect") && (one["operator"] == "Exists" || one["value"] == taint["value"])
            })
        };
        let required = &spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
        spec["nodeSelector"].as_object().into_iter().flatten().all(|(key, value)| self.labels[key] == *value)
            && (required.is_null() || items(&required["nodeSelectorTerms"]).any(matches))
            && self.taints.iter().filter(|taint| taint["effect"] != "PreferNoSchedule").all(is_tolerated)
    }
}

/// Whether the scheduler has found no node for it.
pub(crate) fn is_waiting(pod: &Value) -> bool {
    pod["spec"]["nodeName"].is_null()
        && pod["metadata"]["deletionTimestamp"].is_null()
        && items(&pod["status"]["conditions"]).any(|condition| condition["reason"] == "Unschedulable")
}

pub(crate) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn request(pod: &Value) -> i64 {
    items(&pod["spec"]["containers"]).map(|container| millicores(&container["resources"]["requests"])).sum()
}

/// The API server writes a CPU amount as a whole number, with one of these suffixes.
fn millicores(amounts: &Value) -> i64 {
    let cpu = amounts["cpu"].as_str().unwrap_or("0");
    let read = |(suffix, unit): (&str, i64)| Some(cpu.strip_suffix(suffix)?.parse::<i64>().ok()? * unit);
    [("m", 1), ("", 1000), ("k", 1_000_000)].into_iter().find_map(read).unwrap_or(0)
}
