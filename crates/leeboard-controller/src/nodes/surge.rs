//! A drain's side of a surge: it reads the PodScalers' offers, frees the room, and passes each request on.

use std::collections::{BTreeSet, HashMap};

use leeboard_api::node_scaler::NodeScalerStatus;
use leeboard_core::Note;
use leeboard_core::nodes::{BudgetCounts, MinAvailable, NodePod, PlannedSurge, PodRole, is_shareable};
use leeboard_core::replicas::{SurgeOffer, SurgeRequest, SurgeStep};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::inventory::PodInventory;
use super::{eviction, placeholders};
use crate::context::Context;
use crate::kube_api::{IgnoredField, Kind, PartialObject, Uid};

/// A request for which all has been done that must come first.
pub(super) struct ReadyRequest {
    request: SurgeRequest,
    /// The controller of its pod.
    owner: Uid,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClaimSpec {
    access_modes: Vec<String>,
}

/// Sets `surge_offer` on the pods of the `nodes`.
pub(super) async fn read_offers(
    context: &Context,
    nodes: &BTreeSet<&str>,
    node_pods: &mut [NodePod],
) -> Result<(), Note> {
    let mut by_owner = HashMap::new();
    for node_pod in node_pods {
        let is_at_stake = node_pod.node.as_deref().is_some_and(|node| nodes.contains(node));
        let Some(owner) = owner_of(node_pod).filter(|_| is_at_stake) else { continue };
        node_pod.surge_offer = match by_owner.get(&owner) {
            Some(offer) => *offer,
            None => usable_offer(context, &node_pod.namespace, owner).await?,
        };
        by_owner.insert(owner, node_pod.surge_offer);
    }
    Ok(())
}

/// An offer is of no use if the extra pod could not mount the old one's volumes while that runs.
async fn usable_offer(context: &Context, namespace: &str, owner: Uid) -> Result<SurgeOffer, Note> {
    let workload = context.node_activity.offer_for(namespace, owner).unwrap_or_default();
    let claims = Kind::PERSISTENT_VOLUME_CLAIM.within(namespace);
    for name in workload.template.as_ref().map(|template| &template.shared_claims[..]).unwrap_or_default() {
        let claim = context.api.find_named::<PartialObject<ClaimSpec, IgnoredField>>(&claims, name).await;
        let claim = claim.map_err(|error| error.note(format!("read the volume claim {namespace}/{name}")))?;
        if !claim.and_then(|claim| claim.spec).is_some_and(|spec| is_shareable(&spec.access_modes)) {
            return Ok(SurgeOffer::None);
        }
    }
    Ok(workload.offer)
}

pub(super) fn budget_counts(budget: &PartialObject<Value, Value>) -> BudgetCounts {
    let min_available = budget.spec.as_ref().and_then(|spec| match &spec["minAvailable"] {
        Value::String(percent) => percent.strip_suffix('%')?.parse().ok().map(MinAvailable::Percent),
        pods => pods.as_u64().map(MinAvailable::Pods),
    });
    let count = |field: &str| budget.status.as_ref().and_then(|status| status[field].as_u64()).unwrap_or(0);
    BudgetCounts { min_available, healthy: count("currentHealthy"), expected: count("expectedPods") }
}

/// Does what must come before the request. `None` if it may not be made in this round.
pub(super) async fn prepare(
    context: &Context,
    inventory: &PodInventory,
    PlannedSurge { pod, placeholder, landing, request }: PlannedSurge,
) -> Result<Option<ReadyRequest>, Note> {
    let Some(node_pod) = inventory.node_pods.iter().find(|node_pod| node_pod.uid == pod) else { return Ok(None) };
    let Some(owner) = owner_of(node_pod) else { return Ok(None) };

    if let Some(name) = placeholder {
        placeholders::delete(context, &name).await.map_err(|error| error.note("delete a placeholder Job"))?;
    }
    match request.step {
        SurgeStep::Add => context.pinning_plans.set_destination(owner, landing),
        SurgeStep::Remove if !eviction::is_allowed(context, node_pod).await? => return Ok(None),
        SurgeStep::Remove | SurgeStep::Keep => {}
    }
    Ok(Some(ReadyRequest { request, owner }))
}

/// Passes this round's request on. With none, a stored surge still keeps its extra pod.
pub(super) fn announce(context: &Context, node_scaler: Uid, status: &NodeScalerStatus, ready: Option<ReadyRequest>) {
    let activity = &context.node_activity;
    let Some(ReadyRequest { request, owner }) = ready else {
        let moving = status.decision.as_ref().and_then(|decision| decision.moving.as_ref());
        activity.set_surge(node_scaler, moving.and_then(|moving| moving.surge_request(SurgeStep::Keep)));
        return;
    };

    let workload = activity.offer_for(&request.namespace, owner);
    if activity.set_surge(node_scaler, Some(request))
        && let Some(workload) = workload
    {
        workload.wake.notify_one();
    }
}

/// Announces the surge that an earlier leader stored. No PodScaler starts before every NodeScaler has been listed, so
/// none can take the extra pod for one that the load does not need.
pub(super) fn resume(context: &Context, node_scaler: Uid, status: Option<&RawValue>) {
    if let Some(status) = status.and_then(|status| serde_json::from_str(status.get()).ok()) {
        announce(context, node_scaler, &status, None);
    }
}

fn owner_of(node_pod: &NodePod) -> Option<Uid> {
    match &node_pod.role {
        PodRole::Replica(owner) => Some(Uid::parse(owner)),
        _ => None,
    }
}
