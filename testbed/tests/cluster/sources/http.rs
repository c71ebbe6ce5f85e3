//! The Http source, and how often a source is read.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{Answer, Controller, Scaler, ScalerSpec, Web, Workload, merge, scenario};

/// A scaler that goes straight to what one metric asks for.
pub fn on(workload: &Workload, metric: Value) -> ScalerSpec {
    workload.scaler().exact().unlimited().spec(json!({"metrics": [metric]}))
}

/// An Http metric with a target of 1 for each pod.
pub fn http(url: &str, more: Value) -> Value {
    let mut spec = json!({"url": url, "target": {"type": "AverageValue", "averageValue": 1}});
    merge(&mut spec, more);
    json!({"type": "Http", "http": spec})
}

/// A scaler's status and Events, and the controller's log and metrics.
pub async fn said(scaler: &Scaler, leeboard: &Controller) -> Result<String> {
    let (status, events) = (scaler.status().await?, scaler.events().await?);
    Ok(format!("{status} {events:?} {} {}", leeboard.log(), leeboard.get("/metrics").await?))
}

#[test]
fn a_number_in_a_json_reply_scales_and_anything_else_holds() {
    scenario(async |env| {
        let (_leeboard, server) = (env.leeboard().await?, Web::start()?);
        let web = env.deploy(env.deployment("web", 1)).await?;
        let depth = |depth| Answer::Json(json!({"queue": {"depth": depth}}));
        server.always(depth(json!(3)));
        let scaler = env.autoscale(on(&web, http(&server.url, json!({"jsonPointer": "/queue/depth"})))).await?;
        web.reaches(3).await?;
        server.always(depth(json!("3500m")));
        web.reaches(4).await?;
        for (answer, reason) in [
            (depth(json!(null)), "NoData"),
            (depth(json!("NaN")), "NotFinite"),
            (Answer::Json(json!({})), "BadReply"),
            (Answer::Text(429, "0".into()), "Throttled"),
        ] {
            server.always(answer);
            scaler.says("ScalingActive", false, reason).await?;
            assert_eq!(web.replicas().await?, 4);
        }
        Ok(())
    });
}

#[test]
fn the_placeholder_in_a_url_and_a_pointer_sizes_three_zones() {
    scenario(async |env| {
        let (_leeboard, server) = (env.leeboard().await?, Web::start()?);
        server.answer(|asked| match asked.uri.path() {
            "/zone-a" => Answer::Json(json!({"zone-a": 1})),
            "/zone-b" => Answer::Json(json!({"zone-b": 3})),
            _ => Answer::Json(json!({"zone-c": 2})),
        });
        let web = env.deploy(env.deployment("web", 3).spread()).await?;
        let metric = http(&(server.url.clone() + "/{{zone}}"), json!({"jsonPointer": "/{{zone}}"}));
        env.autoscale(on(&web, metric).zoned()).await?;
        web.settles_as(&[1, 3, 2]).await
    });
}

#[test]
fn a_metric_with_an_interval_is_read_no_more_often() {
    scenario(async |env| {
        let (_leeboard, slow, quick) = (env.leeboard().await?, Web::start()?, Web::start()?);
        slow.always(Answer::Json(json!(2)));
        quick.always(Answer::Json(json!(1)));
        let web = env.deploy(env.deployment("web", 1)).await?;
        let mut seldom = http(&slow.url, json!({}));
        seldom["interval"] = json!("4s");
        let began = std::time::Instant::now();
        env.autoscale(web.scaler().spec(json!({"metrics": [seldom, http(&quick.url, json!({}))]}))).await?;
        web.reaches(2).await?;
        slow.always(Answer::Json(json!(3)));
        web.reaches(3).await?;
        let reads = slow.receives(3).await?.len();
        assert!(began.elapsed() >= Duration::from_secs(4) * (reads as u32 - 1), "{reads} in {:?}", began.elapsed());
        assert!(quick.requests().len() > reads);
        Ok(())
    });
}
