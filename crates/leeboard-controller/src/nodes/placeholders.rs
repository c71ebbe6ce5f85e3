//! The Jobs that hold room for a node's pods. A bare pod's deadline never fires while it is Pending, and a Deployment
//! would replace a pod that was preempted.

use kube::core::params::{DeleteParams, ListParams};
use leeboard_api::marks;
use leeboard_core::nodes::autoscaler::fits_no_template;
use leeboard_core::nodes::{NodePod, Placeholder};
use serde_json::Value;

use crate::context::Context;
use crate::kube_api::{CallError, Collection, IgnoredField, Kind, MetadataOnly, PartialObject};

const JOB_NAME: &str = "batch.kubernetes.io/job-name";

pub(super) fn jobs(context: &Context) -> Collection {
    Kind::JOB.within(&context.settings.namespace)
}

/// One NodeScaler's placeholders, given their pods.
pub(super) async fn read(context: &Context, owner: &str, pods: &[NodePod]) -> Result<Vec<Placeholder>, CallError> {
    let mut declined = Vec::new();
    if pods.iter().any(|pod| pod.unschedulable_since.is_some()) {
        let events = Kind::EVENT.within(&context.settings.namespace);
        let note = |event: Value| {
            let is_declined = event["message"].as_str().is_some_and(fits_no_template);
            declined.extend(is_declined.then(|| event["involvedObject"]["uid"].clone()));
        };
        context.api.list(&events, ListParams::default().fields("reason=NotTriggerScaleUp"), note).await?;
    }

    let mut placeholders = Vec::new();
    let add = |job: PartialObject<IgnoredField, Value>| {
        let pod = pods.iter().find(|pod| pod.labels.get(JOB_NAME) == Some(job.name()) && !pod.terminating);
        let status = job.status.as_ref().unwrap_or(&Value::Null);
        placeholders.push(Placeholder {
            name: job.name().to_owned(),
            running_on: pod.filter(|pod| pod.ready).and_then(|pod| pod.node.clone()),
            unschedulable: pod.is_some_and(|pod| pod.unschedulable_since.is_some()),
            failed: ["failed", "succeeded"].iter().any(|end| status[end].as_u64() > Some(0)),
            declined: pod.is_some_and(|pod| pod.node.is_none() && declined.iter().any(|uid| *uid == *pod.uid)),
        });
    };
    let own = ListParams::default().labels(&format!("{}={owner}", marks::PLACEHOLDER));
    context.api.list(&jobs(context), own, add).await?;
    Ok(placeholders)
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
