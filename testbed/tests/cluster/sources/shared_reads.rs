//! Which reads scalers may share.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{Answer, TestEnv, Web, merge, scenario};

use crate::A_WHILE;
use crate::sources::http::on;

/// An observer that reads 12 and an acting scaler that reads 3 ask one webhook, which answers what it is told.
async fn observer_and_actor(env: &TestEnv, interval: Option<&str>) -> Result<Web> {
    let (leeboard, source, brain) = (env.leeboard().await?, Web::start()?, Web::start()?);
    source.answer(|asked| Answer::Text(200, asked.uri.path()[1..].into()));
    brain.answer(|asked| {
        let request: Value = serde_json::from_slice(&asked.body).unwrap_or_default();
        Answer::Json(json!({"targetReplicas": request["metrics"]["load"]["value"]}))
    });
    let web = env.deploy(env.deployment("web", 1)).await?;
    let scaler = |name: &str, mode: &str, load: u32| {
        let input = json!({"type": "Http", "name": "load", "http": {"url": format!("{}/{load}", source.url)}});
        let mut webhook = json!({"type": "Webhook", "webhook": {"url": brain.url}});
        merge(&mut webhook, json!({"interval": interval}));
        on(&web, Value::Null).named(name).spec(json!({"mode": mode, "metrics": [input, webhook]}))
    };
    let observer = env.autoscale(scaler("observer", "Observe", 12)).await?;
    observer.reports(json!({"desiredReplicas": 12})).await?;
    env.autoscale(scaler("actor", "Active", 3)).await?;
    web.reaches(3).await?;
    let generation = web.get().await?["metadata"]["generation"].take();
    leeboard.evaluations(4 * A_WHILE).await?;
    assert_eq!((generation, web.get().await?["metadata"]["generation"].take()), (json!(2), json!(2)));
    observer.reports(json!({"desiredReplicas": 12})).await?;
    Ok(brain)
}

#[test]
fn an_observers_webhook_answer_never_scales_the_target() {
    scenario(async |env| observer_and_actor(env, None).await.map(drop));
}

#[test]
fn with_an_interval_each_scaler_keeps_its_own_webhook_answer() {
    scenario(async |env| {
        assert_eq!(observer_and_actor(env, Some("1h")).await?.requests().len(), 2);
        Ok(())
    });
}
