//! Scalers with large replies or costly expressions, beside an ordinary one.

use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use testbed::{Answer, Controller, TestEnv, Web, Workload, scenario};

use crate::sources::http::{http, on};

/// Far above what an answer takes on a busy machine, and far below the time for which a blocked runtime gives none.
const PROBE_DEADLINE: Duration = Duration::from_secs(5);

/// Serves a depth of 2 in 7.6 MiB, at any path.
fn large_replies() -> Result<Web> {
    let (server, rows) = (Web::start()?, vec![r#"{"a":0}"#; 1_000_000].join(","));
    server.always(Answer::Shared(format!(r#"{{"depth":2,"rows":[{rows}]}}"#).into()));
    Ok(server)
}

fn depth(server: &Web, path: &str) -> Value {
    http(&format!("{}/{path}", server.url), json!({"jsonPointer": "/depth", "timeout": "1m"}))
}

async fn with_64(env: &TestEnv, name: &str, metric: impl Fn(usize) -> Value) -> Result<Workload> {
    let named = |index| {
        let mut metric = metric(index);
        metric["name"] = format!("m{index}").into();
        metric
    };
    let web = env.apply_workload(&env.deployment(name, 1)).await?;
    env.autoscale(on(&web, Value::Null).spec(json!({"metrics": Value::from_iter((0..64).map(named))}))).await?;
    Ok(web)
}

/// Its reply is too large to be parsed at once, so it waits in the same queue as the heavy ones.
async fn neighbour_is_scaled_and_probes_are_answered(env: &TestEnv, leeboard: &Controller) -> Result<()> {
    let (web, source) = (env.deploy(env.deployment("neighbour", 1)).await?, Web::start()?);
    env.autoscale(on(&web, http(&source.url, json!({})))).await?;
    let scaled = async {
        for count in 2..=4 {
            source.always(Answer::Text(200, format!("{count}{}", " ".repeat(32 << 10))));
            web.reaches(count).await?;
        }
        Ok(())
    };
    let probed = async {
        loop {
            tokio::time::timeout(PROBE_DEADLINE, leeboard.get("/healthz")).await.context("a probe got no answer")??;
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    tokio::select! {
        outcome = scaled => outcome,
        outcome = probed => outcome,
    }
}

#[test]
fn a_large_reply_gives_its_reading() {
    scenario(async |env| {
        let (_leeboard, server) = (env.leeboard().await?, large_replies()?);
        let web = with_64(env, "web", |_| depth(&server, "")).await?;
        web.reaches(2).await
    });
}

#[test]
fn four_scalers_with_64_large_replies_each_hold_up_no_neighbour() {
    scenario(async |env| {
        let (leeboard, server) = (env.leeboard().await?, large_replies()?);
        for scaler in 0..4 {
            // Half of a scaler's metrics have a reply each, and the rest share one.
            let metric = |index: usize| depth(&server, &format!("{scaler}/{}", index.min(32)));
            with_64(env, &format!("heavy{scaler}"), metric).await?;
        }
        server.receives(4 * 33).await?;
        neighbour_is_scaled_and_probes_are_answered(env, &leeboard).await
    });
}

#[test]
fn four_scalers_with_64_costly_expressions_each_hold_up_no_neighbour() {
    scenario(async |env| {
        let leeboard = env.leeboard().await?;
        let list = |items| format!("[{}]", vec!["1"; items].join(","));
        let within_limit = format!("size({}.map(x, [x, x])) / 32", list(64));
        let beyond = format!("size(({0} + {0} + {0}).map(x, [{0}, {0}, {0}, {0}])) / 96", list(64));
        let formula = |cel: &str| json!({"type": "Expression", "expression": {"cel": cel}});
        let mut heavy = Vec::new();
        for (scaler, cel) in [&within_limit, &within_limit, &beyond, &beyond].into_iter().enumerate() {
            heavy.push(with_64(env, &format!("heavy{scaler}"), |_| formula(cel)).await?);
        }
        neighbour_is_scaled_and_probes_are_answered(env, &leeboard).await?;
        heavy[0].reaches(2).await
    });
}

#[test]
fn expressions_that_are_slow_to_compile_hold_up_no_neighbour_and_give_way_to_a_later_spec() {
    scenario(async |env| {
        let leeboard = env.leeboard().await?;
        // The parser tries two readings of each minus sign.
        let slow = |count: usize| json!({"type": "Expression", "expression": {"cel": format!("max({}{count})", "-1,".repeat(330))}});
        let mut heavy = Vec::new();
        for scaler in 0..4 {
            heavy.push(with_64(env, &format!("heavy{scaler}"), |_| slow(9)).await?);
        }
        neighbour_is_scaled_and_probes_are_answered(env, &leeboard).await?;
        for web in heavy.iter().rev() {
            env.autoscale(on(web, json!({"type": "Expression", "expression": {"cel": "2"}}))).await?;
        }
        for web in &heavy {
            web.reaches(2).await?;
        }
        Ok(())
    });
}

#[test]
fn a_long_expression_takes_effect_and_so_does_a_change_to_it() {
    scenario(async |env| {
        let (_leeboard, web) = (env.leeboard().await?, env.deploy(env.deployment("web", 1)).await?);
        for count in [2, 3] {
            env.autoscale(on(&web, json!({"type": "Expression", "expression": {"cel": format!("{count:500}")}})))
                .await?;
            web.reaches(count).await?;
        }
        Ok(())
    });
}
