//! Pods that have ended, are not ready yet, lack a metric's container, or have old samples.

use std::time::Duration;

use anyhow::{Result, ensure};
use kube::ResourceExt;
use serde_json::{Value, json};
use testbed::{
    NodeSpec, PodState, Prometheus, Sample, Startup, TestEnv, Usage, Workload, ZONES, cpu_utilization, eventually,
    is_ready, scenario,
};

use crate::A_WHILE;

async fn has_ready_pods(web: &Workload, count: usize) -> Result<()> {
    eventually(&format!("{count} ready pods"), || async {
        ensure!(web.split().iter().sum::<usize>() == count, "they are {:?}", web.split());
        Ok(())
    })
    .await
}

/// Ends each ready pod in this phase, and waits for the replacements.
async fn end_pods(web: &Workload, phase: &'static str) -> Result<()> {
    let pods: Vec<_> = web.pods().into_iter().filter(|pod| is_ready(pod)).collect();
    for pod in &pods {
        web.set_pod_state(pod, PodState { phase, ..PodState::UNREADY }).await?;
    }
    has_ready_pods(web, pods.len()).await
}

fn containers(name: &str, requests: Value) -> Value {
    json!({"containers": [{"name": name, "image": "app.invalid/app", "resources": {"requests": requests}}]})
}

fn quick_fallback(replicas: u32) -> Value {
    json!({"fallback": {"after": "1s", "replicas": replicas}})
}

#[test]
fn succeeded_pods_do_not_damp_a_scale_out() {
    scenario(async |env| {
        let _leeboard = env.leeboard().await?;
        let web = env.deploy(env.deployment("web", 3).spread()).await?;
        end_pods(&web, "Succeeded").await?;
        end_pods(&web, "Succeeded").await?;
        web.set_load(&[1.6, 1.6, 1.6]);
        let scaler = env.autoscale(web.scaler()).await?;
        web.reaches(6).await?;
        has_ready_pods(&web, 6).await?;
        assert_eq!(web.pods().len(), 12);

        scaler.patch(json!({"spec": {"zones": {}}})).await?;
        web.set_load(&[3.2, 0.8, 0.8]);
        eventually("the ready pods to follow their zones' load", || async {
            ensure!(web.split() == [4, 1, 1], "they are {:?}", web.split());
            Ok(())
        })
        .await
    });
}

#[test]
fn an_evicted_pod_of_an_old_revision_needs_no_request() {
    scenario(async |env| {
        let _leeboard = env.leeboard().await?;
        let web = env.deploy(env.deployment("web", 1).pod_spec(containers("app", json!({})))).await?;
        end_pods(&web, "Failed").await?;
        let evicted = web.pods().into_iter().find(|pod| !is_ready(pod)).expect("one has ended");
        web.patch(json!({"spec": {"template": {"spec": containers("app", json!({"cpu": "1"}))}}})).await?;
        web.set_sample(Sample::of(Usage::cores(1.6)));
        env.autoscale(web.scaler().bounds(1, 2)).await?;
        web.reaches(2).await?;
        assert!(web.pods().iter().any(|pod| pod.uid() == evicted.uid()));
        Ok(())
    });
}

#[test]
fn a_first_pod_that_is_pending_starts_no_fallback_and_a_failing_source_does() {
    scenario(async |env| {
        let (leeboard, prometheus) = (env.leeboard().await?, Prometheus::of(env).await?);
        env.cluster.kubelet.set_startup(&env.namespace, Startup { state: PodState::PENDING, ..Startup::default() });
        let web = env.deploy(env.deployment("web", 0)).await?;
        let metrics = |query| json!({"metrics": [prometheus.metric(query, "1", json!({})), cpu_utilization(80)]});
        let spec = web.scaler().unlimited().bounds(0, 20).spec(metrics("vector(1)")).spec(quick_fallback(8));
        let scaler = env.autoscale(spec).await?;
        scaler.says("ScalingActive", false, "NoData").await?;
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!(web.replicas().await?, 1);

        scaler.patch(json!({"spec": metrics("vector(1) > 1")})).await?;
        web.reaches(8).await
    });
}

#[test]
fn a_full_zone_with_only_a_pending_pod_starts_no_fallback() {
    scenario(async |env| {
        let nodes = ZONES.into_iter().zip([1, 1, 0]).map(|(zone, cores)| NodeSpec::in_zone(zone).cores(cores));
        let env = TestEnv::with_nodes(&env.cluster, &format!("{}-full", env.namespace), nodes.collect()).await?;
        let leeboard = env.leeboard().await?;
        let web = env.deploy(env.deployment("web", 2)).await?;
        web.set_load(&[0.8, 0.8, 0.0]);
        let scaler = env.autoscale(web.scaler().zoned().spec(quick_fallback(30))).await?;
        let message = scaler.says("ScalingActive", false, "NoData").await?;
        assert!(message.contains(ZONES[2]), "{message}");
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!((web.replicas().await?, web.split()), (3, vec![1, 1, 0]));
        assert_eq!(leeboard.metric("leeboard_source_errors_total").await?, 0.0);
        Ok(())
    });
}

#[test]
fn both_names_of_a_container_are_read_half_way_through_its_renaming() {
    scenario(async |env| {
        let _leeboard = env.leeboard().await?;
        let web = env.deploy(env.deployment("web", 4)).await?;
        // The new pods are ready but never available, so the rollout stops at two of each.
        let strategy = json!({"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 2}});
        let template = json!({"spec": containers("server", json!({"cpu": "1"}))});
        let progress = json!({"minReadySeconds": 500, "strategy": strategy, "template": template});
        let old = web.pod_uids();
        web.patch(json!({"spec": progress})).await?;
        eventually("two pods to be replaced", || async {
            let now = web.pod_uids();
            ensure!(now.len() == 4 && now.intersection(&old).count() == 2);
            Ok(())
        })
        .await?;
        web.settles_at(4).await?;

        web.set_sample(Sample::of(Usage::cores(2.0)));
        let metrics = ["app", "server"].map(|container| {
            let target = json!({"type": "Utilization", "averageUtilization": 100});
            json!({"type": "ContainerResource", "containerResource": {"name": "cpu", "container": container, "target": target}})
        });
        let scaler = env.autoscale(web.scaler().spec(json!({"metrics": metrics}))).await?;
        let message = scaler.announces("ScaledOut").await?.message;
        assert!(message.starts_with("replicas 4 → 8, following"), "{message}");
        Ok(())
    });
}

#[test]
fn samples_from_before_a_scale_in_cause_no_second_one_even_under_a_new_leader() {
    scenario(async |env| {
        // The pods come first, so that the first round's cache has all of them.
        let web = env.deploy(env.deployment("web", 8)).await?;
        let leeboard = env.leeboard().await?;
        let half_idle = Sample::of(Usage::millicores(400));
        web.set_sample(half_idle.clone().aged(Duration::from_secs(150)));
        let no_window = json!({"behavior": {"scaleDown": {"stabilizationWindowSeconds": 0}}});
        let scaler = env.autoscale(web.scaler().bounds(2, 8).spec(no_window)).await?;
        let why = "the pods' samples may be from before the count last changed";
        scaler.reports(json!({"decision": {"waiting": {"message": why}}})).await?;

        leeboard.kill().await?;
        let leeboard = env.leeboard().await?;
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!(web.replicas().await?, 4);

        web.set_sample(half_idle);
        web.reaches(2).await
    });
}
