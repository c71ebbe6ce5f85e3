//! What the controller would refuse in a FleetScaler, and the limits that it could not all meet.

use leeboard_api::Invalid;
use leeboard_api::fleet_scaler::{Fleet, FleetScalerSpec};
use leeboard_core::fleet::ReplicaBounds;
use serde_json::Value;

fn fleet(object: &Value) -> Result<Fleet, Invalid> {
    let annotations = serde_json::from_value(object["metadata"]["annotations"].clone()).unwrap_or_default();
    Invalid::parse::<FleetScalerSpec>("spec", &object["spec"].to_string())?.resolve("", "", &annotations)
}

pub(super) fn resolve(object: &Value) -> Vec<Invalid> {
    fleet(object).err().into_iter().collect()
}

pub(super) fn lint(object: &Value) -> Vec<Invalid> {
    let Ok(Fleet { policy, .. }) = fleet(object) else { return Vec::new() };
    let sum =
        |of: fn(ReplicaBounds) -> u32| policy.members.iter().map(|member| u64::from(of(member.limits))).sum::<u64>();
    let (floors, ceilings) = (sum(|limits| limits.min.max(1)), sum(|limits| limits.max));
    if floors > policy.bounds.max.into() {
        vec![Invalid::new(
            "spec.maxReplicas",
            format!("the clusters' minReplicas add up to {floors}; raise it or lower them"),
        )]
    } else if ceilings < policy.bounds.min.into() {
        vec![Invalid::new(
            "spec.minReplicas",
            format!("the clusters' maxReplicas add up to {ceilings}; lower it or raise them"),
        )]
    } else {
        Vec::new()
    }
}
