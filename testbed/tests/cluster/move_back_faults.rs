//! Moves that are interrupted, with a stand-in for Cluster Autoscaler.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kube::ResourceExt;
use serde_json::{Value, json};
use testbed::{Autoscaler, Bed, Options, Scaler, Timers, Workload, eventually, is_ready, scenario_on};

use crate::move_back::{node_scaler, stock_out};
use crate::move_back_watch::*;

pub const NEVER: Duration = Duration::from_secs(3600);
pub const SOURCE: &str = "hel1-1";
/// Open, so that a drain has to taint it.
const NEIGHBOUR: &str = "hel1-2";
/// Cordoned by an administrator.
pub const CLOSED: &str = "hel1-3";

/// Puts a workload on `SOURCE`, and a pod that stays on each of the other two. Stock is back, but is not delivered.
pub async fn strand(bed: &Bed, replicas: usize) -> Result<(Autoscaler, Workload)> {
    let autoscaler = stock_out(bed, 8)?;
    let web = bed.deploy(roaming(bed, "web", replicas, 1)).await?;
    bed.deploy(unevictable(roaming(bed, "anchor", 2, 6))).await?;
    assert_eq!(nodes_of(&web), [SOURCE.to_owned()].into());
    bed.objects.patch("v1", "Node", CLOSED, json!({"spec": {"unschedulable": true}})).await?;
    autoscaler.set_sold_out(&[]);
    autoscaler.set_timers(Timers { delivery: NEVER, ..Timers::default() });
    stall_replacements(bed);
    Ok((autoscaler, web))
}

async fn placeholders_are(bed: &Bed, count: usize, running: usize) -> Result<()> {
    eventually("the placeholders", || async {
        let pods = bed.cluster.pods.list(Some(SYSTEM));
        let seen = (pods.len(), pods.iter().filter(|pod| is_ready(pod)).count());
        ensure!(seen == (count, running), "there are {} and {} of them run", seen.0, seen.1);
        Ok(())
    })
    .await
}

/// Waits until a drain stands after an eviction, with all its marks on.
pub async fn mid_drain(bed: &Bed, scaler: &Scaler, web: &Workload) -> Result<()> {
    decides(scaler, "an eviction", |decision| decision["move"]["awaited"].is_object()).await?;
    stalled(web).await?;
    assert_eq!(nodes_that(bed, is_cordoned).await?, [SOURCE, CLOSED]);
    assert_eq!(nodes_that(bed, is_fenced).await?, [NEIGHBOUR]);
    Ok(())
}

async fn gives_up(scaler: &Scaler, why: &str) -> Result<Value> {
    decides(scaler, why, |decision| decision["move"].is_null() && decision["outcome"].to_string().contains(why)).await
}

#[test]
fn a_move_resumes_after_a_kill_at_each_step() {
    scenario_on(Options::default(), async |bed| {
        let (leeboard, trail) = (node_leeboard(bed).await?, Trail::start(bed).await?);
        let (autoscaler, web) = strand(bed, 3).await?;
        let recorder = web.record();
        // After a failure there would be no second try.
        let scaler = node_scaler(bed, json!({"interval": "1h"})).await?;

        // While the placeholders wait for their node.
        placeholders_are(bed, 3, 0).await?;
        let first = placeholders(bed).await?;
        leeboard.kill().await?;
        let leeboard = node_leeboard(bed).await?;
        leeboard.evaluations(2).await?;
        assert_eq!(placeholders(bed).await?, first);

        // Between the proof and the cordon.
        leeboard.kill().await?;
        autoscaler.set_timers(Timers { unneeded: NEVER, ..Timers::default() });
        placeholders_are(bed, 3, 3).await?;
        let mut leeboard = node_leeboard(bed).await?;

        // After each eviction.
        for evicted in 1..=3 {
            mid_drain(bed, &scaler, &web).await?;
            leeboard.kill().await?;
            leeboard = node_leeboard(bed).await?;
            leeboard.evaluations(2).await?;
            assert_eq!(evictions(bed)?.len(), evicted);
            release(bed, &web).await?;
        }

        // While the empty node waits for its removal.
        decides(&scaler, "the node to be empty", |decision| decision["emptied"][0]["node"] == SOURCE).await?;
        leeboard.kill().await?;
        let leeboard = node_leeboard(bed).await?;
        leeboard.evaluations(2).await?;
        nothing_is_left(bed, &[SOURCE, CLOSED]).await?;
        autoscaler.set_timers(Timers::default());
        nothing_is_left(bed, &[CLOSED]).await?;

        web.settles_as(&[3, 0, 0]).await?;
        assert_eq!(recorder.fewest(), 2, "{:?}", recorder.history());
        assert_eq!(["nbg1", "fsn1", "hel1"].map(|pool| autoscaler.bought(pool)), [1, 0, 3]);
        assert!(trail.decisions().iter().all(|decision| decision["failures"].as_u64() < Some(1)));
        Ok(())
    });
}

