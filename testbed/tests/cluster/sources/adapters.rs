//! Metrics that an adapter serves. The differential test compares their arithmetic with HPA's.

use kube::ResourceExt;
use serde_json::{Value, json};
use testbed::{Options, Series, ZONES, scenario, scenario_on};

use crate::A_WHILE;

/// `spec.metrics` with one metric whose target is 10 for each pod.
fn metrics(kind: &str, mut source: Value) -> Value {
    source["target"] = json!({"type": "AverageValue", "averageValue": "10"});
    json!({"metrics": [{"type": kind, kind.to_lowercase(): source}]})
}

#[test]
fn an_external_metric_sizes_zones_by_a_label_or_by_the_placeholder() {
    scenario(async |env| {
        env.cluster.install_adapter("v1beta2").await?;
        let _leeboard = env.leeboard().await?;
        let web = env.deploy(env.deployment("web", 3).spread()).await?;
        let set = |metric, values: &[(usize, u32)]| {
            let series = values.iter().map(|(zone, value)| Series::of(value).label("az", ZONES[*zone]));
            env.cluster.metrics.set_external(&env.namespace, metric, series);
        };
        set("requests", &[(0, 25), (0, 15), (1, 20), (2, 10)]);
        let by_label = metrics("External", json!({"metric": {"name": "requests"}, "zoneLabel": "az"}));
        let scaler = env.autoscale(web.scaler().zoned().exact().unlimited().spec(by_label)).await?;
        web.settles_as(&[4, 2, 1]).await?;

        set("lb|requests total?", &[(0, 40), (1, 30), (2, 20)]);
        let selector = json!({"matchLabels": {"az": "{{topology.kubernetes.io/zone}}"}});
        let metric = json!({"metric": {"name": "lb|requests total?", "selector": selector}});
        scaler.patch(json!({"spec": metrics("External", metric)})).await?;
        web.settles_as(&[4, 3, 2]).await
    });
}

#[test]
fn beside_the_hpa_of_a_paused_scaled_object_it_scales_and_is_never_undone() {
    scenario(async |env| {
        env.cluster.install_adapter("v1beta2").await?;
        let leeboard = env.leeboard().await?;
        let web = env.deploy(env.deployment("web", 2)).await?;
        let (name, owner) = ("s0-kafka-orders", "scaledobject.keda.sh/name");
        let set = |lag: usize| {
            env.cluster.metrics.set_external(&env.namespace, name, [Series::of(lag).label(owner, "web")]);
        };
        set(20);
        let lag = metrics("External", json!({"metric": {"name": name, "selector": {"matchLabels": {owner: "web"}}}}));
        let disabled = json!({"selectPolicy": "Disabled"});
        let paused = json!({"behavior": {"scaleUp": disabled, "scaleDown": disabled}});
        let bridge = web.scaler().hpa().named("keda-hpa-web").bounds(1, 100_000).spec(lag.clone()).spec(paused);
        let hpa = env.autoscale(bridge).await?;
        hpa.says("ScalingActive", true, "ValidMetricFound").await?;
        env.autoscale(web.scaler().unlimited().bounds(3, 6).spec(lag)).await?;
        web.settles_at(3).await?;
        let generation = async || anyhow::Ok(web.get().await?["metadata"]["generation"].as_u64());

        // The PodScaler's bounds keep it from the count that the HPA would like, first above and then below.
        for (lag, replicas) in [(200, 6), (10, 3)] {
            let before = generation().await?;
            set(lag);
            web.settles_at(replicas).await?;
            hpa.reports(json!({"currentReplicas": replicas, "desiredReplicas": replicas})).await?;
            leeboard.evaluations(A_WHILE).await?;
            assert_eq!(generation().await?, before.map(|before| before + 1), "the count was written more than once");
        }
        assert_eq!(hpa.status().await?["lastScaleTime"], Value::Null);
        Ok(())
    });
}

#[test]
fn a_missing_api_is_told_from_a_missing_metric_and_an_old_adapter_is_read() {
    scenario_on(Options::default(), async |env| {
        let _leeboard = env.leeboard().await?;
        let web = env.deploy(env.deployment("web", 2)).await?;
        let set = |namespace: &str, object: &str, value: u32| {
            env.cluster.metrics.set_custom(namespace, object, "hits", [Series::of(value)]);
        };
        set("default", "metrics", 90);
        let other = json!({"apiVersion": "v1", "kind": "Namespace", "name": "default"});
        let hits = metrics("Object", json!({"describedObject": other, "metric": {"name": "hits"}}));
        let scaler = env.autoscale(web.scaler().unlimited().bounds(1, 5).spec(hits)).await?;
        scaler.says("ScalingActive", false, "MetricsApiMissing").await?;

        env.cluster.install_adapter("v1beta1").await?;
        testbed::eventually("the metric to be missed", || async {
            let message = scaler.says("ScalingActive", false, "SourceFailed").await?;
            anyhow::ensure!(message.contains(&format!("no metric hits for Namespace {}", env.namespace)), "{message}");
            Ok(())
        })
        .await?;
        set(&env.namespace, "metrics", 30);
        web.settles_at(3).await?;

        web.pods().iter().for_each(|pod| set(&env.namespace, &format!("pods/{}", pod.name_any()), 30));
        scaler.patch(json!({"spec": metrics("Pods", json!({"metric": {"name": "hits"}}))})).await?;
        web.reaches(5).await
    });
}
