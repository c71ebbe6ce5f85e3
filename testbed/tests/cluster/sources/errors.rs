//! Gateways that are particular, sources that say what is wrong, and lists with odd items.

use anyhow::Result;
use kube::ResourceExt;
use serde_json::{Value, json};
use testbed::{Answer, Fault, Prometheus, Series, Web, scenario};

use crate::sources::guards::{put_secret, readable};
use crate::sources::http::{on, said};

/// Passes on only this method, and only a URL of up to `max_url` bytes.
fn gateway(prometheus: &Prometheus, method: &'static str, max_url: usize) -> Result<Web> {
    let (gateway, behind) = (Web::start()?, prometheus.url().to_owned());
    gateway.answer(move |asked| match asked.uri.to_string() {
        url if url.len() > max_url => Answer::Text(414, String::new()),
        url if asked.method == method => Answer::Forward(format!("{behind}{url}")),
        _ => Answer::Text(403, String::new()),
    });
    Ok(gateway)
}

#[test]
fn short_and_long_queries_pass_a_gateway_that_allows_one_method() {
    scenario(async |env| {
        let (prometheus, _leeboard) = (Prometheus::of(env).await?, env.leeboard().await?);
        prometheus.set("$queue", &[("", 2.0)]).await?;
        let (short, long) = ("sum($queue) + 1 # a&b", format!("sum($queue{{job!='{}'}}) + 1", "/".repeat(3000)));
        let scaled_through = async |name: &str, gateway: &Web, query: &str| {
            let web = env.apply_workload(&env.deployment(name, 1)).await?;
            let metric = prometheus.metric(query, "1", json!({"url": format!("{}?namespace=shop", gateway.url)}));
            anyhow::Ok((env.autoscale(on(&web, metric)).await?, web))
        };
        let (get, post) = (gateway(&prometheus, "GET", 60_000)?, gateway(&prometheus, "POST", 8000)?);
        scaled_through("get-short", &get, short).await?.1.reaches(3).await?;
        assert!(get.requests().iter().all(|asked| asked.method == "GET" && asked.uri.to_string().contains("=shop")));
        scaled_through("post-long", &post, &long).await?.1.reaches(3).await?;
        assert!(post.requests().iter().all(|asked| asked.method == "POST"));
        scaled_through("get-long", &get, &long).await?.1.reaches(3).await?;
        scaled_through("post-short", &post, short).await?.1.reaches(3).await?;

        let strict = gateway(&prometheus, "GET", 8000)?;
        let message =
            scaled_through("neither", &strict, &long).await?.0.says("ScalingActive", false, "SourceRefused").await?;
        assert!(message.contains("too long for GET"), "{message}");
        Ok(())
    });
}

#[test]
fn a_result_with_more_warnings_than_prometheus_lists_is_a_reading() {
    scenario(async |env| {
        // The tests' Prometheus is from before these warnings, so a small server plays a later one.
        let (server, _leeboard) = (Web::start()?, env.leeboard().await?);
        let remarks = (2..12).map(|bad| format!("PromQL warning: quantile value should be between 0 and 1, got {bad}"));
        let warnings = Value::from_iter(remarks.chain(["4 more warning annotations omitted".into()]));
        let data = json!({"resultType": "scalar", "result": [1, "2"]});
        server.always(Answer::Json(json!({"status": "success", "warnings": warnings, "data": data})));
        let source = json!({"url": server.url, "query": "up", "target": {"type": "AverageValue", "averageValue": 1}});
        let web = env.deploy(env.deployment("web", 1)).await?;
        env.autoscale(on(&web, json!({"type": "Prometheus", "prometheus": source}))).await?;
        web.reaches(2).await
    });
}

#[test]
fn a_sources_own_message_is_shown_without_the_credentials_that_it_repeats() {
    scenario(async |env| {
        let (prometheus, leeboard, echo) = (Prometheus::of(env).await?, env.leeboard().await?, Web::start()?);
        echo.answer(|asked| {
            let error = format!("denied:\n{} hunter2 at {}", asked.header("authorization"), asked.uri);
            Answer::Text(401, json!({"status": "error", "errorType": "auth", "error": error}).to_string())
        });
        put_secret(&env.objects, "login", readable(), json!({"username": "ann", "password": "hunter2"})).await?;
        let login = json!({"url": format!("{}?k=hunter3", echo.url), "authSecretRef": {"name": "login"}});
        env.cluster.metrics.set_fault(&env.namespace, Some(Fault::Error));
        for (name, metric, reason, part) in [
            ("typo", prometheus.metric("sum(up", "1", json!({})), "SourceFailed", "unclosed left parenthesis"),
            ("echo", prometheus.metric("up", "1", login), "SourceRefused", "denied: Basic [redacted] [redacted] at"),
            ("cpu", testbed::cpu_utilization(80), "SourceFailed", "HTTP 500 (the metrics API is set to fail)"),
        ] {
            let scaler = env.autoscale(on(&env.deploy(env.deployment(name, 1)).await?, metric)).await?;
            let message = scaler.says("ScalingActive", false, reason).await?;
            assert!(message.contains(part), "{message}");
            let said = said(&scaler, &leeboard).await?;
            assert!(!said.contains("hunter") && !said.contains("YW5u"), "{said}");
        }
        Ok(())
    });
}

#[test]
fn odd_pod_metrics_of_other_pods_change_nothing_and_an_endless_list_is_cut_off() {
    scenario(async |env| {
        let (_leeboard, web) = (env.leeboard().await?, env.deploy(env.deployment("web", 3).spread()).await?);
        env.cluster.metrics.set_fault(&env.namespace, Some(Fault::OddItems));
        web.set_load(&[1.6, 1.6, 1.6]);
        let scaler = env.autoscale(web.scaler().bounds(1, 6)).await?;
        web.reaches(6).await?;
        env.cluster.metrics.set_fault(&env.namespace, Some(Fault::Huge));
        assert!(scaler.says("ScalingActive", false, "BadReply").await?.contains("32 MiB"));
        Ok(())
    });
}

#[test]
fn an_adapters_nan_for_one_pod_does_not_read_as_idle() {
    scenario(async |env| {
        env.cluster.install_adapter("v1beta2").await?;
        let (leeboard, web) = (env.leeboard().await?, env.deploy(env.deployment("web", 2)).await?);
        for (pod, value) in web.pods().iter().zip(["30", "-9223372036854775808m"]) {
            let object = format!("pods/{}", pod.name_any());
            env.cluster.metrics.set_custom(&env.namespace, &object, "lag", [Series::of(value)]);
        }
        let lag: Value = json!({"metric": {"name": "lag"}, "target": {"type": "AverageValue", "averageValue": 30}});
        let scaler = env.autoscale(on(&web, json!({"type": "Pods", "pods": lag}))).await?;
        scaler.says("ScalingActive", false, "NotFinite").await?;
        leeboard.evaluations(crate::A_WHILE).await?;
        assert_eq!(web.replicas().await?, 2);
        Ok(())
    });
}
