//! Bad objects and bad sources: each is reported, scales nothing in, and harms no other scaler.

use std::time::Duration;

use anyhow::{Result, ensure};
use kube::ResourceExt;
use serde_json::json;
use testbed::{Fault, Options, Sample, ScalerSpec, TestEnv, Usage, cpu_utilization, eventually, scenario, scenario_on};

use crate::A_WHILE;

const CRD: &str = "podscalers.leeboard.dev";

/// Shows that the controller still serves a healthy scaler.
async fn a_neighbour_scales(env: &TestEnv) -> Result<()> {
    let neighbour = env.deploy(env.deployment("neighbour", 3).spread()).await?;
    neighbour.set_load(&[1.6, 1.6, 1.6]);
    env.autoscale(neighbour.scaler()).await?;
    neighbour.settles_at(6).await
}

#[test]
fn a_missing_request_names_the_pod_and_the_container() {
    scenario(async |env| {
        let leeboard = env.leeboard().await?;
        let logger = json!({"name": "logger", "image": "app.invalid/logger", "restartPolicy": "Always"});
        let web = env.deploy(env.deployment("web", 3).spread().pod_spec(json!({"initContainers": [logger]}))).await?;
        web.set_load(&[0.1, 0.1, 0.1]);
        let scaler = env.autoscale(web.scaler()).await?;

        let message = scaler.says("ScalingActive", false, "MissingRequest").await?;
        assert!(message.contains("logger"), "{message}");
        assert!(web.pods().iter().any(|pod| message.contains(&pod.name_any())), "{message}");
        assert_eq!(scaler.announces("MissingRequest").await?.severity, "Warning");
        a_neighbour_scales(env).await?;
        leeboard.evaluations(2 * A_WHILE).await?;
        assert_eq!(web.replicas().await?, 3);
        Ok(())
    });
}

#[test]
fn a_missing_target_is_reported_and_scaled_once_it_appears() {
    scenario(async |env| {
        let _leeboard = env.leeboard().await?;
        let scaler = env.autoscale(ScalerSpec::new("web")).await?;
        let message = scaler.says("AbleToScale", false, "TargetNotFound").await?;
        assert!(message.contains("web"), "{message}");
        scaler.says("Ready", false, "TargetNotFound").await?;
        let unknown = env.autoscale(ScalerSpec::new("unknown").target("example.org/v1", "Gadget", "web")).await?;
        unknown.says("AbleToScale", false, "TargetNotFound").await?;
        a_neighbour_scales(env).await?;

        let web = env.deploy(env.deployment("web", 3).spread()).await?;
        web.set_load(&[1.6, 1.6, 1.6]);
        web.settles_at(6).await
    });
}

async fn survives(env: &TestEnv, fault: Fault, reason: &str) -> Result<()> {
    let next_door = TestEnv::new(&env.cluster, &format!("{}-next-door", env.namespace)).await?;
    let leeboard = env.spawn_leeboard(&env.launch().watching(&next_door.namespace)).await?;
    leeboard.ready().await?;
    let web = env.deploy(env.deployment("web", 6).spread()).await?;
    web.set_load(&[1.6, 1.6, 1.6]);
    let scaler = env.autoscale(web.scaler().zoned()).await?;
    scaler.says("Ready", true, "Ready").await?;

    env.cluster.metrics.set_fault(&env.namespace, Some(fault));
    web.set_load(&[0.1, 0.1, 0.1]);
    a_neighbour_scales(&next_door).await?;
    scaler.says("ScalingActive", false, reason).await?;
    scaler.announces(reason).await?;
    leeboard.evaluations(2 * A_WHILE).await?;
    assert_eq!(web.replicas().await?, 6);

    env.cluster.metrics.set_fault(&env.namespace, None);
    web.settles_as(&[1, 1, 1]).await
}

#[test]
fn a_failing_metrics_api_holds_the_count_until_it_recovers() {
    scenario(async |env| survives(env, Fault::Error, "SourceFailed").await);
}

#[test]
fn a_hanging_metrics_api_holds_the_count_until_it_recovers() {
    scenario(async |env| survives(env, Fault::Hang, "SourceTimedOut").await);
}

