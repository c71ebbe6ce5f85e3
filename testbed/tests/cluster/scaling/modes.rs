//! Observing, pausing and the emergency stop.

use kube::ResourceExt;
use serde_json::json;
use testbed::{Answer, Web, ZONES, scenario};

use crate::A_WHILE;
use crate::sources::http::{http, on};

const PAUSED: &str = "leeboard.dev/paused";
const PAUSED_REPLICAS: &str = "leeboard.dev/paused-replicas";

#[test]
fn an_observer_reports_and_writes_only_its_status() {
    scenario(async |env| {
        let leeboard = env.leeboard().await?;
        let web = env.deploy(env.deployment("web", 6).spread()).await?;
        web.set_load(&[4.0, 1.6, 1.6]);
        env.autoscale(web.scaler().hpa().named("stock").bounds(6, 7)).await?;
        let scaler = env.autoscale(web.scaler().zoned().spec(json!({"mode": "Observe"}))).await?;

        scaler.says("AbleToScale", false, "Observing").await?;
        web.settles_at(7).await?;
        scaler.reports(json!({"currentReplicas": 7})).await?;
        // The stock HPA's seventh pod may land anywhere, so only the hot zone's plan is certain.
        let hot = json!({"name": ZONES[0], "desiredReplicas": 5});
        scaler.reports(json!({"zones": [hot, {}, {}]})).await?;

        leeboard.evaluations(A_WHILE).await?;
        assert_eq!(web.replicas().await?, 7);
        for write in env.writes()? {
            assert_eq!(write.resource, "podscalers/status");
        }
        for pod in web.pods() {
            assert!(pod.annotations().is_empty(), "{:?}", pod.annotations());
        }
        Ok(())
    });
}

#[test]
fn a_paused_scaler_changes_nothing_and_undoes_no_manual_change() {
    scenario(async |env| {
        let leeboard = env.leeboard().await?;
        let web = env.deploy(env.deployment("web", 6).spread()).await?;
        web.set_load(&[2.4, 2.4, 2.4]);
        let scaler = env.autoscale(web.scaler()).await?;
        web.settles_at(9).await?;

        scaler.patch(json!({"spec": {"mode": "Paused"}})).await?;
        scaler.says("AbleToScale", false, "Paused").await?;
        web.set_replicas_as("operator", 6).await?;
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!(web.replicas().await?, 6);

        scaler.patch(json!({"spec": {"mode": "Active"}})).await?;
        web.reaches(9).await
    });
}

#[test]
fn the_pause_annotation_stops_scaling_until_it_is_removed() {
    scenario(async |env| {
        let leeboard = env.leeboard().await?;
        let web = env.deploy(env.deployment("web", 6).spread()).await?;
        web.set_load(&[4.0, 0.8, 0.8]);
        let paused = json!({"metadata": {"annotations": {PAUSED: "true"}}});
        let scaler = env.autoscale(web.scaler().zoned().with(paused)).await?;
        scaler.says("AbleToScale", false, "Paused").await?;
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!((web.replicas().await?, web.split()), (6, vec![2, 2, 2]));

        scaler.annotate(PAUSED, None).await?;
        web.settles_as(&[5, 1, 1]).await
    });
}

#[test]
fn pausing_scale_in_still_lets_it_scale_out() {
    scenario(async |env| {
        let leeboard = env.leeboard().await?;
        let web = env.deploy(env.deployment("web", 6).spread()).await?;
        web.set_load(&[2.4, 2.4, 2.4]);
        let paused = json!({"metadata": {"annotations": {PAUSED: "scale-in"}}});
        let scaler = env.autoscale(web.scaler().bounds(3, 100).with(paused)).await?;
        web.settles_at(9).await?;

        web.set_load(&[0.1, 0.1, 0.1]);
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!(web.replicas().await?, 9);

        scaler.annotate(PAUSED, None).await?;
        web.reaches(3).await
    });
}

#[test]
fn pausing_scale_out_lets_it_sleep_and_does_not_wake_it() {
    scenario(async |env| {
        let (leeboard, queue) = (env.leeboard().await?, Web::start()?);
        queue.always(Answer::Json(json!(0)));
        let web = env.deploy(env.deployment("web", 2)).await?;
        let paused = json!({"metadata": {"annotations": {PAUSED: "scale-out"}}});
        let sleepy = on(&web, http(&queue.url, json!({}))).bounds(0, 10).spec(json!({"scaleToZeroAfter": "1s"}));
        let scaler = env.autoscale(sleepy.with(paused)).await?;
        web.reaches(0).await?;

        queue.always(Answer::Json(json!(3)));
        scaler.says("ScalingLimited", true, "PausedScaleOut").await?;
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!(web.replicas().await?, 0);

        scaler.annotate(PAUSED, None).await?;
        web.reaches(3).await
    });
}

#[test]
fn paused_replicas_sets_the_count_and_holds_it() {
    scenario(async |env| {
        let leeboard = env.leeboard().await?;
        let web = env.deploy(env.deployment("web", 6).spread()).await?;
        web.set_load(&[1.6, 1.6, 1.6]);
        let scaler = env.autoscale(web.scaler()).await?;
        scaler.says("Ready", true, "Ready").await?;

        scaler.annotate(PAUSED_REPLICAS, Some("4")).await?;
        web.settles_at(4).await?;
        web.set_load(&[8.0, 8.0, 8.0]);
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!(web.replicas().await?, 4);

        scaler.patch(json!({"metadata": {"annotations": {PAUSED_REPLICAS: null}}, "spec": {"maxReplicas": 7}})).await?;
        web.reaches(7).await
    });
}

#[test]
fn a_pause_at_zero_that_was_lifted_does_not_come_back_after_a_crash() {
    scenario(async |env| {
        let leeboard = env.leeboard().await?;
        let web = env.deploy(env.deployment("web", 3).spread()).await?;
        web.set_load(&[0.8, 0.8, 0.8]);
        let scaler = env.autoscale(web.scaler().bounds(3, 10)).await?;
        scaler.annotate(PAUSED_REPLICAS, Some("0")).await?;
        web.settles_at(0).await?;
        scaler.annotate(PAUSED_REPLICAS, None).await?;
        web.settles_at(3).await?;

        let recorder = web.record();
        leeboard.kill().await?;
        let next_leader = env.leeboard().await?;
        next_leader.evaluations(A_WHILE).await?;
        scaler.says("Ready", true, "Ready").await?;
        assert_eq!(recorder.fewest(), 3, "{:?}", recorder.history());
        Ok(())
    });
}

#[test]
fn scaling_to_zero_by_hand_is_an_emergency_stop() {
    scenario(async |env| {
        let leeboard = env.leeboard().await?;
        let web = env.deploy(env.deployment("web", 3).spread()).await?;
        web.set_load(&[1.6, 1.6, 1.6]);
        let scaler = env.autoscale(web.scaler().zoned()).await?;
        web.settles_as(&[2, 2, 2]).await?;

        env.kubectl(&["scale", "deployment/web", "--replicas=0"]).await?;
        scaler.says("ScalingActive", false, "ScalingDisabled").await?;
        leeboard.evaluations(A_WHILE).await?;
        web.settles_at(0).await?;

        env.kubectl(&["scale", "deployment/web", "--replicas=3"]).await?;
        web.settles_as(&[2, 2, 2]).await
    });
}
