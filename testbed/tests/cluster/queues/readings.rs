//! Scalers that only read, so that many cases can run side by side on one server.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testbed::{Scaler, ScalerSpec, TestEnv, eventually, merge};

use super::checks::store_secret;

/// A metric of one type, such as `Redis`, whose fields are `usual` with `own` merged into them.
pub fn metric(kind: &str, usual: Value, own: Value) -> Value {
    let mut fields = usual;
    fields["target"] = json!({"type": "AverageValue", "averageValue": 1});
    merge(&mut fields, own);
    json!({"type": kind, kind.to_lowercase(): fields})
}

/// A scaler in Observe mode, on a Deployment that has no pods.
pub async fn observe(env: &TestEnv, name: &str, metric: Value) -> Result<Scaler> {
    env.apply_workload(&env.deployment(name, 1).with(json!({"spec": {"paused": true}}))).await?;
    let spec = ScalerSpec::new(name).exact().bounds(1, 100_000);
    env.autoscale(spec.spec(json!({"mode": "Observe", "metrics": [metric]}))).await
}

/// Stores a Secret and gives the field that names it. `hosts` limits where it may be sent.
pub async fn secret(env: &TestEnv, name: &str, data: Value, hosts: Option<&str>) -> Result<Value> {
    let annotations = hosts.map(|hosts| json!({"leeboard.dev/hosts": hosts}));
    store_secret(env, data, json!({"metadata": {"name": name, "annotations": annotations}})).await?;
    Ok(json!({"name": name}))
}

/// Waits until the scaler has read this number, or fails for this reason.
pub async fn gives(scaler: &Scaler, expected: Result<u32, &str>) -> Result<()> {
    let number = match expected {
        Ok(number) => number.to_string(),
        Err(reason) => return scaler.says("ScalingActive", false, reason).await.map(drop),
    };
    eventually(&format!("a reading of {number}"), || async {
        let object = scaler.get().await?;
        let value = &object["status"]["decision"]["metrics"][0]["proposals"][0]["value"];
        ensure!(*value == number, "{} has {value}", object["metadata"]["name"]);
        Ok(())
    })
    .await
}

/// Starts a scaler for each case, and then waits for what each should give.
pub async fn all_give(env: &TestEnv, cases: Vec<(&str, Value, Result<u32, &str>)>) -> Result<()> {
    let mut started = Vec::new();
    for (name, metric, expected) in cases {
        started.push((observe(env, name, metric).await?, expected));
    }
    for (scaler, expected) in started {
        gives(&scaler, expected).await?;
        scaler.delete().await?;
    }
    Ok(())
}
