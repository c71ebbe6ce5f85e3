//! Words the JSON patch that pins a pod to a zone.

use leeboard_api::marks;
use leeboard_core::pod::Pin;
use leeboard_core::scale_in::DeletionCost;
use serde_json::{Value, json};

use crate::kube_api::{IgnoredField, PartialObject};

/// `None` if the pod's affinity has a shape that the API server would refuse.
pub(super) fn pinning(
    pod: &PartialObject<Value, IgnoredField>,
    topology_key: &str,
    pin: &Pin,
    cost: DeletionCost,
) -> Option<Value> {
    let mut annotations = pod.metadata.annotations.clone().unwrap_or_default();
    annotations.insert(marks::PIN.into(), format!("{}/{}", pin.zone, pin.ticket));
    let has_own_cost = annotations.contains_key(marks::COSTS[0]);
    if !has_own_cost {
        let costs = marks::COSTS.into_iter().zip(cost.to_annotations());
        annotations.extend(costs.filter_map(|(name, value)| Some((name.to_owned(), value?.to_string()))));
    }

    let affinity = narrowed(&pod.spec.as_ref()?["affinity"], topology_key, &pin.zone)?;
    Some(json!([
        {"op": "add", "path": "/metadata/annotations", "value": annotations},
        {"op": "add", "path": "/spec/affinity", "value": affinity},
    ]))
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
