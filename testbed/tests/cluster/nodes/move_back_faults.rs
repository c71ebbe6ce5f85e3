//! Moves that are interrupted, with a stand-in for Cluster Autoscaler.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kube::ResourceExt;
use serde_json::{Value, json};
use testbed::{Autoscaler, Options, Scaler, TestEnv, Timers, Workload, eventually, is_ready, scenario_on};

use crate::nodes::move_back::{node_scaler, stock_out};
use crate::nodes::move_back_watch::*;

pub const NEVER: Duration = Duration::from_secs(3600);
pub const SOURCE: &str = "hel1-1";
/// Open, so that a drain has to taint it.
const NEIGHBOUR: &str = "hel1-2";
/// Cordoned by an administrator.
pub const CLOSED: &str = "hel1-3";

/// Puts a workload on `SOURCE`, and a pod that stays on each of the other two. Stock is back, but is not delivered.
pub async fn strand(env: &TestEnv, replicas: usize) -> Result<(Autoscaler, Workload)> {
    let autoscaler = stock_out(env, 8)?;
    let web = env.deploy(roaming(env, "web", replicas, 1)).await?;
    env.deploy(unevictable(roaming(env, "anchor", 2, 6))).await?;
    assert_eq!(nodes_of(&web), [SOURCE.to_owned()].into());
    env.objects.patch("v1", "Node", CLOSED, json!({"spec": {"unschedulable": true}})).await?;
    autoscaler.set_sold_out(&[]);
    autoscaler.set_timers(Timers { delivery: NEVER, ..Timers::default() });
    stall_replacements(env);
    Ok((autoscaler, web))
}

async fn placeholders_are(env: &TestEnv, count: usize, running: usize) -> Result<()> {
    eventually("the placeholders", || async {
        let pods = env.cluster.pods.list(Some(SYSTEM));
        let seen = (pods.len(), pods.iter().filter(|pod| is_ready(pod)).count());
        ensure!(seen == (count, running), "there are {} and {} of them run", seen.0, seen.1);
        Ok(())
    })
    .await
}

/// Waits until a drain stands after an eviction, with all its marks on.
pub async fn mid_drain(env: &TestEnv, scaler: &Scaler, web: &Workload) -> Result<()> {
    decides(scaler, "an eviction", |decision| decision["move"]["awaited"].is_object()).await?;
    stalled(web).await?;
    assert_eq!(nodes_that(env, is_cordoned).await?, [SOURCE, CLOSED]);
    assert_eq!(nodes_that(env, is_fenced).await?, [NEIGHBOUR]);
    Ok(())
}

async fn gives_up(scaler: &Scaler, why: &str) -> Result<Value> {
    decides(scaler, why, |decision| decision["move"].is_null() && decision["outcome"].to_string().contains(why)).await
}

#[test]
fn a_move_resumes_after_a_kill_at_each_step() {
    scenario_on(Options::default(), async |env| {
        let (leeboard, trail) = (node_leeboard(env).await?, Trail::start(env).await?);
        let (autoscaler, web) = strand(env, 3).await?;
        let recorder = web.record();
        // After a failure there would be no second try.
        let scaler = node_scaler(env, json!({"interval": "1h"})).await?;

        // While the placeholders wait for their node.
        placeholders_are(env, 3, 0).await?;
        let first = placeholders(env).await?;
        leeboard.kill().await?;
        let leeboard = node_leeboard(env).await?;
        leeboard.evaluations(2).await?;
        assert_eq!(placeholders(env).await?, first);

        // Between the proof and the cordon.
        leeboard.kill().await?;
        autoscaler.set_timers(Timers { unneeded: NEVER, ..Timers::default() });
        placeholders_are(env, 3, 3).await?;
        let mut leeboard = node_leeboard(env).await?;

        // After each eviction.
        for evicted in 1..=3 {
            mid_drain(env, &scaler, &web).await?;
            leeboard.kill().await?;
            leeboard = node_leeboard(env).await?;
            leeboard.evaluations(2).await?;
            assert_eq!(evictions(env)?.len(), evicted);
            release(env, &web).await?;
        }

        // While the empty node waits for its removal.
        decides(&scaler, "the node to be empty", |decision| decision["emptied"][0]["node"] == SOURCE).await?;
        leeboard.kill().await?;
        let leeboard = node_leeboard(env).await?;
        leeboard.evaluations(2).await?;
        nothing_is_left(env, &[SOURCE, CLOSED]).await?;
        autoscaler.set_timers(Timers::default());
        nothing_is_left(env, &[CLOSED]).await?;

        web.settles_as(&[3, 0, 0]).await?;
        assert_eq!(recorder.fewest(), 2, "{:?}", recorder.history());
        assert_eq!(["nbg1", "fsn1", "hel1"].map(|pool| autoscaler.bought(pool)), [1, 0, 3]);
        assert!(trail.decisions().iter().all(|decision| decision["failures"].as_u64() < Some(1)));
        Ok(())
    });
}

