//! Answers one admission request. Whatever happens, the pod is allowed.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use axum::Json;
use axum::extract::{FromRequest, Path, Request, State};
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use jiff::Timestamp;
use k8s_openapi::ByteString;
use leeboard_api::marks;
use leeboard_core::pod::Pin;
use leeboard_core::scale_in::DeletionCost;
use leeboard_core::zones::{NewPodPlacement, PodScheduling, ZoneState, survey};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::cache::{self, PodPlacementSpec};
use crate::context::Context;
use crate::kube_api::{PartialObject, Uid, Unread};
use crate::listener::IDLE;
use crate::pinning::PinningPlan;

/// How long a pod waits for the cache to show why its ReplicaSet asks for it.
const CACHE_LAG: Duration = Duration::from_millis(300);

#[derive(Deserialize)]
struct AdmissionReview {
    request: AdmissionRequest,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AdmissionRequest {
    uid: String,
    namespace: String,
    #[serde(default)]
    dry_run: bool,
    object: PartialObject<Value, Unread>,
}

pub(super) async fn admit(State(context): State<Arc<Context>>, Path(path): Path<String>, request: Request) -> Response {
    if path.rsplit('/').next() != Some(context.registration.path.lock().as_str()) {
        return StatusCode::NOT_FOUND.into_response();
    }
    let admission = match tokio::time::timeout(IDLE, Json::<AdmissionReview>::from_request(request, &())).await {
        Ok(Ok(review)) => review.0.request,
        Ok(Err(rejection)) => return rejection.into_response(),
        Err(_) => return StatusCode::REQUEST_TIMEOUT.into_response(),
    };
    let mut response = json!({"uid": admission.uid, "allowed": true});
    let leads = context.api.leads();
    if leads && let Some(patch) = pin(&context, &admission).await {
        response["patchType"] = "JSONPatch".into();
        response["patch"] = json!(ByteString(patch.to_string().into_bytes()));
    }
    let review = Json(json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}));
    // The API server keeps its connections, and would go on asking a follower.
    ((!leads).then_some([(http::header::CONNECTION, "close")]), review).into_response()
}

async fn pin(context: &Context, admission: &AdmissionRequest) -> Option<Value> {
    let set = Uid::of_controller(&admission.object.metadata);
    let find_set = || context.cache.workloads.sets.lock().get_in(&admission.namespace, set).cloned();
    cache::shows(CACHE_LAG, || find_set().is_some()).await;
    let owner = find_set()?.owner;
    let pinning_plan = context.pinning_plans.find(set, owner)?;

    // A ReplicaSet that looks full has grown or lost a pod, which the cache is about to show, or had a pod refused.
    let lacking = || {
        let replicas = find_set().map_or(0, |set| set.replicas as usize);
        let pods = context.cache.pods.state.lock();
        let live = pods.table.under(&admission.namespace, set).filter(|pod| pod.is_live()).count();
        (replicas.saturating_sub(live), pods.reservations.get(&set).map_or(0, |all| all.zones().len()))
    };
    let has_room = || matches!(lacking(), (lacking, reserved) if lacking > reserved);
    let refused = !admission.dry_run && !cache::shows(CACHE_LAG, has_room).await;
    let keep = refused.then(|| lacking().0.saturating_sub(1));

    let spec = admission.object.spec.as_ref()?;
    let Some((pin, cost)) =
        reserve(context, admission, &pinning_plan, &PodPlacementSpec::deserialize(spec).ok()?.into(), keep)
    else {
        pinning_plan.unpinned.fetch_add((!admission.dry_run).into(), Ordering::Relaxed);
        return None;
    };
    let mut annotations = admission.object.metadata.annotations.clone().unwrap_or_default();
    annotations.insert(marks::PIN.into(), format!("{}/{}", pin.zone, pin.ticket));
    if !annotations.contains_key(marks::COSTS[0]) {
        let costs = marks::COSTS.into_iter().zip(cost.to_annotations());
        annotations.extend(costs.filter_map(|(name, value)| Some((name.to_owned(), value?.to_string()))));
    }
    Some(json!([
        {"op": "add", "path": "/metadata/annotations", "value": annotations},
        {"op": "add", "path": "/spec/affinity", "value": narrowed(&spec["affinity"], &pinning_plan.zones.topology_key, &pin.zone)?},
    ]))
}

/// Chooses the pod's zone and holds its place there. Only the newest `keep` earlier reservations stay, if given.
fn reserve(
    context: &Context,
    admission: &AdmissionRequest,
    pinning_plan: &PinningPlan,
    template: &PodScheduling,
    keep: Option<usize>,
) -> Option<(Pin, DeletionCost)> {
    // An older ReplicaSet, or another webhook, may have given this pod a claim that the target's template lacks.
    let has_other_claim = template.shared_claims.iter().any(|claim| !pinning_plan.claims.contains(claim));
    if has_other_claim || template.obstacle(&pinning_plan.zones.topology_key).is_some() {
        return None;
    }
    let (set, now) = (Uid::of_controller(&admission.object.metadata), Timestamp::now());
    let topology = context.cache.nodes.topology(&pinning_plan.zones.topology_key);
    // Other webhooks may have narrowed this pod beyond its template.
    let zones = survey(&pinning_plan.zones, &template.constraints, topology.nodes.iter().map(|node| &**node));
    let fits = |name: &str| zones.iter().any(|zone| zone.name == name && zone.state == ZoneState::Open);

    let pods = &mut *context.cache.pods.state.lock();
    pods.reservations.retain(|_, reservations| {
        reservations.lapse(now);
        reservations.zones().len() > 0
    });
    let reservations = pods.reservations.entry(set).or_default();
    reservations.keep_newest(keep.unwrap_or(usize::MAX));
    let live = pods.table.under(&admission.namespace, set).filter(|pod| pod.is_live());
    let landing = if admission.dry_run { None } else { context.pinning_plans.take_destination(set) };
    let landing = landing.as_deref().and_then(|node| topology.zone_of(node)).filter(|zone| fits(zone));
    let placement = match landing {
        Some(zone) => NewPodPlacement { zone: zone.into(), cost: 0 },
        None => pinning_plan.aim.place(live.filter_map(|pod| topology.place(pod)).chain(reservations.zones()), fits)?,
    };
    let pin = Pin { zone: placement.zone, ticket: rand::random() };
    if !admission.dry_run {
        reservations.add(pin.clone(), now);
    }
    Some((pin, DeletionCost::Standing(placement.cost)))
}

/// The pod's affinity, limited to one zone. Terms are alternatives, so the pin joins each and adds none.
fn narrowed(affinity: &Value, key: &str, zone: &str) -> Option<Value> {
    fn field<'a>(object: &'a mut Value, name: &str) -> Option<&'a mut Value> {
        (object.is_null() || object.is_object()).then(|| &mut object[name])
    }
    let pin = json!({"key": key, "operator": "In", "values": [zone]});
    let mut affinity = affinity.clone();
    let path = ["nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms"];
    let terms = path.into_iter().try_fold(&mut affinity, field)?;
    let Some(own) = terms.as_array_mut().filter(|own| !own.is_empty()) else {
        *terms = json!([{"matchExpressions": [pin]}]);
        return Some(affinity);
    };
    for term in own {
        let list = |name: &str| term[name].as_array().cloned().unwrap_or_default();
        let (mut expressions, fields) = (list("matchExpressions"), list("matchFields"));
        // An empty term matches no node, and must go on doing so.
        if !expressions.is_empty() || !fields.is_empty() {
            expressions.push(pin.clone());
            *field(term, "matchExpressions")? = expressions.into();
        }
    }
    Some(affinity)
}
