//! Drains that add a pod's replacement first, and holds that run out.

use std::collections::BTreeSet;

use anyhow::Result;
use kube::ResourceExt;
use serde_json::{Value, json};
use testbed::{Controller, Launch, Options, PodApps, ScalerSpec, TestEnv, Timers, Workload, scenario_on};

use crate::nodes::hetzner_setup::{has_joined, hetzner, workers};
use crate::nodes::move_back::{all_are_preferred, node_scaler, restock, stock_out};
use crate::nodes::move_back_faults::NEVER;
use crate::nodes::move_back_watch::*;
use crate::scale_in::ranking::by_jobs;

/// A PodScaler whose load needs one pod, and which would remove any other at once.
fn eager(workload: &Workload) -> ScalerSpec {
    let always = json!({"type": "Expression", "expression": {"cel": "1"}});
    workload.scaler().spec(json!({"metrics": [always], "behavior": {"scaleDown": {"stabilizationWindowSeconds": 0}}}))
}

fn object(version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

async fn budget(env: &TestEnv, app: &str, field: &str, value: u32) -> Result<()> {
    let spec = json!({field: value, "selector": {"matchLabels": {"app": app}}});
    env.objects.apply(&object("policy/v1", "PodDisruptionBudget", app, spec)).await.map(drop)
}

/// A workload of one pod, which mounts a claim with this access mode.
async fn with_volume(env: &TestEnv, name: &str, mode: &str) -> Result<Workload> {
    env.bind_claim(name, mode, json!({})).await?;
    let volumes = json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]});
    env.deploy(roaming(env, name, 1, 1).pod_spec(volumes)).await
}

async fn restart(env: &TestEnv, leeboard: Controller) -> Result<Controller> {
    leeboard.kill().await?;
    let leeboard = node_leeboard(env).await?;
    leeboard.evaluations(6).await?;
    Ok(leeboard)
}

fn scale_writes(env: &TestEnv, workload: &Workload) -> Result<usize> {
    let writes = env.writes()?.into_iter();
    Ok(writes.filter(|write| write.resource == "deployments/scale" && write.name == workload.name()).count())
}

#[test]
fn one_replica_is_moved_back_with_no_moment_down_though_the_leader_is_killed_at_each_step() {
    scenario_on(Options::default(), async |env| {
        let (leeboard, autoscaler) = (node_leeboard(env).await?, stock_out(env, 4)?);
        node_scaler(env, Value::Null).await?;
        // It fills a node, so the extra pod has no room but its placeholder's.
        let web = env.deploy(roaming(env, "web", 1, 4)).await?;
        budget(env, "web", "minAvailable", 1).await?;
        let pod_scaler = env.autoscale(eager(&web)).await?;
        pod_scaler.says("Ready", true, "Ready").await?;
        let (recorder, trail) = (web.record(), Trail::start(env).await?);
        restock(&autoscaler, &[]).await?;
        autoscaler.set_timers(Timers { delivery: NEVER, ..Timers::default() });
        stall_replacements(env);
        // After a failure there would be no second try.
        let scaler = node_scaler(env, json!({"interval": "1h"})).await?;

        // While the placeholder waits for its node.
        decides(&scaler, "a move", |decision| decision["move"].is_object()).await?;
        let leeboard = restart(env, leeboard).await?;
        autoscaler.set_timers(Timers { unneeded: NEVER, ..Timers::default() });

        // As soon as the request is stored, and again while the extra pod starts.
        decides(&scaler, "a surge", |decision| decision["move"]["surge"].is_object()).await?;
        let leeboard = restart(env, leeboard).await?;
        let new = stalled(&web).await?;
        let leeboard = restart(env, leeboard).await?;
        assert_eq!((web.replicas().await?, stalled(&web).await?), (2, new.clone()));

        // The extra pod turns ready while there is no leader, and the next is killed once it has lowered the count.
        leeboard.kill().await?;
        release(env, &web).await?;
        let leeboard = node_leeboard(env).await?;
        web.reaches(1).await?;
        let _leeboard = restart(env, leeboard).await?;

        autoscaler.set_timers(Timers::default());
        all_are_preferred(&scaler).await?;
        web.settles_as(&[1, 0, 0]).await?;
        assert_eq!((recorder.fewest(), web.pods()[0].name_any()), (1, new), "{:?}", recorder.history());
        assert_eq!((trail.bindings().len(), autoscaler.bought("nbg1") + autoscaler.bought("fsn1")), (2, 1));
        nothing_is_left(env, &[]).await
    });
}

