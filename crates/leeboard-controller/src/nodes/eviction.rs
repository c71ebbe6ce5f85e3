//! Evicts one pod of a drain into the room that its placeholder has kept.

use kube::core::params::{DeleteParams, Preconditions};
use leeboard_core::Note;
use leeboard_core::nodes::{NodePod, PlannedEviction, PodRole};

use super::inventory::PodInventory;
use super::placeholders;
use crate::context::Context;
use crate::kube_api::{CallError, Kind, Uid, WriteRequest};

pub(super) async fn evict(context: &Context, inventory: &PodInventory, eviction: &PlannedEviction) -> Result<(), Note> {
    let Some(node_pod) = inventory.node_pods.iter().find(|node_pod| node_pod.uid == eviction.pod) else {
        return Ok(());
    };
    // The room is given up only once the eviction is known to be allowed.
    if !is_allowed(context, node_pod).await? {
        return Ok(());
    }

    let evicted = async {
        placeholders::delete(context, &eviction.placeholder).await?;
        if let PodRole::Replica(owner) = &node_pod.role {
            context.pinning_plans.set_destination(Uid::parse(owner), eviction.landing.clone());
        }
        context.api.write(eviction_of(node_pod)).await
    };
    was_accepted(node_pod, evicted.await).map(drop)
}

/// Tries the pod's eviction as a dry run.
pub(super) async fn is_allowed(context: &Context, node_pod: &NodePod) -> Result<bool, Note> {
    was_accepted(node_pod, context.api.write(eviction_of(node_pod).dry_run()).await)
}

fn eviction_of(node_pod: &NodePod) -> WriteRequest {
    let same_pod = Preconditions { uid: Some(node_pod.uid.clone()), resource_version: None };
    Kind::POD.within(&node_pod.namespace).object(&node_pod.name).evict(&DeleteParams::default().preconditions(same_pod))
}

fn was_accepted(node_pod: &NodePod, answer: Result<String, CallError>) -> Result<bool, Note> {
    match answer {
        Ok(_) => Ok(true),
        // The next round sees the budget that refused, or that the pod has gone.
        Err(CallError { code: Some(404 | 409 | 429), .. }) => Ok(false),
        Err(error) => Err(error.note(format!("evict pod {}", node_pod.path()))),
    }
}
