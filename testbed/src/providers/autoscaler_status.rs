//! The status ConfigMap of the Cluster Autoscaler stand-in, in the format of 1.30 and later.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::providers::autoscaler::Group;

pub(crate) fn config_map(groups: &[Group], nodes: &[Value]) -> Value {
    let now = Timestamp::now();
    let time = now.strftime("%F %T%.f +0000 UTC").to_string();
    let coming = groups.iter().map(|group| group.coming.len()).sum();
    let status = json!({
        "time": time,
        "autoscalerStatus": "Running",
        "clusterWide": {
            "health": {"status": "Healthy", "nodeCounts": counts(nodes.len(), coming), "lastProbeTime": now.to_string()},
            "scaleUp": {"status": if coming > 0 { "InProgress" } else { "NoActivity" }},
            "scaleDown": {"status": "NoCandidates"},
        },
        "nodeGroups": groups.iter().map(|group| of_group(group, group.nodes(nodes).count(), now)).collect::<Value>(),
    });
    json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata":
            {"name": "cluster-autoscaler-status", "annotations": {"cluster-autoscaler.kubernetes.io/last-updated": time}},
        "data": {"status": serde_saphyr::to_string(&status).unwrap_or_default()},
    })
}

fn counts(ready: usize, coming: usize) -> Value {
    json!({"registered": {"total": ready, "ready": ready, "notStarted": 0}, "longUnregistered": 0, "unregistered": coming})
}

fn of_group(group: &Group, ready: usize, now: Timestamp) -> Value {
    let (spec, coming) = (&group.spec, group.coming.len());
    let mut health =
        json!({"status": "Healthy", "cloudProviderTarget": ready + coming, "minSize": spec.min, "maxSize": spec.max});
    // A group that never had a node has neither counts nor times.
    if group.delivered + coming > 0 {
        health["nodeCounts"] = counts(ready, coming);
        health["lastProbeTime"] = json!(now.to_string());
    }
    // An order under way hides a backoff.
    let scale_up = if coming > 0 {
        json!({"status": "InProgress"})
    } else if group.is_in_backoff() {
        let message = "failed to increase node group size: resource unavailable (resource_unavailable)";
        json!({"status": "Backoff", "backoffInfo": {"errorCode": "cloudProviderError", "errorMessage": message}})
    } else {
        json!({"status": "NoActivity"})
    };
    json!({"name": spec.name, "health": health, "scaleUp": scale_up, "scaleDown": {"status": "NoCandidates"}})
}