#[test]
fn absent_and_old_samples_are_not_taken_for_idleness() {
    scenario(async |env| {
        let leeboard = env.leeboard().await?;
        let web = env.deploy(env.deployment("web", 3)).await?;
        let scaler = env.autoscale(web.scaler()).await?;
        scaler.says("ScalingActive", false, "NoData").await?;
        leeboard.evaluations(A_WHILE).await?;

        web.set_sample(Sample::of(Usage::millicores(10)).aged(Duration::from_secs(3600)));
        scaler.says("ScalingActive", false, "StaleData").await?;
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!(web.replicas().await?, 3);
        Ok(())
    });
}

#[test]
fn a_failed_metric_blocks_scale_in_while_another_may_still_scale_out() {
    scenario(async |env| {
        let leeboard = env.leeboard().await?;
        let web = env.deploy(env.deployment("web", 3).spread()).await?;
        web.set_load(&[1.6, 1.6, 1.6]);
        let target = json!({"type": "Utilization", "averageUtilization": 80});
        let source = json!({"name": "cpu", "container": "absent", "target": target});
        let metrics = json!([{"type": "ContainerResource", "containerResource": source}, cpu_utilization(80)]);
        env.autoscale(web.scaler().spec(json!({"metrics": metrics}))).await?;
        web.settles_at(6).await?;

        web.set_load(&[0.1, 0.1, 0.1]);
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!(web.replicas().await?, 6);
        Ok(())
    });
}

#[test]
fn a_minimum_above_the_maximum_is_refused_at_apply() {
    scenario(async |env| {
        let refusal = env.objects.apply(&ScalerSpec::new("web").bounds(5, 4).manifest).await.unwrap_err().to_string();
        assert!(refusal.contains("minReplicas") && refusal.contains("maxReplicas"), "{refusal}");
        Ok(())
    });
}

#[test]
fn objects_stored_under_a_looser_schema_are_reported_and_stall_nothing() {
    scenario_on(Options::default(), async |env| {
        let mut crd = env.objects.get("apiextensions.k8s.io/v1", "CustomResourceDefinition", CRD).await?;
        let anything = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"] = anything;
        let versions = json!({"spec": {"versions": crd["spec"]["versions"]}});
        env.objects.patch("apiextensions.k8s.io/v1", "CustomResourceDefinition", CRD, versions).await?;

        let web = env.deploy(env.deployment("web", 3).spread()).await?;
        web.set_load(&[0.1, 0.1, 0.1]);
        let garbled = |name| web.scaler().named(name).spec(json!({"maxReplicas": "many"}));
        eventually("the looser schema to apply", || env.autoscale(garbled("garbled-early"))).await?;
        // One arrives in the first list, the other through the watch.
        let leeboard = env.leeboard().await?;
        let late = env.autoscale(garbled("garbled-late")).await?;
        eventually("both objects to be reported", || async {
            let log = leeboard.log();
            let in_status = late.condition("Ready").await.is_ok_and(|ready| ready.reason == "InvalidSpec");
            ensure!(in_status || (log.contains("garbled-early") && log.contains("garbled-late")), "they are not");
            Ok(())
        })
        .await?;

        let api = env.deploy(env.deployment("api", 3).spread()).await?;
        api.set_load(&[0.1, 0.1, 0.1]);
        let unusable = env.autoscale(api.scaler().spec(json!({"metrics": [{"type": "Resource"}]}))).await?;
        unusable.says("Ready", false, "InvalidSpec").await?;

        a_neighbour_scales(env).await?;
        leeboard.evaluations(2 * A_WHILE).await?;
        assert_eq!((web.replicas().await?, api.replicas().await?), (3, 3));
        Ok(())
    });
}

#[test]
fn a_pod_with_a_time_at_the_end_of_the_calendar_stalls_no_list() {
    // The stand-in kubelet could not list this pod either, so the test has a cluster of its own.
    scenario_on(Options::default(), async |env| {
        let spec = json!({"schedulerName": "none", "containers": [{"name": "app", "image": "app.invalid/app"}]});
        env.objects
            .apply(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "odd"}, "spec": spec}))
            .await?;
        let condition = json!({"type": "Odd", "status": "True", "lastTransitionTime": "9999-12-31T23:59:59Z"});
        let status = json!({"status": {"conditions": [condition]}}).to_string();
        env.kubectl(&["patch", "pod", "odd", "--subresource=status", "--patch", &status]).await?;
        let _leeboard = env.leeboard().await?;
        a_neighbour_scales(env).await
    });
}
