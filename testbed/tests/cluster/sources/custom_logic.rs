//! Counts that the user works out, in a webhook or an expression.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{Answer, ScalerSpec, Web, Workload, ZONES, scenario};

use crate::A_WHILE;
use crate::sources::http::{http, on, said};

fn on_all(workload: &Workload, metrics: Value) -> ScalerSpec {
    on(workload, Value::Null).spec(json!({"metrics": metrics}))
}

fn input(name: &str, url: &str) -> Value {
    json!({"type": "Http", "name": name, "http": {"url": url}})
}

fn webhook(server: &Web) -> Value {
    json!({"type": "Webhook", "webhook": {"url": server.url, "timeout": "3s"}})
}

fn expression(cel: &str) -> Value {
    json!({"type": "Expression", "expression": {"cel": cel}})
}

/// Serves 10, 30 and 20 for the zones, 5 at `/rate`, and an error anywhere else.
fn inputs() -> Result<Web> {
    let server = Web::start()?;
    server.answer(|asked| match asked.uri.path() {
        "/zone-a" => Answer::Json(json!(10)),
        "/zone-b" => Answer::Json(json!(30)),
        "/zone-c" => Answer::Json(json!(20)),
        "/rate" => Answer::Json(json!(5)),
        _ => Answer::Text(500, String::new()),
    });
    Ok(server)
}

async fn next_request(server: &Web) -> Result<Value> {
    // The first may have been composed before the caller's last change.
    let asked = server.receives(server.requests().len() + 2).await?.pop().expect("there are two");
    assert_eq!((asked.method.as_str(), asked.header("content-type")), ("POST", "application/json"));
    Ok(serde_json::from_slice(&asked.body)?)
}

#[test]
fn a_webhook_is_told_the_target_counts_pods_and_readings_and_sizes_the_total() {
    scenario(async |env| {
        let (_leeboard, source, brain) = (env.leeboard().await?, inputs()?, Web::start()?);
        brain.always(Answer::Json(json!({"targetReplicas": 3})));
        let web = env.deploy(env.deployment("web", 1)).await?;
        let metrics = json!([input("rate", &format!("{}/rate", source.url)), webhook(&brain)]);
        let scaler = env.autoscale(on_all(&web, metrics)).await?;
        web.settles_at(3).await?;

        let mut request = testbed::eventually("a request with three ready pods", || async {
            let request = next_request(&brain).await?;
            anyhow::ensure!(request["readyReplicas"] == 3, "it is {request}");
            Ok(request)
        })
        .await?;
        let pods = request["pods"].take();
        let expected = json!({
            "apiVersion": "leeboard.dev/v1alpha1", "kind": "CountRequest", "namespace": env.namespace,
            "target": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"},
            "currentReplicas": 3, "readyReplicas": 3, "zones": {}, "pods": null,
            "metrics": {"rate": {"meaning": "Total", "value": 5.0, "zones": {}}},
        });
        assert_eq!(request, expected);
        let pods = pods.as_array().expect("pods is a list");
        assert_eq!(pods.len(), 3);
        for pod in web.pods() {
            let pod = json!(pod);
            let sent = pods.iter().find(|sent| sent["name"] == pod["metadata"]["name"]).expect("each pod is sent");
            let expected = json!({
                "name": pod["metadata"]["name"], "labels": pod["metadata"]["labels"], "ready": true,
                "node": pod["spec"]["nodeName"], "ip": pod["status"]["podIP"], "zone": null,
            });
            assert_eq!(*sent, expected);
        }

        brain.always(Answer::Json(json!({"targetReplicas": 1.5})));
        web.settles_at(2).await?;
        source.always(Answer::Text(500, String::new()));
        scaler.says("ScalingActive", false, "SourceFailed").await?;
        assert_eq!(next_request(&brain).await?["metrics"]["rate"].get("value"), Some(&Value::Null));
        Ok(())
    });
}

#[test]
fn a_webhook_is_told_each_zone_and_sizes_it() {
    scenario(async |env| {
        let (_leeboard, source, brain) = (env.leeboard().await?, inputs()?, Web::start()?);
        brain.answer(|asked| {
            let request: Value = serde_json::from_slice(&asked.body).unwrap_or_default();
            let count = |zone: &str| json!(request["metrics"]["load"]["zones"][zone].as_f64().map(|load| load / 10.0));
            Answer::Json(json!({"zones": Value::from_iter(ZONES.map(|zone| (zone, count(zone))))}))
        });
        let web = env.deploy(env.deployment("web", 3).spread()).await?;
        let metrics = json!([input("load", &(source.url.clone() + "/{{zone}}")), webhook(&brain)]);
        env.autoscale(on_all(&web, metrics).zoned()).await?;
        web.settles_as(&[1, 3, 2]).await?;
        testbed::eventually("a request with the new split", || async {
            let request = next_request(&brain).await?;
            let in_b = request["pods"].as_array().into_iter().flatten().filter(|pod| pod["zone"] == "zone-b").count();
            let counted = request["zones"]["zone-b"] == json!({"currentReplicas": 3, "readyReplicas": 3});
            anyhow::ensure!(counted && in_b == 3 && request["metrics"]["load"]["value"] == 60.0, "it is {request}");
            Ok(())
        })
        .await
    });
}

