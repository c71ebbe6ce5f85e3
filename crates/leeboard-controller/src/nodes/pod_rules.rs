//! Reads a pod's spreads, pod affinities and host ports.

use leeboard_core::labels::{Labels, Selector, SelectorRequirement};
use leeboard_core::nodes::{AffinityTerm, HostPort, SpreadRule, TopologyRules};
use serde_json::Value;

use super::node_pod::{REQUIRED, items, selector, text};

pub(super) fn topology(spec: &Value, namespace: &str, labels: &Labels) -> TopologyRules {
    let terms = |kind: &str| items(&spec["affinity"][kind][REQUIRED]).map(|term| affinity_term(term, namespace));
    let hard = items(&spec["topologySpreadConstraints"]).filter(|one| one["whenUnsatisfiable"] == "DoNotSchedule");
    TopologyRules {
        spreads: hard.map(|constraint| spread(constraint, labels)).collect(),
        affinity: terms("podAffinity").collect(),
        anti_affinity: terms("podAntiAffinity").collect(),
    }
}

fn spread(constraint: &Value, labels: &Labels) -> SpreadRule {
    // Before Kubernetes 1.34 it is the scheduler that adds these to the selector.
    let keys = items(&constraint["matchLabelKeys"]).filter_map(Value::as_str);
    let own_values = keys.filter_map(|key| Some(SelectorRequirement::equal(key, labels.get(key)?)));
    let number = |field: &str| constraint[field].as_u64().unwrap_or(1) as u32;
    SpreadRule {
        key: text(&constraint["topologyKey"]),
        max_skew: number("maxSkew"),
        min_domains: number("minDomains"),
        selector: selector(&constraint["labelSelector"])
            .map(|own| Selector(own.0.into_iter().chain(own_values).collect())),
        ignores_node_affinity: constraint["nodeAffinityPolicy"] == "Ignore",
        honors_taints: constraint["nodeTaintsPolicy"] == "Honor",
    }
}

/// The API server has already added the term's `matchLabelKeys` to its selector.
fn affinity_term(term: &Value, own_namespace: &str) -> AffinityTerm {
    let namespace_selector = selector(&term["namespaceSelector"]);
    let mut namespaces: Vec<String> = items(&term["namespaces"]).map(text).collect();
    if namespaces.is_empty() && namespace_selector.is_none() {
        namespaces.push(own_namespace.to_owned());
    }
    AffinityTerm {
        key: text(&term["topologyKey"]),
        selector: selector(&term["labelSelector"]),
        namespaces,
        namespace_selector,
    }
}

/// Those of its containers and sidecars. Another init container holds its ports too briefly to count.
pub(super) fn host_ports(spec: &Value) -> Vec<HostPort> {
    let sidecars = items(&spec["initContainers"]).filter(|init| init["restartPolicy"] == "Always");
    let ports = items(&spec["containers"]).chain(sidecars).flat_map(|container| items(&container["ports"]));

    // On the host's network every port is a host port. A pod says so, but a DaemonSet's template does not.
    let field = if spec["hostNetwork"] == true { "containerPort" } else { "hostPort" };
    let host_port = |port: &Value| {
        Some(HostPort {
            port: port[field].as_u64().filter(|number| *number > 0)? as u32,
            protocol: port["protocol"].as_str().unwrap_or("TCP").to_owned(),
            address: port["hostIP"].as_str().filter(|address| !["", "0.0.0.0"].contains(address)).map(str::to_owned),
        })
    };
    ports.filter_map(host_port).collect()
}