#[test]
fn a_move_that_is_given_up_leaves_only_the_administrators_cordon() {
    scenario_on(Options::default(), async |env| {
        let leeboard = node_leeboard(env).await?;
        let (autoscaler, web) = strand(env, 7).await?;
        let recorder = web.record();
        // Each case has a new NodeScaler, which tries once.
        let drain = async |timeout: &str| {
            let scaler = node_scaler(env, json!({"interval": "1h", "timeout": timeout})).await?;
            mid_drain(env, &scaler, &web).await?;
            anyhow::Ok(scaler)
        };
        let is_clean = async || {
            nothing_is_left(env, &[CLOSED]).await?;
            no_annotation_is_left(env).await
        };
        let next_case = async |scaler: Scaler| {
            scaler.delete().await?;
            is_clean().await?;
            release(env, &web).await
        };

        // A time-out while no node comes.
        let scaler = node_scaler(env, json!({"interval": "1h", "timeout": "2s"})).await?;
        gives_up(&scaler, "the time ran out").await?;
        is_clean().await?;
        assert!(evictions(env)?.is_empty());
        scaler.delete().await?;
        autoscaler.set_timers(Timers::default());

        let scaler = drain("1h").await?;
        scaler.annotate("leeboard.dev/paused", Some("true")).await?;
        gives_up(&scaler, "paused").await?;
        is_clean().await?;
        next_case(scaler).await?;

        let scaler = drain("1h").await?;
        placeholders_are(env, 5, 5).await?;
        let lost = env.cluster.pods.list(Some(SYSTEM)).pop().context("there is no placeholder")?;
        env.cluster.objects(SYSTEM)?.delete("v1", "Pod", &lost.name_any()).await?;
        gives_up(&scaler, "was lost").await?;
        nothing_is_left(env, &[CLOSED]).await?;
        next_case(scaler).await?;

        // Deleted in the middle of the drain.
        next_case(drain("1h").await?).await?;

        // Deleted while no controller runs.
        let scaler = drain("1h").await?;
        leeboard.kill().await?;
        scaler.delete().await?;
        let leeboard = node_leeboard(env).await?;
        is_clean().await?;
        release(env, &web).await?;

        let scaler = drain("15s").await?;
        gives_up(&scaler, "the time ran out").await?;
        nothing_is_left(env, &[CLOSED]).await?;
        next_case(scaler).await?;

        let scaler = drain("1h").await?;
        leeboard.signal("TERM")?;
        assert!(leeboard.exit().await?.success());
        gives_up(&scaler, "controller stopped").await?;
        is_clean().await?;

        assert_eq!((evictions(env)?.len(), recorder.fewest()), (6, 6), "{:?}", recorder.history());
        assert_eq!(autoscaler.bought("hel1"), 3);
        Ok(())
    });
}
