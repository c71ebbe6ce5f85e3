//! A zoned workload with pinned pods, whose victims carry Leeboard's cost while the count has yet to fall.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testbed::{TestEnv, ZONES, eventually, scenario};

use super::{OBJECTS, State};
use crate::A_WHILE;
use crate::releases::shown::Shown;
use crate::releases::stored::{LEEBOARD, Stored, WORKLOADS, capture};
use crate::scale_in::ranking::{COST, allow, annotate, costs_become, is_blocked, names, names_in, refuse_scaling};

pub const STATE: State = State { name: "scaling-in", store, carry_on };

/// The loads for a split of 2, 2 and 1, and for one pod in each zone.
const BUSY: [f64; 3] = [1.55, 1.55, 0.75];
const QUIET: [f64; 3] = [0.75; 3];
/// The application's own costs for the two pods of a zone, in order of name. The first pod is the victim.
const OWN_COSTS: [u32; 2] = [10, 20];

/// The pin of each pod that has one.
async fn pins(env: &TestEnv) -> Result<Vec<Value>> {
    let pods = env.objects.list("v1", "Pod").await?;
    Ok(pods.iter().filter_map(|pod| pod["metadata"]["annotations"].get("leeboard.dev/pin")).cloned().collect())
}

fn store(folder: &Path) {
    scenario(async |env| {
        let (leeboard, web) = (env.leeboard().await?, env.deploy(env.deployment("web", 3).spread()).await?);
        web.set_load(&QUIET);
        let ranked = json!({"scaleIn": {"rankBy": [{"type": "Expression", "expression": {"cel": "1"}}]}});
        let scaler = env.autoscale(web.scaler().zoned().exact().spec(ranked)).await?;
        scaler.says("ZonesActive", true, "Pinning").await?;
        web.set_load(&BUSY);
        web.settles_as(&[2, 2, 1]).await?;

        let [first, second, _] = ZONES.map(|zone| names_in(&web, zone));
        for (pod, cost) in first.iter().zip(OWN_COSTS).chain(second.iter().zip(OWN_COSTS)) {
            annotate(env, pod, COST, cost).await?;
        }
        refuse_scaling(env).await?;
        web.set_load(&QUIET);
        costs_become(env, &[(&first[0], Some(i32::MIN)), (&second[0], Some(i32::MIN))]).await?;
        is_blocked(&scaler, "frozen by the test").await?;
        leeboard.kill().await?;

        let objects = capture(&env.objects, &[&WORKLOADS[..], &[(LEEBOARD, "PodScaler")]].concat()).await?;
        Stored::new(folder, env).save(OBJECTS, &objects)
    });
}

fn carry_on(folder: &Path) -> Shown {
    let mut shown = Shown::default();
    scenario(async |env| {
        let restored = Stored::new(folder, env).restore(OBJECTS).await?;
        let (web, scaler) = (restored.deployment("web"), restored.scaler("PodScaler", "web")?);
        web.settles_as(&[2, 2, 1]).await?;
        let ([first, second, third], pinned) = (ZONES.map(|zone| names_in(&web, zone)), pins(env).await?);
        assert_eq!(pinned.len(), 2);
        costs_become(env, &[(&first[0], Some(i32::MIN)), (&second[0], Some(i32::MIN))]).await?;

        // The load is back, so the victims stay.
        web.set_load(&BUSY);
        let (before, leeboard) = (web.pod_uids(), env.leeboard().await?);
        let own = Some(OWN_COSTS[0].try_into()?);
        costs_become(env, &[(&first[0], own), (&second[0], own)]).await?;
        scaler.says("ZonesActive", true, "Pinning").await?;
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!((web.pod_uids(), pins(env).await?), (before, pinned));

        // A refused write keeps the scale-in in view.
        refuse_scaling(env).await?;
        web.set_load(&QUIET);
        eventually("both victims to be named", || async {
            let victims = scaler.status().await?["decision"]["victims"].take();
            ensure!(victims.as_array().is_some_and(|victims| victims.len() == 2), "they are {victims}");
            Ok(())
        })
        .await?;
        is_blocked(&scaler, "frozen by the test").await?;
        shown.note_explain(env, "podscaler/web", restored.at).await?;
        shown.note_series(&leeboard).await?;

        allow(env).await?;
        web.settles_as(&[1, 1, 1]).await?;
        assert!(names(&web).iter().all(|pod| [&first[1], &second[1], &third[0]].contains(&pod)));
        Ok(())
    });
    shown
}
