//! Reads from a member's autoscaler what its load asks for, whatever its bounds.

use jiff::{SignedDuration, Timestamp};
use leeboard_api::Span;
use leeboard_core::{Note, Quantity, Reason, fleet};
use serde::Deserialize;
use serde_json::Value;

use super::autoscaler::{count, items};

/// A PodScaler with no news writes its status once a minute.
const STALE_AFTER: SignedDuration = SignedDuration::from_mins(2);

/// The part of a PodScaler's decision that the hub needs. The member may run a later version, which records more.
#[derive(Deserialize)]
struct Decision {
    time: Timestamp,
    #[serde(default)]
    wanted: u32,
    blocked: Option<Note>,
    #[serde(default)]
    metrics: Vec<Metric>,
    #[serde(default)]
    zones: Vec<Zone>,
}

#[derive(Deserialize)]
struct Metric {
    proposals: Vec<Proposal>,
}

#[derive(Deserialize)]
struct Proposal {
    zone: Option<String>,
    replicas: u32,
    problem: Option<Note>,
}

#[derive(Deserialize)]
struct Zone {
    proposed: u32,
}

pub(super) fn of_hpa(hpa: &Value) -> Result<u32, Note> {
    let status = &hpa["status"];
    let holds =
        |kind: &str| items(&status["conditions"]).iter().any(|one| one["type"] == kind && one["status"] == "True");
    if !holds("ScalingActive") {
        return Err(Reason::NoData.note("its HPA is not ScalingActive; run kubectl describe hpa there"));
    }
    // An HPA reports its metrics in the order of its spec.
    let pairs =
        items(&hpa["spec"]["metrics"]).iter().zip(items(&status["currentMetrics"])).filter_map(|(spec, read)| {
            let sources = ["resource", "containerResource", "pods", "object", "external"];
            let source = sources.into_iter().find(|source| spec[source].is_object())?;
            let (current, target) = (&read[source]["current"], &spec[source]["target"]);
            let field = match target["type"].as_str()? {
                "Utilization" => "averageUtilization",
                "AverageValue" => "averageValue",
                _ => "value",
            };
            Quantity::deserialize(&current[field]).ok().zip(Quantity::deserialize(&target[field]).ok())
        });
    let current = count(&status["currentReplicas"]).unwrap_or(0);
    // An HPA with a tolerance below the default asks for more at a reading that `demand` takes to be on target.
    let is_capped = items(&status["conditions"]).iter().any(|one| one["reason"] == "TooManyReplicas");
    let unbounded =
        fleet::demand(current, pairs).map(|wanted| wanted.saturating_add((is_capped && wanted == current).into()));
    Ok(unbounded.filter(|_| holds("ScalingLimited")).or(count(&status["desiredReplicas"])).unwrap_or(0))
}

/// With `just_written`, its status has had no time to catch up with the hub's own change.
pub(super) fn of_pod_scaler(scaler: &Value, just_written: bool, now: Timestamp) -> Result<u32, Note> {
    let (spec, status) = (&scaler["spec"], &scaler["status"]);
    let stale = || Reason::StaleData.note("its PodScaler's status is not current; check that Leeboard runs there");
    let decision = Decision::deserialize(&status["decision"]).map_err(|_| stale())?;
    let interval = Span::deserialize(&spec["interval"]).map_or(SignedDuration::ZERO, |span| span.0);
    let is_behind = status["observedGeneration"] != scaler["metadata"]["generation"] && !just_written;
    if is_behind || now.duration_since(decision.time) > STALE_AFTER.saturating_add(interval) {
        return Err(stale());
    }
    if let Some(note) = &decision.blocked {
        return Err(Reason::NoData.note(format!("its PodScaler does not scale ({}); describe it there", note.reason)));
    }
    let proposals = || decision.metrics.iter().flat_map(|metric| &metric.proposals);
    if proposals().all(|proposal| proposal.problem.is_some()) {
        return Err(Reason::NoData.note("its PodScaler can read no metric; describe it there"));
    }
    if decision.wanted > count(&spec["minReplicas"]).unwrap_or(1) {
        return Ok(decision.wanted);
    }
    // `wanted` is never below minReplicas, and the proposals are.
    let by_zone = decision.zones.iter().map(|zone| zone.proposed).fold(0, u32::saturating_add);
    let in_all = proposals().filter(|proposal| proposal.zone.is_none()).map(|proposal| proposal.replicas);
    Ok(in_all.fold(by_zone, u32::max).min(decision.wanted))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_member_that_runs_a_later_version_still_says_what_it_wants() {
        let now = Timestamp::UNIX_EPOCH;
        let metric = json!({"name": "lag", "meaning": "Backlog", "proposals": [{"rule": "Drained", "replicas": 7}]});
        let zone = json!({"name": "a", "state": "Evacuated", "proposed": 7});
        let decision = json!({"time": now, "wanted": 7, "metrics": [metric], "zones": [zone]});
        assert_eq!(of_pod_scaler(&json!({"status": {"decision": decision}}), false, now), Ok(7));
    }
}
