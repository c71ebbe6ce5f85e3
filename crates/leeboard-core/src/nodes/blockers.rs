//! What keeps a pod on its node. These are Cluster Autoscaler's rules, and the cases in which the planner cannot tell.

use super::{ClusterNode, DisruptionBudget, NodePod, PodRole, STATUS_TAINT};
use crate::placement::Taint;

const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";

/// Why the node must not be emptied, whatever runs on it.
pub(super) fn of_node(cluster_node: &ClusterNode) -> Option<&'static str> {
    let (node, ours) = (&cluster_node.node, cluster_node.marks);
    if node.labels.get("node-role.kubernetes.io/control-plane").is_some() {
        Some("it is a control plane node")
    } else if !node.ready {
        Some("it is not Ready")
    } else if node.cordoned && !ours.cordon {
        Some("someone else has cordoned it")
    } else if cluster_node.protected && !ours.protect {
        Some("it has the annotation scale-down-disabled")
    } else {
        node.taints.iter().any(|taint| taint.key == "ToBeDeletedByClusterAutoscaler").then_some("it is being removed")
    }
}

/// Why the pod may not be moved just now, given the budgets that select it.
pub(super) fn for_now(node_pod: &NodePod, budgets: &[&DisruptionBudget]) -> Option<String> {
    let is_met_by_extra_pod = |budget: &&DisruptionBudget| budget.allows_with_extra_pod && node_pod.may_surge();
    let others: Vec<_> = budgets.iter().copied().filter(|budget| !is_met_by_extra_pod(budget)).collect();
    of_removal(node_pod, &others)
}

/// Why the pod may not go as things are, with no further pod added.
pub(super) fn of_removal(node_pod: &NodePod, budgets: &[&DisruptionBudget]) -> Option<String> {
    if node_pod.held {
        return Some("it is above its PodScaler's holdAbove, or unreadable".into());
    }
    let exhausted = budgets.iter().find(|budget| budget.allowed == 0);
    exhausted.map(|budget| format!("the PodDisruptionBudget {} allows no disruption", budget.name))
}

/// Why the pod may not be evicted at all, as it is, given the budgets that select it.
pub(super) fn for_good(node_pod: &NodePod, budgets: &[&DisruptionBudget]) -> Option<String> {
    let allowed = node_pod.safe_to_evict == Some(true);
    let allow = format!("annotate it {SAFE_TO_EVICT}=true to allow that");
    let tolerates = |key: &str| {
        let taint = Taint { key: key.into(), value: String::new(), effect: "NoSchedule".into() };
        node_pod.constraints.tolerations.iter().any(|toleration| toleration.covers(&taint))
    };
    // A pin makes the spread over its own key harmless. Any other counts the cordoned node as an empty domain.
    let mut spread_keys = node_pod.topology.spreads.iter().map(|spread| &spread.key);
    let spread = spread_keys.find(|key| node_pod.pin.as_ref().is_none_or(|(pinned, _)| pinned != *key));
    Some(if node_pod.safe_to_evict == Some(false) {
        format!("it has the annotation {SAFE_TO_EVICT} and that is not true")
    } else if node_pod.role == PodRole::Bare && !allowed {
        format!("it has no controller, so nothing would replace it; {allow}")
    } else if let Some(volume) = node_pod.local_volume.as_ref().filter(|_| !allowed) {
        format!("its local storage {volume} would be lost; {allow}")
    } else if node_pod.namespace == "kube-system" && !allowed && budgets.is_empty() {
        "it is in kube-system and has no PodDisruptionBudget".into()
    } else if budgets.len() > 1 {
        "several PodDisruptionBudgets select it, so Kubernetes refuses to evict it".into()
    } else if tolerates("node.kubernetes.io/unschedulable") || tolerates(STATUS_TAINT) {
        "it tolerates the cordon, so its replacement could come back".into()
    } else if let Some(key) = spread {
        format!("it has a DoNotSchedule spread over {key}, so its replacement might not be scheduled")
    } else if !node_pod.host_ports.is_empty() {
        "it has a host port, which a placeholder cannot hold".into()
    } else {
        format!("it has {}, so Leeboard cannot tell where it could run", beyond_placeholders(node_pod)?)
    })
}

/// Something that the pod needs, and that a placeholder cannot show to be there.
fn beyond_placeholders(node_pod: &NodePod) -> Option<&str> {
    if !node_pod.topology.affinity.is_empty() {
        Some("a required pod affinity")
    } else if node_pod.has_unbound_claim || node_pod.claim_problem.is_some() {
        Some("a volume claim that is not bound, or is being deleted")
    } else {
        node_pod.unmodelled.as_deref()
    }
}