#[test]
fn a_move_that_is_given_up_leaves_only_the_administrators_cordon() {
    scenario_on(Options::default(), async |bed| {
        let leeboard = node_leeboard(bed).await?;
        let (autoscaler, web) = strand(bed, 7).await?;
        let recorder = web.record();
        // Each case has a new NodeScaler, which tries once.
        let drain = async |timeout: &str| {
            let scaler = node_scaler(bed, json!({"interval": "1h", "timeout": timeout})).await?;
            mid_drain(bed, &scaler, &web).await?;
            anyhow::Ok(scaler)
        };
        let is_clean = async || {
            nothing_is_left(bed, &[CLOSED]).await?;
            no_annotation_is_left(bed).await
        };
        let next_case = async |scaler: Scaler| {
            scaler.delete().await?;
            is_clean().await?;
            release(bed, &web).await
        };

        // A time-out while no node comes.
        let scaler = node_scaler(bed, json!({"interval": "1h", "timeout": "2s"})).await?;
        gives_up(&scaler, "the time ran out").await?;
        is_clean().await?;
        assert!(evictions(bed)?.is_empty());
        scaler.delete().await?;
        autoscaler.set_timers(Timers::default());

        let scaler = drain("1h").await?;
        scaler.annotate("leeboard.dev/paused", Some("true")).await?;
        gives_up(&scaler, "paused").await?;
        is_clean().await?;
        next_case(scaler).await?;

        let scaler = drain("1h").await?;
        placeholders_are(bed, 5, 5).await?;
        let lost = bed.cluster.pods.list(Some(SYSTEM)).pop().context("there is no placeholder")?;
        bed.cluster.objects(SYSTEM)?.delete("v1", "Pod", &lost.name_any()).await?;
        gives_up(&scaler, "was lost").await?;
        nothing_is_left(bed, &[CLOSED]).await?;
        next_case(scaler).await?;

        // Deleted in the middle of the drain.
        next_case(drain("1h").await?).await?;

        // Deleted while no controller runs.
        let scaler = drain("1h").await?;
        leeboard.kill().await?;
        scaler.delete().await?;
        let leeboard = node_leeboard(bed).await?;
        is_clean().await?;
        release(bed, &web).await?;

        let scaler = drain("15s").await?;
        gives_up(&scaler, "the time ran out").await?;
        nothing_is_left(bed, &[CLOSED]).await?;
        next_case(scaler).await?;

        let scaler = drain("1h").await?;
        leeboard.signal("TERM")?;
        assert!(leeboard.exit().await?.success());
        gives_up(&scaler, "controller stopped").await?;
        is_clean().await?;

        assert_eq!((evictions(bed)?.len(), recorder.fewest()), (6, 6), "{:?}", recorder.history());
        assert_eq!(autoscaler.bought("hel1"), 3);
        Ok(())
    });
}
