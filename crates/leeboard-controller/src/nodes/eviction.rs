//! Evicts one pod of a drain into the room that its placeholder has kept.

use kube::core::params::{DeleteParams, Preconditions};
use leeboard_core::Note;
use leeboard_core::nodes::{PlannedEviction, PodRole};

use super::inventory::PodInventory;
use super::placeholders;
use crate::context::Context;
use crate::kube_api::{CallError, Kind, Uid};

pub(super) async fn evict(context: &Context, inventory: &PodInventory, eviction: &PlannedEviction) -> Result<(), Note> {
    let Some(node_pod) = inventory.node_pods.iter().find(|node_pod| node_pod.uid == eviction.pod) else {
        return Ok(());
    };
    let pod = Kind::POD.within(&node_pod.namespace).object(&node_pod.name);
    let same_pod = Preconditions { uid: Some(node_pod.uid.clone()), resource_version: None };
    let options = DeleteParams::default().preconditions(same_pod);

    let evicted = async {
        // The room is given up only once the eviction is known to be allowed.
        context.api.write(pod.evict(&options).dry_run()).await?;
        placeholders::delete(context, &eviction.placeholder).await?;
        if let PodRole::Replica(owner) = &node_pod.role {
            context.pinning_plans.set_destination(Uid::parse(owner), eviction.landing.clone());
        }
        context.api.write(pod.evict(&options)).await
    };
    match evicted.await {
        // The next round sees the budget that refused, or that the pod has gone.
        Ok(_) | Err(CallError { code: Some(404 | 409 | 429), .. }) => Ok(()),
        Err(error) => Err(error.note(format!("evict pod {}", node_pod.path()))),
    }
}
