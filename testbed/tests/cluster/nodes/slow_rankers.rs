//! A ranker that is slow, or hangs, delays only the drain that needs it.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testbed::{Answer, Options, TestEnv, Web, Workload, eventually_within, scenario_on};

use crate::nodes::hetzner_setup::{has_joined, hetzner, workers};
use crate::nodes::move_back_watch::{decides, node_leeboard, roaming};

/// Half of the minute for which the ranker hangs.
const SOONER: Duration = Duration::from_secs(30);

/// A pod that fills a server, and whose hold is read from `ranker`.
async fn ranked_by(env: &TestEnv, name: &str, ranker: &Web) -> Result<Workload> {
    let workload = env.deploy(roaming(env, name, 1, 4)).await?;
    let webhook = json!({"type": "Webhook", "webhook": {"url": ranker.url, "timeout": "1m"}});
    let hold = json!({"scaleIn": {"rankBy": [webhook], "holdAbove": 0}});
    env.autoscale(workload.scaler().bounds(1, 1).spec(hold)).await?;
    Ok(workload)
}

fn move_back(interval: &str) -> Value {
    json!({"spec": {"moveBack": {"interval": interval, "minNodeAge": "0s"}}})
}

async fn runs_as(workload: &Workload, split: [usize; 3]) -> Result<()> {
    eventually_within(SOONER, &format!("{} to run as {split:?}", workload.name()), || async {
        ensure!(workload.split() == split, "it runs as {:?}", workload.split());
        Ok(())
    })
    .await
}

#[test]
fn a_hung_ranker_delays_no_purchase_and_no_drain_of_another_node() {
    scenario_on(Options::default(), async |env| {
        let (cloud, _leeboard, ranker) = (hetzner(env).await?, node_leeboard(env).await?, Web::start()?);
        ranker.always(Answer::Hang);
        cloud.set_sold_out(&["nbg1", "fsn1"]);
        let scaler = env.autoscale(workers(&cloud)).await?;
        let busy = ranked_by(env, "busy", &ranker).await?;
        let free = env.deploy(roaming(env, "free", 1, 4)).await?;
        has_joined(&cloud, &["hel1", "hel1"]).await?;

        cloud.set_sold_out(&["fsn1"]);
        scaler.patch(move_back("1s")).await?;
        ranker.receives(1).await?;
        runs_as(&env.apply_workload(&roaming(env, "new", 1, 4)).await?, [1, 0, 0]).await?;
        runs_as(&free, [1, 0, 0]).await?;
        assert_eq!(busy.split(), [0, 0, 1]);
        Ok(())
    });
}

#[test]
fn slow_rankers_hold_their_pods_only_for_as_long_as_they_say() {
    scenario_on(Options::default(), async |env| {
        let (cloud, _leeboard) = (hetzner(env).await?, node_leeboard(env).await?);
        cloud.set_sold_out(&["nbg1", "fsn1"]);
        let scaler = env.autoscale(workers(&cloud)).await?;
        let rankers = [Web::start()?, Web::start()?];
        let (busy, idle) = (ranked_by(env, "busy", &rankers[0]).await?, ranked_by(env, "idle", &rankers[1]).await?);
        for (ranker, workload, rank, millis) in [(&rankers[0], &busy, 1, 700), (&rankers[1], &idle, 0, 1900)] {
            let ranks = json!({"costs": {workload.pods()[0].metadata.name.clone().unwrap_or_default(): rank}});
            ranker.always(Answer::Late(Duration::from_millis(millis), ranks));
        }

        cloud.set_sold_out(&["fsn1"]);
        scaler.says("PoolsAvailable", true, "Ready").await?;
        // One try must do, since the next would come in an hour.
        scaler.patch(move_back("1h")).await?;
        idle.settles_as(&[1, 0, 0]).await?;
        decides(&scaler, "the busy pod to keep its node", |decision| decision["kept"].to_string().contains("busy"))
            .await?;
        assert_eq!(busy.split(), [0, 0, 1]);
        Ok(())
    });
}
