//! The Jobs that hold room for a node's pods. A bare pod's deadline never fires while it is Pending, and a Deployment
//! would replace a pod that was preempted.

use jiff::Timestamp;
use kube::core::params::{DeleteParams, ListParams};
use leeboard_api::marks;
use leeboard_api::node_scaler::NodeScalerConfig;
use leeboard_core::Note;
use leeboard_core::nodes::{NodePod, Placeholder, PlannedPlaceholder};
use serde_json::{Map, Value, json};

use super::inventory::PodInventory;
use super::version::NodeScalerVersion;
use crate::context::Context;
use crate::kube_api::{CallError, Collection, Kind, MetadataOnly, PartialObject, Unread};

const CLASS: &str = "leeboard-placeholder";
/// The lowest for which Cluster Autoscaler still orders a node.
const PRIORITY: i32 = -10;
const JOB_NAME: &str = "batch.kubernetes.io/job-name";

fn jobs(context: &Context) -> Collection {
    Kind::JOB.within(&context.settings.namespace)
}

/// One NodeScaler's placeholders, given their pods.
pub(super) async fn read(context: &Context, owner: &str, pods: &[NodePod]) -> Result<Vec<Placeholder>, CallError> {
    let mut declined = Vec::new();
    if pods.iter().any(|pod| pod.unschedulable_since.is_some()) {
        let events = Kind::EVENT.within(&context.settings.namespace);
        let note = |event: Value| {
            // Cluster Autoscaler says the same while a pool that would match is in backoff or at its maximum.
            let is_passing =
                event["message"].as_str().is_some_and(|why| why.contains("backoff") || why.contains("max "));
            declined.extend((!is_passing).then(|| event["involvedObject"]["uid"].clone()));
        };
        context.api.list(&events, ListParams::default().fields("reason=NotTriggerScaleUp"), note).await?;
    }
    let mut placeholders = Vec::new();
    let add = |job: PartialObject<Unread, Value>| {
        let pod = pods.iter().find(|pod| pod.labels.get(JOB_NAME) == Some(job.name()) && !pod.terminating);
        placeholders.push(Placeholder {
            name: job.name().to_owned(),
            running_on: pod.filter(|pod| pod.ready).and_then(|pod| pod.node.clone()),
            unschedulable: pod.is_some_and(|pod| pod.unschedulable_since.is_some()),
            failed: job
                .status
                .as_ref()
                .is_some_and(|status| ["failed", "succeeded"].iter().any(|end| status[end].as_u64() > Some(0))),
            declined: pod.is_some_and(|pod| pod.node.is_none() && declined.iter().any(|uid| *uid == *pod.uid)),
        });
    };
    let own = ListParams::default().labels(&format!("{}={owner}", marks::PLACEHOLDER));
    context.api.list(&jobs(context), own, add).await?;
    Ok(placeholders)
}

pub(super) async fn create(
    context: &Context,
    entry: &NodeScalerVersion,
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
        let job = job(entry, pools, reservation, node_pod, inventory.anti_affinity.get(&node_pod.uid));
        made(context.api.write(jobs(context).create(&job)).await)
            .map_err(|error| error.note("create a placeholder Job"))?;
    }
    Ok(())
}

/// It copies what the scheduler reads of the pod, but not its labels: no Service or budget may take it for one.
fn job(
    entry: &NodeScalerVersion,
    pools: &NodeScalerConfig,
    reservation: &PlannedPlaceholder,
    node_pod: &NodePod,
    anti_affinity: Option<&Value>,
) -> Value {
    let amounts = node_pod.requests.iter().filter(|(name, _)| &**name != "pods");
    let requests: Map<_, _> = amounts.map(|(name, amount)| (name.to_string(), amount.with_suffix().into())).collect();
    let mut apart = anti_affinity.and_then(Value::as_array).cloned().unwrap_or_default();
    for term in apart.iter_mut().filter(|term| term["namespaces"].is_null() && term["namespaceSelector"].is_null()) {
        term["namespaces"] = json!([node_pod.namespace]);
    }
    let (constraints, required) = (&reservation.constraints, "requiredDuringSchedulingIgnoredDuringExecution");
    let selector = constraints.node_selector.0.iter().map(|one| (one.key.clone(), json!(one.values.first())));
    let labels = json!({marks::PLACEHOLDER: entry.handle.name});
    let seconds = reservation.until.duration_since(Timestamp::now()).as_secs().max(0) + 60;
    json!({
        "metadata": {"name": reservation.name, "labels": labels, "ownerReferences": [entry.handle.as_owner()]},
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

/// The room is free when this returns.
pub(super) async fn delete(context: &Context, name: &str) -> Result<(), CallError> {
    match context.api.write(jobs(context).object(name).delete(&DeleteParams::background())).await {
        Err(error) if !error.is_not_found() => return Err(error),
        _ => {}
    }

    let (pods, at_once) = (Kind::POD.within(&context.settings.namespace), DeleteParams::default().grace_period(0));
    context.api.write(pods.delete_matching(&format!("{JOB_NAME}={name}"), &at_once)).await.map(drop)
}

/// Deletes every placeholder that is neither `wanted` nor of a NodeScaler that is `halted`, and says whether that worked.
pub(super) async fn sweep(context: &Context, wanted: &[&str], halted: &[&str]) -> bool {
    let swept = async {
        let mut names = Vec::new();
        let add = |job: MetadataOnly| {
            let owner = job.metadata.labels.as_ref().and_then(|labels| labels.get(marks::PLACEHOLDER));
            if owner.is_none_or(|owner| !halted.contains(&owner.as_str())) {
                names.push(job.name().to_owned());
            }
        };
        context.api.list(&jobs(context), ListParams::default().labels(marks::PLACEHOLDER), add).await?;
        for name in names.iter().filter(|name| !wanted.contains(&name.as_str())) {
            delete(context, name).await?;
        }
        Ok::<(), CallError>(())
    };
    swept.await.inspect_err(|error| tracing::warn!(%error, "cannot delete placeholders")).is_ok()
}
