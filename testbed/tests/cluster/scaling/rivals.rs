//! Sharing a target with another autoscaler.

use serde_json::json;
use testbed::scenario;

use crate::A_WHILE;

#[test]
fn it_waits_for_a_live_hpa_and_takes_over_when_that_is_gone() {
    scenario(async |env| {
        let leeboard = env.leeboard().await?;
        let web = env.deploy(env.deployment("web", 6).spread()).await?;
        web.set_load(&[4.0, 1.6, 1.6]);
        let hpa = env.autoscale(web.scaler().hpa().named("stock").bounds(6, 6)).await?;
        hpa.reports(json!({"currentReplicas": 6})).await?;
        let scaler = env.autoscale(web.scaler().zoned()).await?;

        let message = scaler.says("AbleToScale", false, "RivalAutoscaler").await?;
        assert!(message.contains("stock"), "{message}");
        scaler.says("Ready", false, "RivalAutoscaler").await?;
        scaler.announces("RivalAutoscaler").await?;
        leeboard.evaluations(A_WHILE).await?;
        assert!(env.writes()?.iter().all(|write| write.group != "apps" && write.resource != "pods"));

        hpa.delete().await?;
        web.settles_as(&[5, 2, 2]).await
    });
}

#[test]
fn a_disabled_hpa_is_a_rival_only_while_its_bounds_are_narrower() {
    scenario(async |env| {
        let _leeboard = env.leeboard().await?;
        let web = env.deploy(env.deployment("web", 6).spread()).await?;
        web.set_load(&[2.4, 2.4, 2.4]);
        let disabled = json!({"selectPolicy": "Disabled"});
        let behavior = json!({"behavior": {"scaleUp": disabled, "scaleDown": disabled}});
        let hpa = env.autoscale(web.scaler().hpa().bounds(1, 8).spec(behavior)).await?;
        hpa.reports(json!({"currentReplicas": 6})).await?;
        let scaler = env.autoscale(web.scaler().bounds(1, 20)).await?;
        scaler.says("AbleToScale", false, "RivalAutoscaler").await?;

        hpa.patch(json!({"spec": {"maxReplicas": 20}})).await?;
        web.settles_at(9).await
    });
}

#[test]
fn the_older_of_two_scalers_keeps_the_target() {
    scenario(async |env| {
        let leeboard = env.leeboard().await?;
        let web = env.deploy(env.deployment("web", 6).spread()).await?;
        web.set_load(&[1.6, 1.6, 1.6]);
        let older = env.autoscale(web.scaler().named("veteran")).await?;
        // Creation times are whole seconds, and the newer one's name sorts first.
        leeboard.evaluations(A_WHILE).await?;
        let newer = env.autoscale(web.scaler().named("newcomer").bounds(9, 100)).await?;

        let message = newer.says("AbleToScale", false, "RivalAutoscaler").await?;
        assert!(message.contains("veteran"), "{message}");
        leeboard.evaluations(A_WHILE).await?;
        older.says("Ready", true, "Ready").await?;
        assert_eq!(web.replicas().await?, 6);

        older.delete().await?;
        web.reaches(9).await
    });
}
