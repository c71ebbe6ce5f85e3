//! Reads from a member's autoscaler the fields that say what its load asks for.

use jiff::SignedDuration;
use leeboard_api::Span;
use leeboard_core::Quantity;
use leeboard_core::fleet::{ReportedDecision, ReportedHpa, ReportedPodScaler};
use serde::Deserialize;
use serde_json::Value;

use super::autoscaler::{count, items};

pub(super) fn hpa(hpa: &Value) -> ReportedHpa {
    let status = &hpa["status"];
    let conditions = items(&status["conditions"]);
    let is_true = |kind: &str| conditions.iter().any(|one| one["type"] == kind && one["status"] == "True");
    // An HPA reports its metrics in the order of its spec.
    let metrics = items(&hpa["spec"]["metrics"]).iter().zip(items(&status["currentMetrics"]));

    ReportedHpa {
        is_active: is_true("ScalingActive"),
        is_limited: is_true("ScalingLimited"),
        is_capped: conditions.iter().any(|one| one["reason"] == "TooManyReplicas"),
        current_replicas: count(&status["currentReplicas"]).unwrap_or(0),
        desired_replicas: count(&status["desiredReplicas"]).unwrap_or(0),
        readings: metrics.filter_map(|(spec, status)| reading_and_target(spec, status)).collect(),
    }
}

fn reading_and_target(spec: &Value, status: &Value) -> Option<(Quantity, Quantity)> {
    let sources = ["resource", "containerResource", "pods", "object", "external"];
    let source = sources.into_iter().find(|source| spec[source].is_object())?;
    let (current, target) = (&status[source]["current"], &spec[source]["target"]);
    let field = match target["type"].as_str()? {
        "Utilization" => "averageUtilization",
        "AverageValue" => "averageValue",
        _ => "value",
    };
    Quantity::deserialize(&current[field]).ok().zip(Quantity::deserialize(&target[field]).ok())
}

pub(super) fn pod_scaler(scaler: &Value) -> ReportedPodScaler {
    let (spec, status) = (&scaler["spec"], &scaler["status"]);
    ReportedPodScaler {
        decision: ReportedDecision::deserialize(&status["decision"]).ok(),
        is_behind: status["observedGeneration"] != scaler["metadata"]["generation"],
        interval: Span::deserialize(&spec["interval"]).map_or(SignedDuration::ZERO, |span| span.0),
        min_replicas: count(&spec["minReplicas"]).unwrap_or(1),
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_member_that_runs_a_later_version_still_says_what_it_wants() {
        let now = Timestamp::UNIX_EPOCH;
        let metric = json!({"name": "lag", "meaning": "Backlog", "proposals": [{"rule": "Drained", "replicas": 7}]});
        let zone = json!({"name": "a", "state": "Evacuated", "proposed": 7});
        let decision = json!({"time": now, "wanted": 7, "metrics": [metric], "zones": [zone]});
        assert_eq!(pod_scaler(&json!({"status": {"decision": decision}})).wanted(false, now), Ok(7));
    }
}
