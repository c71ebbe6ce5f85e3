//! What pinning adds to a large scale-out.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testbed::is_ready;
use tokio::time::{Instant, sleep};

use crate::Effort;
use crate::contender::{Contender, Side};
use crate::load::PODS_EACH;
use crate::report::Table;
use crate::stage::{App, PATIENCE, SCALERS_PER_NAMESPACE, Stage};

const ADDED: usize = 300;
/// Between two scale-outs. The API server cannot be awaited, since it never idles while the scalers are at work.
const REST: Duration = Duration::from_secs(5);

pub async fn run(stage: &Stage, effort: &Effort) -> Result<Table> {
    // The first namespace has no zones, so the webhook costs its pods nothing. All the others have, so that the
    // webhook's configuration is at its longest.
    let apps = [stage.app(0), stage.app(SCALERS_PER_NAMESPACE)];
    let extra = |app: &App| if app.index < SCALERS_PER_NAMESPACE { json!({}) } else { json!({"zones": {}}) };
    stage.autoscale(Side::Leeboard, extra).await?;
    let leeboard = Contender::start(stage, Side::Leeboard).await?;
    let mut seconds = [Vec::new(), Vec::new()];
    for round in 1..=2 * effort.rounds {
        eprintln!("Round {round} of {}: scale-outs", 2 * effort.rounds);
        // Each goes first in every other round.
        for index in [round % 2, 1 - round % 2] {
            seconds[index].push(scale_out(stage, &apps[index], index == 1).await?);
        }
    }
    drop(leeboard);
    stage.clear(Side::Leeboard, &apps).await?;

    let mut table = Table::new(format!("A scale-out by {ADDED} pods"), "Without", "With zones");
    table.ratio("From a higher minReplicas to ready pods, s", &seconds[0], &seconds[1], Some(1.15));
    Ok(table)
}

/// Scales out and back in, and returns how long the way out took.
async fn scale_out(stage: &Stage, app: &App<'_>, zoned: bool) -> Result<f64> {
    let (api_version, kind) = Side::Leeboard.kind();
    let fix_at = |count: usize| {
        let bounds: Value = json!({"spec": {"minReplicas": count, "maxReplicas": count}});
        app.namespace.objects.patch(api_version, kind, &app.name, bounds)
    };
    let pods = || stage.cluster.pods.of(&app.namespace.name, &app.name);
    let began = Instant::now();
    fix_at(PODS_EACH + ADDED).await?;
    while pods().iter().filter(|pod| is_ready(pod)).count() < PODS_EACH + ADDED {
        ensure!(began.elapsed() < PATIENCE, "{} did not scale out", app.name);
        sleep(Duration::from_millis(20)).await;
    }
    let seconds = began.elapsed().as_secs_f64();

    let pinned = pods().iter().filter(|pod| pod.spec.as_ref().is_some_and(|spec| spec.affinity.is_some())).count();
    ensure!(if zoned { pinned >= ADDED } else { pinned == 0 }, "{pinned} pods of {} are pinned", app.name);
    fix_at(PODS_EACH).await?;
    stage.has_ready(stage.scalers() * PODS_EACH).await?;
    sleep(REST).await;
    Ok(seconds)
}
