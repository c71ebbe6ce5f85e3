//! The interval of the scalers whose sources answer, while other scalers' sources do not.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;
use testbed::{Answer, Controller, Fault, Web, cpu_utilization, eventually, sum_of_series};
use tokio::time::{Instant, sleep};

use crate::Effort;
use crate::contender::{Contender, Side};
use crate::report::Table;
use crate::stage::Stage;

/// Two of the longest deadline, so that hung calls both end and start again in it.
const WINDOW: Duration = Duration::from_secs(20);

pub async fn run(stage: &Stage, effort: &Effort) -> Result<Table> {
    // Of every ten scalers, one has a URL that will hang, and one a URL on the same server that will not.
    let (web, hung) = (Web::start()?, stage.scalers() / 10);
    let script = |hangs: bool| {
        web.answer(move |asked| match hangs && asked.uri.path().ends_with('0') {
            true => Answer::Hang,
            false => Answer::Json(json!({"depth": 1})),
        });
    };
    script(false);
    let scalers = stage.autoscale(Side::Leeboard, |app| {
        let target = json!({"type": "AverageValue", "averageValue": 100});
        let http = json!({"url": format!("{}/{}", web.url, app.index), "jsonPointer": "/depth", "target": target});
        let metrics = json!({"metrics": [cpu_utilization(80), {"type": "Http", "http": http}]});
        if app.index % 10 < 2 { metrics } else { json!({}) }
    });
    scalers.await?;
    let Contender::Leeboard(leeboard) = Contender::start(stage, Side::Leeboard).await? else { unreachable!() };
    let hang_lists = |hangs: bool| {
        for namespace in &stage.namespaces[..stage.namespaces.len() / 10] {
            stage.cluster.metrics.set_fault(&namespace.name, hangs.then_some(Fault::Hang));
        }
    };

    let [mut healthy, mut urls, mut lists] = [const { Vec::new() }; 3];
    for round in 1..=effort.rounds {
        eprintln!("Round {round} of {}: hung sources", effort.rounds);
        healthy.push(interval(&leeboard, stage.scalers(), 0).await?);
        for (hang, intervals) in [(&script as &dyn Fn(bool), &mut urls), (&hang_lists, &mut lists)] {
            hang(true);
            intervals.push(interval(&leeboard, stage.scalers(), hung).await?);
            hang(false);
            eventually("every scaler to be at work again", || Side::Leeboard.is_at_work(stage)).await?;
        }
    }
    drop(leeboard);
    stage.clear(Side::Leeboard, &[]).await?;

    let title = format!("The other scalers' mean interval while the sources of {hung} hang");
    let mut table = Table::new(title, "None hung", "Hung");
    table.ratio("Http sources, s", &healthy, &urls, Some(1.1));
    table.ratio("Lists of metrics.k8s.io, s", &healthy, &lists, Some(1.1));
    Ok(table)
}

/// Each evaluation of a scaler whose source hangs is a source error, so the rest are the others'.
async fn interval(leeboard: &Controller, scalers: usize, hung: usize) -> Result<f64> {
    let read = async || {
        let text = leeboard.get("/metrics").await?;
        let sum = |name: &str| sum_of_series(text.lines(), name);
        anyhow::Ok((sum("leeboard_evaluations_total"), sum("leeboard_source_errors_total"), Instant::now()))
    };
    let before = read().await?;
    sleep(WINDOW).await;
    let after = read().await?;
    let errors = after.1 - before.1;
    ensure!(errors >= hung as f64, "{hung} sources should hang, and only {errors} reads failed");
    Ok((scalers - hung) as f64 * (after.2 - before.2).as_secs_f64() / (after.0 - before.0 - errors))
}
