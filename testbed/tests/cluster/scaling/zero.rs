//! Whose zero it is, what status says on the way there, and schedules that leave it alone.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{Answer, TestEnv, Web, scenario};

use crate::A_WHILE;
use crate::sources::http::{http, on};

/// A PodScaler that wants zero finds its target there. A change makes it want two, while the controller runs or not.
async fn wakes_from_a_found_zero(env: &TestEnv, at_first: Value, change: Value) -> Result<()> {
    let (leeboard, queue) = (env.leeboard().await?, Web::start()?);
    queue.always(Answer::Json(json!(0)));
    let mut pairs = Vec::new();
    for name in ["watched", "unwatched"] {
        let workload = env.deploy(env.deployment(name, 0)).await?;
        let scaler = env.autoscale(on(&workload, http(&queue.url, json!({}))).with(at_first.clone())).await?;
        scaler.reports(json!({"currentReplicas": 0, "desiredReplicas": 0})).await?;
        pairs.push((workload, scaler));
    }
    let [(watched, its_scaler), (unwatched, other_scaler)] = &pairs[..] else { unreachable!() };
    its_scaler.patch(change.clone()).await?;
    watched.reaches(2).await?;

    leeboard.signal("KILL")?;
    leeboard.exit().await?;
    other_scaler.patch(change).await?;
    let _leeboard = env.leeboard().await?;
    unwatched.reaches(2).await
}

#[test]
fn an_idle_target_that_was_found_at_zero_wakes_for_a_higher_minimum() {
    let minimum = |count: u32| json!({"spec": {"minReplicas": count}});
    scenario(async |env| wakes_from_a_found_zero(env, minimum(0), minimum(2)).await);
}

#[test]
fn a_target_that_was_found_at_a_paused_zero_wakes_when_the_pause_ends() {
    let paused_at = |count: Option<&str>| json!({"metadata": {"annotations": {"leeboard.dev/paused-replicas": count}}, "spec": {"minReplicas": 2}});
    scenario(async |env| wakes_from_a_found_zero(env, paused_at(Some("0")), paused_at(None)).await);
}

#[test]
fn a_workload_that_waits_to_sleep_is_not_said_to_have_a_minimum() {
    scenario(async |env| {
        let (_leeboard, queue) = (env.leeboard().await?, Web::start()?);
        queue.always(Answer::Json(json!(0)));
        let web = env.deploy(env.deployment("web", 1)).await?;
        let scaler = env.autoscale(on(&web, http(&queue.url, json!({}))).bounds(0, 10)).await?;
        scaler.says("AbleToScale", true, "WaitingToSleep").await?;
        let message = scaler.says("ScalingLimited", true, "TooFewReplicas").await?;
        assert!(message.contains("sleep") && !message.contains("minReplicas"), "{message}");
        Ok(())
    });
}

#[test]
fn a_schedule_whose_end_has_fired_since_its_start_wakes_nothing() {
    scenario(async |env| {
        let leeboard = env.leeboard().await?;
        let web = env.deploy(env.deployment("web", 0)).await?;
        let schedule =
            |start, end| json!({"type": "Schedule", "schedule": {"start": start, "end": end, "replicas": 3}});
        let scaler = env.autoscale(on(&web, schedule("0 0 29 2 *", "* * * * *")).bounds(0, 10)).await?;
        scaler.says("Ready", true, "Ready").await?;
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!(web.replicas().await?, 0);

        // Both fire every minute, so it is always open.
        scaler.patch(json!({"spec": {"metrics": [schedule("0/1 * * * *", "* * * * *")]}})).await?;
        web.reaches(3).await
    });
}
