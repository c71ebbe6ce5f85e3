//! Creates the placeholder Job that stands in for one pod.

use jiff::Timestamp;
use leeboard_api::marks;
use leeboard_api::node_scaler::NodeScalerConfig;
use leeboard_core::Note;
use leeboard_core::nodes::{NodePod, PlannedPlaceholder};
use serde_json::{Map, Value, json};

use super::inventory::PodInventory;
use super::placeholders::jobs;
use super::version::NodeScalerVersion;
use crate::context::Context;
use crate::kube_api::{CallError, Kind};

const CLASS: &str = "leeboard-placeholder";
/// The lowest for which Cluster Autoscaler still orders a node.
const PRIORITY: i32 = -10;

pub(super) async fn create(
    context: &Context,
    version: &NodeScalerVersion,
    pools: &NodeScalerConfig,
    inventory: &PodInventory,
    wanted: &[PlannedPlaceholder],
) -> Result<(), Note> {
    let made = |outcome: Result<String, CallError>| {
        outcome.map(drop).or_else(|error| if error.is_conflict() { Ok(()) } else { Err(error) })
    };
    if !wanted.is_empty() {
        let class = json!({
            "metadata": {"name": CLASS},
            "value": PRIORITY,
            "preemptionPolicy": "Never",
            "description": "For the pods with which Leeboard proves that a pool has room.",
        });
        made(context.api.write(Kind::PRIORITY_CLASS.all().create(&class)).await)
            .map_err(|error| error.note(format!("create the PriorityClass {CLASS}")))?;
    }

    for reservation in wanted {
        let Some(node_pod) = inventory.node_pods.iter().find(|node_pod| node_pod.uid == reservation.pod) else {
            continue;
        };
        let job = job(version, pools, reservation, node_pod, inventory.anti_affinity.get(&node_pod.uid));
        made(context.api.write(jobs(context).create(&job)).await)
            .map_err(|error| error.note("create a placeholder Job"))?;
    }
    Ok(())
}

/// It copies what the scheduler reads of the pod, but not its labels: no Service or budget may take it for one.
fn job(
    version: &NodeScalerVersion,
    pools: &NodeScalerConfig,
    reservation: &PlannedPlaceholder,
    node_pod: &NodePod,
    anti_affinity: Option<&Value>,
) -> Value {
    let amounts = node_pod.requests.iter().filter(|(name, _)| &**name != "pods");
    let requests: Map<_, _> = amounts.map(|(name, amount)| (name.to_string(), amount.with_suffix().into())).collect();

    // A term with no namespace means the pod's own, and the placeholder runs in another.
    let mut apart = anti_affinity.and_then(Value::as_array).cloned().unwrap_or_default();
    for term in apart.iter_mut().filter(|term| term["namespaces"].is_null() && term["namespaceSelector"].is_null()) {
        term["namespaces"] = json!([node_pod.namespace]);
    }

    let (constraints, required) = (&reservation.constraints, "requiredDuringSchedulingIgnoredDuringExecution");
    let selector = constraints.node_selector.0.iter().map(|one| (one.key.clone(), json!(one.values.first())));
    let labels = json!({marks::PLACEHOLDER: version.handle.name});
    let seconds = reservation.until.duration_since(Timestamp::now()).as_secs().max(0) + 60;
    json!({
        "metadata": {"name": reservation.name, "labels": labels, "ownerReferences": [version.handle.as_owner()]},
        "spec": {
            "backoffLimit": 0,
            // These two end it even if the controller never comes back.
            "activeDeadlineSeconds": seconds,
            "ttlSecondsAfterFinished": 60,
            "template": {
                "metadata": {"labels": labels, "annotations": {marks::SAFE_TO_EVICT: "false"}},
                "spec": {
                    "priorityClassName": CLASS,
                    "restartPolicy": "Never",
                    "terminationGracePeriodSeconds": 0,
                    "automountServiceAccountToken": false,
                    "nodeSelector": selector.collect::<Map<_, _>>(),
                    "tolerations": constraints.tolerations,
                    "affinity": {"nodeAffinity": {required: {"nodeSelectorTerms": constraints.terms}}, "podAntiAffinity": {required: apart}},
                    "securityContext": {"runAsNonRoot": true, "runAsUser": 65535, "seccompProfile": {"type": "RuntimeDefault"}},
                    "containers": [{
                        "name": "placeholder",
                        "image": pools.placeholder_image,
                        // An extended resource needs a limit that equals its request.
                        "resources": {"requests": requests, "limits": limits(&requests)},
                        "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
                    }],
                },
            },
        },
    })
}

fn limits(requests: &Map<String, Value>) -> Map<String, Value> {
    requests.clone().into_iter().filter(|(name, _)| name.contains('/') || name.starts_with("hugepages-")).collect()
}
