//! A status that a later version wrote: its state is carried on or, if that cannot be read, left as it is.

use anyhow::Result;
use serde_json::json;
use testbed::{Options, Scaler, TestEnv, Timers, Workload, fleet_scenario, scenario, scenario_on};

use crate::A_WHILE;
use crate::nodes::move_back::node_scaler;
use crate::nodes::move_back_faults::{NEVER, mid_drain, strand};
use crate::nodes::move_back_watch::{decides, evictions, node_leeboard, placeholders, release};
use crate::scale_in::ranking::Demand;

/// A workload that a controller, now gone, has put to sleep.
async fn asleep(env: &TestEnv, demand: &Demand) -> Result<(Workload, Scaler)> {
    let leeboard = env.leeboard().await?;
    let web = env.deploy(env.deployment("web", 1)).await?;
    let scaler =
        env.autoscale(demand.drives(web.scaler().bounds(0, 9)).spec(json!({"scaleToZeroAfter": "0s"}))).await?;
    web.settles_at(0).await?;
    scaler.reports(json!({"scaledToZero": true})).await?;
    leeboard.kill().await?;
    Ok((web, scaler))
}

#[test]
fn a_decision_with_unknown_words_does_not_keep_a_workload_asleep() {
    scenario(async |env| {
        let demand = Demand::of(0)?;
        let (web, scaler) = asleep(env, &demand).await?;
        let metric = json!({"name": "lag", "meaning": "Backlog", "proposals": [{"rule": "Drained"}]});
        let decision = json!({"metrics": [metric], "zones": [{"name": "a", "state": "Evacuated"}], "victims": {}});
        scaler.patch_status(json!({"decision": decision})).await?;
        // Above a minimum of zero, only `scaledToZero` tells this zero from one that an operator set.
        scaler.patch(json!({"spec": {"minReplicas": 2}})).await?;
        let _leeboard = env.leeboard().await?;
        web.settles_at(2).await
    });
}

#[test]
fn a_pod_scaler_whose_state_cannot_be_read_stops_until_that_is_mended() {
    scenario(async |env| {
        let demand = Demand::of(0)?;
        let (web, scaler) = asleep(env, &demand).await?;
        let unreadable = json!({"lastScaleTime": "9999-12-31T23:59:59Z", "scaledToZero": true});
        scaler.patch_status(unreadable.clone()).await?;
        demand.set(2);
        let leeboard = env.leeboard().await?;
        assert!(scaler.says("Ready", false, "UnreadableStatus").await?.contains("status.lastScaleTime"));
        scaler.announces("UnreadableStatus").await?;
        leeboard.evaluations(A_WHILE).await?;
        scaler.reports(unreadable).await?;
        assert_eq!(web.replicas().await?, 0);

        scaler.patch_status(json!({"lastScaleTime": "2026-01-01T00:00:00Z"})).await?;
        web.settles_at(2).await?;
        scaler.says("Ready", true, "Ready").await.map(drop)
    });
}

#[test]
fn a_fleet_keeps_its_ledger_beside_an_unreadable_record_and_grants_nothing_without_it() {
    fleet_scenario(async |fleet| {
        let hub = fleet.hub().leeboard().await?;
        let scaler = fleet.hub().autoscale(fleet.scaler(3, 30).spec(json!({"cooldown": "1h"}))).await?;
        fleet.reaches_maximums([10, 10, 10]).await?;
        scaler.says("Ready", true, "Ready").await?;
        hub.kill().await?;
        let round_at = scaler.status().await?["decision"]["roundAt"].take();
        assert!(round_at.is_string());

        scaler.patch_status(json!({"decision": {"transfer": ["a list now"]}})).await?;
        fleet.want([2, 20, 2]);
        let hub = fleet.hub().leeboard().await?;
        scaler.says("ScalingLimited", true, "WaitingForRound").await?;
        scaler.reports(json!({"decision": {"roundAt": round_at}})).await?;
        hub.kill().await?;

        let members = scaler.status().await?["decision"]["members"].take();
        let mut unreadable = members.clone();
        unreadable[1]["charged"] = json!({"pods": 10});
        scaler.patch_status(json!({"decision": {"members": unreadable}})).await?;
        scaler.patch(json!({"spec": {"cooldown": "2s"}})).await?;
        let hub = fleet.hub().leeboard().await?;
        assert!(scaler.says("Ready", false, "UnreadableStatus").await?.contains("status.decision.members[1].charged"));
        hub.evaluations(A_WHILE).await?;
        assert_eq!(scaler.status().await?["decision"]["members"], unreadable);
        assert_eq!(fleet.now().max, [10, 10, 10]);

        scaler.patch_status(json!({"decision": {"members": members}})).await?;
        fleet.reaches_replicas([2, 20, 2]).await?;
        fleet.stayed_within(3, 30)
    });
}

#[test]
fn a_drain_whose_state_cannot_be_read_keeps_its_marks_and_placeholders_and_goes_on_once_that_is_mended() {
    scenario_on(Options::default(), async |env| {
        let (leeboard, (autoscaler, web)) = (node_leeboard(env).await?, strand(env, 3).await?);
        autoscaler.set_timers(Timers { unneeded: NEVER, ..Timers::default() });
        let scaler = node_scaler(env, json!({"interval": "1s"})).await?;
        mid_drain(env, &scaler, &web).await?;
        leeboard.kill().await?;
        let (jobs, evicted) = (placeholders(env).await?, evictions(env)?);
        assert_eq!((jobs.len(), evicted.len()), (2, 1));

        scaler.patch_status(json!({"decision": {"move": {"draining": "Gently"}, "pools": "in another form"}})).await?;
        let leeboard = node_leeboard(env).await?;
        assert!(scaler.says("Ready", false, "UnreadableStatus").await?.contains("status.decision.move.draining"));
        leeboard.evaluations(A_WHILE).await?;
        mid_drain(env, &scaler, &web).await?;
        assert_eq!((placeholders(env).await?, evictions(env)?), (jobs, evicted));

        let started = scaler.status().await?["decision"]["move"]["started"].take();
        scaler.patch_status(json!({"decision": {"move": {"draining": true}}})).await?;
        release(env, &web).await?;
        decides(&scaler, "the same move to evict its next pod", |decision| {
            decision["move"]["started"] == started && decision["move"]["passengers"][1].is_null()
        })
        .await
        .map(drop)
    });
}

#[test]
fn priorities_whose_record_cannot_be_read_are_not_overwritten() {
    scenario_on(Options::default(), async |env| {
        let _leeboard = node_leeboard(env).await?;
        let (scaler, system) = (node_scaler(env, json!(null)).await?, env.cluster.objects("kube-system")?);
        let (name, record) = ("cluster-autoscaler-priority-expander", r#"{"version": 2, "scalers": []}"#);
        let annotated = json!({"metadata": {"annotations": {"leeboard.dev/priorities": record}}});
        system.patch("v1", "ConfigMap", name, annotated).await?;
        assert!(scaler.says("Ready", false, "UnreadableStatus").await?.contains(name));
        assert_eq!(
            system.get("v1", "ConfigMap", name).await?["metadata"]["annotations"]["leeboard.dev/priorities"],
            record
        );
        Ok(())
    });
}
