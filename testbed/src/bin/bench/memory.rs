//! Leeboard's memory while pods come and go, and among pods that it does not scale.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Result, ensure};
use kube::ResourceExt;
use serde_json::json;
use testbed::{eventually, merge};
use tokio::time::{Instant, sleep, sleep_until};

use crate::Effort;
use crate::contender::{Contender, PERIOD, Side};
use crate::load::{self, PODS_EACH, STEADY_PERCENT};
use crate::report::{Table, median};
use crate::stage::{Stage, each};
use crate::usage::{MIB, Memory, memory};

const ROLLOUT_EVERY: Duration = Duration::from_secs(1);
/// Memory is read this often during churn, each time after a scrape.
const READINGS: u32 = 60;
const BYSTANDERS_PER_SCALER: usize = 10;

/// Rolls out one zoned workload after another, so that pods, ReplicaSets, label sets and pins all turn over.
pub async fn churn(stage: &Stage, effort: &Effort) -> Result<Table> {
    eprintln!("Rollouts for {} s", effort.churn.as_secs());
    stage.autoscale(Side::Leeboard, |_| json!({"zones": {}, "maxReplicas": PODS_EACH})).await?;
    let leeboard = Contender::start(stage, Side::Leeboard).await?;
    let uids = || stage.cluster.pods.list(None).into_iter().filter_map(|pod| pod.uid());
    let (began, mut seen, mut resident) = (Instant::now(), uids().collect::<HashSet<_>>(), Vec::new());
    let rollouts = effort.churn.div_duration_f64(ROLLOUT_EVERY) as u32;
    for rollout in 1..=rollouts {
        let template = json!({"metadata": {"annotations": {"rollout": rollout.to_string()}}});
        stage.app(rollout as usize % stage.scalers()).patch(json!({"template": template})).await?;
        sleep_until(began + ROLLOUT_EVERY * rollout).await;
        if ROLLOUT_EVERY * rollout >= effort.churn * (resident.len() as u32 + 1) / READINGS {
            leeboard.evaluations().await?;
            resident.push(memory(leeboard.pid())?.resident / MIB);
            seen.extend(uids());
        }
    }
    // A slow control plane is still working through the rollouts.
    stage.has_ready(stage.scalers() * PODS_EACH).await?;
    eventually("every scaler to be at work", || Side::Leeboard.is_at_work(stage)).await?;
    let evaluations = leeboard.evaluations().await? / stage.scalers() as f64;
    ensure!(evaluations > 0.9 * effort.churn.div_duration_f64(PERIOD), "each scaler had {evaluations} evaluations");
    drop(leeboard);
    stage.clear(Side::Leeboard, &[]).await?;

    let (replaced, minutes) = (seen.len() - stage.scalers() * PODS_EACH, effort.churn.as_secs() / 60);
    ensure!(replaced > rollouts as usize * PODS_EACH / 2, "{rollouts} rollouts replaced only {replaced} pods");
    let title = format!("{minutes} min of rollouts, which replaced {replaced} pods");
    let quarters: Vec<&[f64]> = resident.chunks(resident.len().div_ceil(4)).collect();
    let mut table = Table::new(title, "First quarter", "Later");
    for (name, quarter) in ["second", "third", "last"].into_iter().zip(&quarters[1..]) {
        let name = format!("Resident memory in the {name} quarter, MiB");
        table.ratio(&name, &[median(quarters[0])], &[median(quarter)], Some(1.05));
    }
    // Past the first quarter, which holds the start. Half of the pods are replaced between these two medians.
    let growth = (median(quarters[3]) - median(quarters[1])) * MIB / (replaced as f64 / 2.0);
    table.figure("From the second to the last, bytes for each replaced pod", &[growth], None);
    Ok(table)
}

/// The pods are in the scalers' own namespaces and report metrics. They have a Deployment's labels, but no owner.
pub async fn bystanders(stage: &Stage, effort: &Effort) -> Result<Table> {
    let count = stage.scalers() * BYSTANDERS_PER_SCALER;
    stage.autoscale(Side::Leeboard, |_| json!({})).await?;
    let mut without = Vec::new();
    for round in 1..=effort.rounds {
        eprintln!("Round {round} of {}: a start without bystanders", effort.rounds);
        without.push(settled(&Contender::start(stage, Side::Leeboard).await?, effort).await?);
    }

    eprintln!("Adding {count} pods");
    let witness = Contender::start(stage, Side::Leeboard).await?;
    let before = settled(&witness, effort).await?;
    each(0..count, async |index| {
        let (home, app) = (stage.app(index / BYSTANDERS_PER_SCALER).namespace, format!("other-{}", index / PODS_EACH));
        stage.cluster.metrics.set_workload_sample(&home.name, &app, load::sample(STEADY_PERCENT));
        let mut pod = load::deployment(&stage.env, &app).manifest["spec"]["template"].take();
        let revision = format!("{:010}", index / PODS_EACH);
        let metadata =
            json!({"name": format!("{app}-{revision}-{index:05}"), "labels": {"pod-template-hash": revision}});
        merge(
            &mut pod,
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"nodeName": home.node}}),
        );
        home.objects.apply(&pod).await.map(drop)
    })
    .await?;
    stage.has_ready(stage.scalers() * PODS_EACH + count).await?;
    let after = settled(&witness, effort).await?;
    drop(witness);

    let mut with = Vec::new();
    for round in 1..=effort.rounds {
        eprintln!("Round {round} of {}: a start with bystanders", effort.rounds);
        with.push(settled(&Contender::start(stage, Side::Leeboard).await?, effort).await?);
    }
    let mut table = Table::new(format!("{count} more pods, which no scaler targets"), "", "Bytes for each");
    let each_adds = |measure: fn(&Memory) -> f64| -> Vec<f64> {
        with.iter().zip(&without).map(|(with, without)| (measure(with) - measure(without)) / count as f64).collect()
    };
    table.figure("Added while Leeboard runs", &[(after.resident - before.resident) / count as f64], Some(1000.0));
    table.figure("Resident after a start", &each_adds(|memory| memory.resident), Some(1000.0));
    table.figure("Peak since the start", &each_adds(|memory| memory.peak), Some(1000.0));
    Ok(table)
}

/// Its memory after some work, and a scrape.
async fn settled(leeboard: &Contender, effort: &Effort) -> Result<Memory> {
    sleep(effort.window / 4).await;
    leeboard.evaluations().await?;
    memory(leeboard.pid())
}