#[test]
fn an_expression_over_named_inputs_sizes_each_zone_until_it_names_one_without_zones() {
    scenario(async |env| {
        let (_leeboard, source) = (env.leeboard().await?, inputs()?);
        let web = env.deploy(env.deployment("web", 3).spread()).await?;
        let scaler = |cel| {
            let zonal = source.url.clone() + "/{{zone}}";
            let rate = input("rate", &format!("{}/rate", source.url));
            on_all(&web, json!([expression(cel), input("reads", &zonal), input("writes", &zonal), rate])).zoned()
        };
        env.autoscale(scaler("(metrics['reads'] + metrics.writes) / 20.0 - 0.5")).await?;
        web.settles_as(&[1, 3, 2]).await?;
        env.autoscale(scaler("metrics.reads / metrics.rate")).await?;
        web.settles_at(12).await
    });
}

#[test]
fn a_webhook_that_answers_badly_changes_nothing_and_shows_in_status() {
    scenario(async |env| {
        let leeboard = env.leeboard().await?;
        let (json, text) = (Answer::Json, |body: &str| Answer::Text(200, body.into()));
        let huge = format!(r#"{{"targetReplicas": 9{}}}"#, " ".repeat(8 << 20));
        let cases = [
            (Answer::Hang, "SourceTimedOut", "3s"),
            (json(json!({"targetReplicas": -1})), "BadReply", "negative"),
            (json(json!({"zones": {"zone-a": 9, "zone-b": -1, "zone-c": 1}})), "BadReply", "negative"),
            (json(json!({"zones": {"zone-a": 9, "hunter2": 1}})), "BadReply", "unknown zone"),
            (json(json!({"zones": {}})), "BadReply", "no zone"),
            (json(json!({"targetReplicas": 9, "zones": {"zone-a": 9}})), "BadReply", "either"),
            (text("<h1>hunter2</h1>"), "BadReply", "is not"),
            (text("[9, null]"), "BadReply", "is not"),
            (text(&huge), "BadReply", "8 MiB"),
        ];
        // Each case has its own workload, so that they all outlast the scale-down window together.
        let cases = cases.into_iter().enumerate().map(async |(index, (answer, reason, part))| {
            let brain = Web::start()?;
            brain.always(answer);
            let web = env.deploy(env.deployment(&format!("web{index}"), 4).spread()).await?;
            let pods = web.pod_uids();
            let scaler = env.autoscale(on(&web, webhook(&brain)).zoned()).await?;
            let message = scaler.says("ScalingActive", false, reason).await?;
            assert!(message.contains(part), "case {index}: {message}");
            brain.receives(if reason == "SourceTimedOut" { 3 } else { A_WHILE as usize }).await?;
            assert_eq!((web.replicas().await?, web.pod_uids()), (4, pods), "case {index}");
            assert!(!said(&scaler, &leeboard).await?.contains("hunter2"));
            scaler.delete().await
        });
        futures::future::try_join_all(cases).await.map(drop)
    });
}

#[test]
fn an_expression_that_fails_changes_nothing_and_shows_in_status() {
    scenario(async |env| {
        let (_leeboard, source) = (env.leeboard().await?, inputs()?);
        let cases = [
            ("/rate", "1.0 / (metrics.x - 5.0)", "divides by zero"),
            ("/rate", "1 / (int(metrics.x) - 5)", "divides by zero"),
            ("/rate", "metrics.x - 6.0", "not a number of replicas"),
            ("/broken", "metrics.x + 9.0", "names x, which has no reading"),
        ];
        let cases = cases.into_iter().enumerate().map(async |(index, (path, cel, part))| {
            // This metric counts the rounds, and asks for a scale-in that the failure must block.
            let low = Web::start()?;
            low.always(Answer::Json(json!(1)));
            let web = env.deploy(env.deployment(&format!("web{index}"), 3)).await?;
            let pods = web.pod_uids();
            let metrics = json!([expression(cel), input("x", &(source.url.clone() + path)), http(&low.url, json!({}))]);
            let scaler = env.autoscale(on_all(&web, metrics)).await?;
            let message = scaler.says("ScalingActive", false, "ExpressionFailed").await?;
            assert!(message.contains(part), "{cel}: {message}");
            low.receives(A_WHILE as usize).await?;
            assert_eq!((web.replicas().await?, web.pod_uids()), (3, pods), "{cel}");
            anyhow::Ok(())
        });
        futures::future::try_join_all(cases).await.map(drop)
    });
}