#[test]
fn on_hetzner_a_pod_is_added_first_unless_it_could_not_take_the_old_ones_place() {
    scenario_on(Options::default(), async |env| {
        let (cloud, leeboard) = (hetzner(env).await?, node_leeboard(env).await?);
        cloud.set_sold_out(&["nbg1", "fsn1"]);
        let scaler = env.autoscale(workers(&cloud)).await?;
        let shared = with_volume(env, "shared", "ReadWriteMany").await?;
        let exclusive = with_volume(env, "exclusive", "ReadWriteOnce").await?;
        let observed = env.deploy(roaming(env, "observed", 1, 1)).await?;
        has_joined(&cloud, &["hel1"]).await?;
        // Its metric has no reading, and its window is the default.
        env.autoscale(shared.scaler().spec(json!({"behavior": null}))).await?;
        env.autoscale(eager(&exclusive)).await?;
        env.autoscale(eager(&observed).spec(json!({"mode": "Observe"}))).await?;
        let recorder = shared.record();

        cloud.set_sold_out(&["fsn1"]);
        scaler.patch(json!({"spec": {"moveBack": {"interval": "1s", "minNodeAge": "0s"}}})).await?;
        has_joined(&cloud, &["nbg1"]).await?;
        leeboard.evaluations(8).await?;
        for workload in [&shared, &exclusive, &observed] {
            workload.settles_as(&[1, 0, 0]).await?;
        }
        assert_eq!((recorder.fewest(), recorder.most()), (1, 2), "{:?}", recorder.history());
        assert_eq!((scale_writes(env, &exclusive)?, scale_writes(env, &observed)?), (0, 0));
        Ok(())
    });
}

#[test]
fn an_extra_pod_is_pinned_to_its_placeholders_zone_and_goes_when_the_move_is_given_up() {
    scenario_on(Options::default(), async |env| {
        let (_leeboard, autoscaler) = (node_leeboard(env).await?, stock_out(env, 4)?);
        node_scaler(env, Value::Null).await?;
        let web = env.deploy(roaming(env, "web", 1, 1)).await?;
        let zones =
            json!({"zones": {"minReplicas": 0}, "behavior": {"scaleDown": {"stabilizationWindowSeconds": 3600}}});
        web.set_load(&[0.0, 0.0, 0.5]);
        env.autoscale(web.scaler().spec(zones)).await?.says("ZonesActive", true, "Pinning").await?;
        let (recorder, old) = (web.record(), web.pod_uids());
        restock(&autoscaler, &["nbg1"]).await?;
        stall_replacements(env);

        let scaler = node_scaler(env, json!({"interval": "1s"})).await?;
        let new = stalled(&web).await?;
        let pinned = web.pods_in(&env.zones()[1]);
        assert!(pinned.iter().any(|pod| pod.name_any() == new && pod.annotations().contains_key("leeboard.dev/pin")));
        scaler.delete().await?;
        web.settles_as(&[0, 0, 1]).await?;
        assert_eq!(web.pod_uids(), old);

        let scaler = node_scaler(env, json!({"interval": "1s"})).await?;
        release(env, &web).await?;
        all_are_preferred(&scaler).await?;
        web.settles_as(&[0, 1, 0]).await?;
        assert_eq!(recorder.fewest(), 1, "{:?}", recorder.history());
        Ok(())
    });
}

#[test]
fn without_the_pod_controller_a_pod_is_evicted() {
    scenario_on(Options::default(), async |env| {
        let leeboard = env.spawn_leeboard(&Launch::new(SYSTEM).flags(&["--controllers", "nodes"])).await?;
        leeboard.ready().await?;
        let autoscaler = stock_out(env, 4)?;
        let web = env.deploy(roaming(env, "web", 1, 1)).await?;
        let old = web.pods()[0].name_any();
        env.autoscale(eager(&web)).await?;
        restock(&autoscaler, &[]).await?;
        all_are_preferred(&node_scaler(env, json!({"interval": "1s"})).await?).await?;
        assert_eq!((evictions(env)?, scale_writes(env, &web)?), (BTreeSet::from([old]), 0));
        Ok(())
    });
}

#[test]
fn a_busy_pod_moves_once_its_max_hold_has_passed_and_a_budget_of_no_disruption_keeps_its_node() {
    scenario_on(Options::default(), async |env| {
        let (_leeboard, autoscaler, apps) = (node_leeboard(env).await?, stock_out(env, 4)?, PodApps::start(env)?);
        let (busy, fixed) =
            (env.deploy(roaming(env, "busy", 1, 3)).await?, env.deploy(roaming(env, "fixed", 1, 3)).await?);
        apps.set_jobs(&busy.pods()[0].name_any(), 1);
        let hold = json!({"scaleIn": {"rankBy": [by_jobs(&apps)], "holdAbove": 0, "maxHold": "5s"}});
        env.autoscale(eager(&busy).spec(hold)).await?;
        env.autoscale(eager(&fixed)).await?;
        budget(env, "fixed", "maxUnavailable", 0).await?;
        restock(&autoscaler, &[]).await?;

        let scaler = node_scaler(env, json!({"interval": "1s"})).await?;
        decides(&scaler, "the hold", |decision| decision["kept"].to_string().contains("holdAbove")).await?;
        busy.settles_as(&[1, 0, 0]).await?;
        decides(&scaler, "the budget", |decision| decision["kept"].to_string().contains("Budget fixed")).await?;
        assert_eq!((fixed.split(), scale_writes(env, &fixed)?), (vec![0, 0, 1], 0));
        Ok(())
    });
}
