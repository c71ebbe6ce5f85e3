//! Every key that a released decision can have is read and written back. The recorded releases show only some of them.

use leeboard_core::nodes::servers::{CloudId, ServerOrder};
use leeboard_core::{fleet, nodes, replicas};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

const AT: &str = "2026-01-01T00:00:00Z";

fn note() -> Value {
    json!({"reason": "ApiError", "message": "why"})
}

fn wait() -> Value {
    json!({"reason": "Draining", "message": "why", "until": AT})
}

/// A later version may add keys.
fn contains(whole: &Value, part: &Value) -> bool {
    match part {
        Value::Object(fields) => fields.iter().all(|(key, field)| contains(&whole[key], field)),
        Value::Array(items) => items.iter().enumerate().all(|(index, item)| contains(&whole[index], item)),
        _ => whole == part,
    }
}

fn survives<ReplicaDecision: Serialize + DeserializeOwned>(stored: Value) {
    let written = json!(serde_json::from_value::<ReplicaDecision>(stored.clone()).unwrap());
    assert!(contains(&written, &stored), "{stored} became {written}");
}

#[test]
fn a_pod_scalers_decision_keeps_every_key() {
    let proposal = json!({
        "zone": "a", "value": "1", "mean": "2", "readAt": AT, "pods": 1, "setAside": 1, "rule": "Cautious", "replicas": 1,
        "problem": note(),
    });
    let zone = json!({
        "name": "a", "state": "Full", "current": 1, "ready": 1, "proposed": 1, "needed": 1, "planned": 1, "retryAt": AT,
        "drifting": true,
    });
    survives::<replicas::ReplicaDecision>(json!({
        "time": AT, "current": 1, "wanted": 1, "desired": 1, "leading": "cpu", "zones": [zone], "victims": ["web-1"],
        "metrics": [{"name": "cpu", "meaning": "Total", "target": "1", "proposals": [proposal]}],
        "pinning": note(), "ranking": note(), "limits": [note()], "blocked": note(), "waiting": wait(), "action": note(),
    }));
}

#[test]
fn every_rule_keeps_its_stored_name() {
    for rule in ["Divided", "WithinTolerance", "Cautious", "Surge", "Held", "NoPods", "Given", "Input"] {
        survives::<replicas::Proposal>(json!({"rule": rule}));
    }
}

#[test]
fn a_fleet_scalers_decision_keeps_every_key() {
    let bounds = json!({"min": 1, "max": 2});
    let member = json!({
        "name": "eu", "weight": 1, "grant": bounds, "goal": bounds, "epoch": 1, "confirmedAt": AT, "charged": 1, "assured": 1,
        "unreachableSince": AT, "reassigned": true, "contest": {"writer": "argocd", "at": AT, "bounds": bounds},
        "current": 1, "wanted": 1, "problem": note(), "short": note(),
    });
    survives::<fleet::FleetDecision>(json!({
        "time": AT, "bounds": bounds, "members": [member], "roundAt": AT, "transfer": note(), "nextRound": AT,
        "conflict": note(), "blocked": note(),
    }));
}

#[test]
fn a_node_scalers_decision_keeps_every_key() {
    let step = json!({
        "node": "a", "to": ["spot"], "shrinking": true, "started": AT, "deadline": AT, "draining": true,
        "passengers": [{"pod": "shop/web-1", "uid": "1", "placeholder": "job"}],
        "awaited": {"pod": "shop/web-2", "uid": "2", "owner": "3", "ready": 1, "since": AT},
    });
    let order = json!({
        "name": "a", "pool": "spot", "cause": "a pod", "attempts": 1, "at": AT, "exists": true, "actions": [7], "failure": note(),
    });
    let pool =
        json!({"resting": wait(), "failures": 1, "labels": {"a": "b"}, "allocatable": {"cpu": "4"}, "offer": "1"});
    let server = json!({"joined": true, "excludedSince": AT, "nodeGoneSince": AT, "refusal": wait(), "refusals": 1});
    survives::<nodes::servers::ServerLedger>(json!({"servers": {"a": server}}));
    survives::<nodes::NodeDecision>(json!({
        "time": AT, "pools": [{"name": "spot", "priority": 1, "nodes": 1, "unavailable": note()}],
        "findings": [note()], "blocked": note(), "move": step, "waiting": wait(), "kept": [{"node": "a", "why": "why"}],
        "emptied": [{"node": "a", "since": AT}], "destinations": ["a"], "underused": {"a": AT}, "failures": 1,
        "nextTry": AT, "outcome": note(),
        "ledger": {"orders": [order], "pools": {"spot": pool}, "halt": wait(), "retiring": {"a": "b"}, "refused": ["1"]},
    }));
}

#[test]
fn an_orders_numeric_ids_stay_numbers_and_any_other_id_comes_back_as_it_was() {
    let cases = [
        ("7", json!(7)),
        ("9223372036854775807", json!(i64::MAX)),
        ("9223372036854775808", json!("9223372036854775808")),
        ("007", json!("007")),
        ("+7", json!("+7")),
        ("i-0abc", json!("i-0abc")),
    ];
    for (id, stored) in cases {
        let order: ServerOrder = serde_json::from_value(json!({"actions": [stored]})).unwrap();
        assert_eq!(order.actions, [CloudId::new(id)]);
        assert_eq!(json!(order)["actions"], json!([stored]));
    }
}
