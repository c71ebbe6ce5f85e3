//! `leeboard check` beside the API server.

use anyhow::ensure;
use serde_json::{Value, json};
use testbed::{merge, offline, scenario};

fn cases() -> Vec<(bool, Value)> {
    let spec = |spec: Value| json!({"spec": spec});
    let target = |target: Value| {
        spec(json!({"metrics": [{"type": "External", "external": {"metric": {"name": "queue"}, "target": target}}]}))
    };
    let amount = |amount: Value| target(json!({"type": "AverageValue", "averageValue": amount}));
    let metadata = |metadata: Value| json!({"metadata": metadata});
    vec![
        (true, json!({})),
        (true, amount(json!(0.0004))),
        (true, amount(json!("700m"))),
        (true, spec(json!({"zones": {}, "interval": "1m30s", "minReplicas": 2.0}))),
        (true, metadata(json!({"name": "a.b", "annotations": {"Example.com/Note": "any text"}}))),
        (false, amount(json!(0))),
        (false, amount(json!("0m"))),
        (false, amount(json!(-1))),
        (false, target(json!({"type": "Value"}))),
        (false, spec(json!({"minReplica": 2}))),
        (false, spec(json!({"minReplicas": 11}))),
        (false, spec(json!({"minReplicas": 0}))),
        (false, spec(json!({"maxReplicas": "10"}))),
        (false, spec(json!({"maxReplicas": 99_999_999_999_u64}))),
        (false, spec(json!({"mode": "observe"}))),
        (false, spec(json!({"interval": "-5s"}))),
        (false, spec(json!({"fallback": {}}))),
        (false, spec(json!({"metrics": [{"type": "Prometheus"}]}))),
        (false, spec(json!({"zones": {"names": ["a"], "overrides": [{"name": "b"}]}}))),
        (false, spec(json!({"zones": {"overrides": [{"name": "b"}, {"name": "b"}]}}))),
        (false, metadata(json!({"name": "Web"}))),
        (false, metadata(json!({"label": {}}))),
        (false, metadata(json!({"labels": {"team": "a b"}}))),
        (false, metadata(json!({"annotations": {"leeboard.dev/paused": true}}))),
    ]
}

#[test]
fn check_and_a_strict_dry_run_agree() {
    scenario(async |env| {
        let file = tempfile::NamedTempFile::new()?;
        let path = file.path().to_string_lossy();
        for (is_good, change) in cases() {
            let mut object = json!({
                "apiVersion": "leeboard.dev/v1alpha1", "kind": "PodScaler", "metadata": {"name": "web"},
                "spec": {"scaleTargetRef": {"kind": "Deployment", "name": "web"}, "maxReplicas": 10},
            });
            merge(&mut object, change.clone());
            std::fs::write(&file, serde_saphyr::to_string(&object)?)?;
            let (dry_run, check) = (["create", "--dry-run=server", "--validate=strict", "-f", &path], ["check", &path]);
            let (server, check) = tokio::join!(env.kubectl(&dry_run), offline(&check));
            ensure!([server.is_ok(), check.is_ok()] == [is_good; 2], "{change}: server {server:?}, check {check:?}");
        }
        Ok(())
    });
}
