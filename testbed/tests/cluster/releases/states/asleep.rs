//! Two workloads that Leeboard took to zero. The work for one arrives while no controller runs.

use std::path::Path;
use std::pin::pin;

use anyhow::Context;
use futures::future::ready;
use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use kube::runtime::{WatchStreamExt, watcher};
use serde_json::json;
use testbed::{Answer, DEADLINE, Web, scenario};

use super::{OBJECTS, State};
use crate::A_WHILE;
use crate::releases::facts::of_json;
use crate::releases::shown::Shown;
use crate::releases::stored::{LEEBOARD, Stored, WORKLOADS, capture};

pub const STATE: State = State { name: "asleep", store, carry_on };

fn store(folder: &Path) {
    scenario(async |env| {
        let (leeboard, queues) = (env.leeboard().await?, Web::start()?);
        queues.always(Answer::Json(json!({"idle": 0, "called": 0})));
        for name in ["idle", "called"] {
            let workload = env.deploy(env.deployment(name, 1)).await?;
            let target = json!({"type": "AverageValue", "averageValue": "1"});
            let http = json!({"url": queues.url, "jsonPointer": format!("/{name}"), "target": target});
            let spec = json!({"metrics": [{"type": "Http", "http": http}], "scaleToZeroAfter": "1s"});
            let scaler = env.autoscale(workload.scaler().bounds(0, 3).spec(spec)).await?;
            workload.settles_at(0).await?;
            scaler.reports(json!({"scaledToZero": true, "currentReplicas": 0})).await?;
        }
        leeboard.kill().await?;

        let objects = capture(&env.objects, &[&WORKLOADS[..], &[(LEEBOARD, "PodScaler")]].concat()).await?;
        Stored::new(folder, env).alias("$URL", &queues.url).save(OBJECTS, &objects)
    });
}

fn carry_on(folder: &Path) -> Shown {
    let mut shown = Shown::default();
    scenario(async |env| {
        let queues = Web::start()?;
        let restored = Stored::new(folder, env).alias("$URL", &queues.url).restore(OBJECTS).await?;
        let (idle, called) = (restored.scaler("PodScaler", "idle")?, restored.scaler("PodScaler", "called")?);
        let slept_at = idle.status().await?["lastScaleTime"].take();

        // A decision has an action for one round only, which polling could miss.
        let versions = watcher(env.objects.api(LEEBOARD, "PodScaler").await?, Default::default()).applied_objects();
        let decisions = versions.map_ok(|mut scaler| scaler.data["status"]["decision"].take());
        let mut wakes = pin!(decisions.try_filter(|decision| ready(decision["action"]["reason"] == "ScaledOut")));
        queues.always(Answer::Json(json!({"idle": 0, "called": 5})));
        let (wake, leeboard) = tokio::join!(tokio::time::timeout(DEADLINE, wakes.next()), env.leeboard());
        let (leeboard, wake) = (leeboard?, wake.ok().flatten().context("the called workload did not wake")??);
        shown.explain.extend(of_json(".decision.action", &wake["action"]));

        restored.deployment("called").settles_at(3).await?;
        called.reports(json!({"currentReplicas": 3, "scaledToZero": null})).await?;
        shown.note_explain(env, "podscaler/called", restored.at).await?;
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!(restored.deployment("idle").replicas().await?, 0);
        idle.reports(json!({"scaledToZero": true, "lastScaleTime": slept_at})).await?;
        shown.note_series(&leeboard).await?;

        // A failed reading adds keys of its own.
        let since = Timestamp::now();
        queues.always(Answer::Json(json!({"called": 5})));
        idle.reports(json!({"decision": {"metrics": [{"proposals": [{"rule": "Held"}]}]}})).await?;
        shown.note_explain(env, "podscaler/idle", since).await?;

        queues.always(Answer::Json(json!({"idle": 2, "called": 5})));
        restored.deployment("idle").settles_at(2).await
    });
    shown
}
