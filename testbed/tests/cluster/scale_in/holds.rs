//! Busy pods that hold up a scale-in, targets that ignore costs, and the pods that PodHttp may call.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testbed::{PodApps, PodState, ScalerSpec, Startup, TestEnv, Workload, ZONES, eventually, is_ready, scenario};

use crate::A_WHILE;
use crate::scale_in::ranking::{Demand, by_jobs, names, names_in, quick_leeboard};

fn holding(scaler: ScalerSpec, apps: &PodApps) -> ScalerSpec {
    scaler.spec(json!({"scaleIn": {"rankBy": [by_jobs(apps)], "holdAbove": 0}}))
}

/// One pod for every four jobs.
fn sized_by_jobs(scaler: ScalerSpec, apps: &PodApps) -> ScalerSpec {
    let mut metric = by_jobs(apps);
    metric["podHttp"]["target"] = json!({"type": "AverageValue", "averageValue": "4"});
    scaler.exact().unlimited().spec(json!({"metrics": [metric]}))
}

async fn only_these_stay(web: &Workload, pods: &[String]) -> Result<()> {
    web.settles_at(pods.len()).await?;
    assert_eq!(names(web), pods);
    Ok(())
}

#[test]
fn busy_pods_stay_and_go_as_they_finish() {
    scenario(async |env| {
        let leeboard = quick_leeboard(env).await?;
        let web = env.deploy(env.deployment("web", 12)).await?;
        let (apps, demand) = (PodApps::start(env)?, Demand::of(2)?);
        let mut busy: Vec<_> = names(&web).into_iter().step_by(2).take(5).collect();
        busy.iter().for_each(|pod| apps.set_jobs(pod, 1));
        let scaler = env.autoscale(holding(demand.drives(web.scaler()), &apps)).await?;
        only_these_stay(&web, &busy).await?;
        let message = scaler.says("AbleToScale", true, "PodsHeld").await?;
        assert!(message.contains(&busy[0]), "{message}");
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!(names(&web), busy);

        for finished in [3, 0, 1] {
            apps.set_jobs(&busy.remove(finished), 0);
            only_these_stay(&web, &busy).await?;
        }
        Ok(())
    });
}

#[test]
fn max_hold_ends_a_hold() {
    scenario(async |env| {
        let _leeboard = quick_leeboard(env).await?;
        let web = env.deploy(env.deployment("web", 3)).await?;
        let (pods, apps, demand) = (names(&web), PodApps::start(env)?, Demand::of(1)?);
        pods.iter().zip([1, 3, 2]).for_each(|(pod, jobs)| apps.set_jobs(pod, jobs));
        let (began, limit) = (std::time::Instant::now(), json!({"scaleIn": {"maxHold": "3s"}}));
        env.autoscale(holding(demand.drives(web.scaler()), &apps).spec(limit)).await?;
        only_these_stay(&web, &pods[1..2]).await?;
        assert!(began.elapsed().as_secs() >= 3, "{:?}", began.elapsed());
        Ok(())
    });
}

#[test]
fn an_unreadable_pod_counts_as_busy() {
    scenario(async |env| {
        let leeboard = quick_leeboard(env).await?;
        let web = env.deploy(env.deployment("web", 4)).await?;
        let (pods, apps, demand) = (names(&web), PodApps::start(env)?, Demand::of(1)?);
        pods[1..3].iter().for_each(|pod| apps.fail(pod));
        let scaler = env.autoscale(holding(demand.drives(web.scaler()), &apps)).await?;
        only_these_stay(&web, &pods[1..3]).await?;
        scaler.says("AbleToScale", true, "PodsHeld").await?;
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!(names(&web), pods[1..3]);

        apps.set_jobs(&pods[2], 0);
        only_these_stay(&web, &pods[1..2]).await
    });
}

#[test]
fn a_pending_pod_goes_with_the_idle_ones_and_takes_no_held_pod_along() {
    scenario(async |env| {
        let _leeboard = quick_leeboard(env).await?;
        let web = env.deploy(env.deployment("web", 4)).await?;
        let (pods, apps, demand) = (names(&web), PodApps::start(env)?, Demand::of(1)?);
        pods[..2].iter().for_each(|pod| apps.set_jobs(pod, 1));
        env.cluster.kubelet.set_startup(&env.namespace, Startup { state: PodState::PENDING, ..Startup::default() });
        web.set_replicas_as("someone", 5).await?;
        has_pods(&web, 5).await?;
        env.autoscale(holding(demand.drives(web.scaler()), &apps)).await?;
        only_these_stay(&web, &pods[..2]).await
    });
}

async fn has_pods(web: &Workload, count: usize) -> Result<()> {
    eventually(&format!("{count} pods"), || async {
        ensure!(web.pods().len() == count, "there are {:?}", names(web));
        Ok(())
    })
    .await
}

#[test]
fn a_busy_unready_pod_stops_the_scale_in_because_it_would_go_first() {
    scenario(async |env| {
        let web = env.deploy(env.deployment("web", 4)).await?;
        let (pods, apps, demand) = (names(&web), PodApps::start(env)?, Demand::of(1)?);
        let busy = web.pods().remove(2);
        apps.set_jobs(&pods[2], 1);
        web.set_pod_state(&busy, PodState::UNREADY).await?;
        let leeboard = quick_leeboard(env).await?;
        let scaler = env.autoscale(holding(demand.drives(web.scaler()), &apps)).await?;
        let message = scaler.says("AbleToScale", true, "WaitingForPods").await?;
        assert!(message.contains(&pods[2]), "{message}");
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!(names(&web), pods);

        web.set_pod_state(&busy, PodState::READY).await?;
        only_these_stay(&web, &pods[2..3]).await
    });
}

#[test]
fn a_scale_in_during_a_rollout_removes_no_held_pod() {
    scenario(async |env| {
        let strategy = json!({"spec": {"strategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}}});
        let web = env.deploy(env.deployment("web", 4).with(strategy)).await?;
        let (pods, apps, demand) = (names(&web), PodApps::start(env)?, Demand::of(1)?);
        pods[1..3].iter().for_each(|pod| apps.set_jobs(pod, 1));
        let version = |value: Value| json!({"spec": {"template": {"metadata": {"labels": {"version": value}}}}});
        env.cluster.kubelet.set_startup(&env.namespace, Startup { state: PodState::STARTING, ..Startup::default() });
        web.patch(version(json!("2"))).await?;
        has_pods(&web, 5).await?;
        let leeboard = quick_leeboard(env).await?;
        let scaler = env.autoscale(holding(demand.drives(web.scaler()), &apps)).await?;
        scaler.says("AbleToScale", true, "WaitingForRollout").await?;
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!((web.replicas().await?, web.pods().len()), (4, 5));

        web.patch(version(Value::Null)).await?;
        only_these_stay(&web, &pods[1..3]).await
    });
}

/// Demand moves to the first zone, while both pods of the second and one of the third are busy.
async fn moves_around_held_pods(env: &TestEnv, max: usize, halfway: [usize; 3]) -> Result<()> {
    let leeboard = quick_leeboard(env).await?;
    let (web, apps) = (env.deploy(env.deployment("web", 6).spread()).await?, PodApps::start(env)?);
    let held = || [names_in(&web, ZONES[1]), names_in(&web, ZONES[2])].concat();
    let mut busy = held()[..3].to_vec();
    busy.iter().for_each(|pod| apps.set_jobs(pod, 1));
    web.set_load(&[3.2, 0.8, 0.8]);
    let scaler = env.autoscale(holding(web.scaler().zoned().exact().unlimited().bounds(1, max), &apps)).await?;
    web.settles_as(&halfway).await?;
    scaler.says("AbleToScale", true, "PodsHeld").await?;
    leeboard.evaluations(A_WHILE).await?;
    assert_eq!(held(), busy);

    apps.set_jobs(&busy.remove(1), 0);
    web.settles_as(&[4, 1, 1]).await?;
    assert_eq!(held(), busy);
    Ok(())
}

#[test]
fn a_move_removes_no_held_pod() {
    scenario(async |env| moves_around_held_pods(env, 100, [4, 2, 1]).await);
}

#[test]
fn a_move_at_the_maximum_evicts_no_held_pod() {
    scenario(async |env| moves_around_held_pods(env, 6, [3, 2, 1]).await);
}

#[test]
fn a_stateful_set_shrinks_to_its_highest_busy_ordinal_and_without_a_hold_ignores_ranks() {
    scenario(async |env| {
        let leeboard = quick_leeboard(env).await?;
        let parallel = json!({"spec": {"podManagementPolicy": "Parallel"}});
        let web = env.deploy(env.workload_spec("StatefulSet", "web", 5).with(parallel)).await?;
        let (pods, apps, demand) = (names(&web), PodApps::start(env)?, Demand::of(1)?);
        apps.set_jobs("web-2", 1);
        let scaler = env.autoscale(holding(demand.drives(web.scaler()), &apps)).await?;
        only_these_stay(&web, &pods[..3]).await?;
        let message = scaler.says("AbleToScale", true, "PodsHeld").await?;
        assert!(message.contains("web-2"), "{message}");
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!(web.replicas().await?, 3);

        scaler.patch(json!({"spec": {"scaleIn": {"holdAbove": null}}})).await?;
        scaler.says("RankingActive", false, "CostsIgnored").await?;
        only_these_stay(&web, &pods[..1]).await?;
        assert!(env.writes()?.iter().all(|write| write.resource != "pods"));
        Ok(())
    });
}

/// A ready pod with these labels and no owner.
async fn stray_pod(env: &TestEnv, labels: Value) -> Result<()> {
    let spec = &env.deployment("stray", 1).manifest["spec"]["template"]["spec"];
    let metadata = json!({"name": "stray", "labels": labels});
    env.objects.apply(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})).await?;
    eventually("the stray pod to be ready", || async {
        ensure!(env.cluster.pods.get(&env.namespace, "stray").is_some_and(|pod| is_ready(&pod)));
        Ok(())
    })
    .await
}

#[test]
fn a_target_that_only_selects_pods_is_said_to_ignore_costs_and_its_pods_are_not_called() {
    scenario(async |env| {
        let scale = json!({
            "specReplicasPath": ".spec.replicas",
            "statusReplicasPath": ".status.replicas",
            "labelSelectorPath": ".status.selector",
        });
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let version =
            json!({"name": "v1", "served": true, "storage": true, "schema": schema, "subresources": {"scale": scale}});
        let (group, kind) = ("holds.example.com", json!({"kind": "Herd", "plural": "herds"}));
        let crd = json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("herds.{group}")},
            "spec": {"group": group, "scope": "Namespaced", "names": kind, "versions": [version]},
        });
        env.objects.apply(&crd).await?;
        let api_version = format!("{group}/v1");
        let herd = json!({
            "apiVersion": api_version,
            "kind": "Herd",
            "metadata": {"name": "web"},
            "spec": {"replicas": 2},
            "status": {"replicas": 2, "selector": "app=web"},
        });
        env.objects.apply(&herd).await?;
        stray_pod(env, json!({"app": "web"})).await?;
        let (leeboard, apps) = (quick_leeboard(env).await?, PodApps::start(env)?);
        let spec = ScalerSpec::new("web").target(&api_version, "Herd", "web");
        let scaler = env.autoscale(holding(sized_by_jobs(spec, &apps), &apps)).await?;
        scaler.says("RankingActive", false, "CostsIgnored").await?;
        let message = scaler.says("ScalingActive", false, "UrlRefused").await?;
        assert!(message.contains("does not own"), "{message}");
        leeboard.evaluations(3).await?;
        assert_eq!(apps.calls(), [""; 0]);
        Ok(())
    });
}

#[test]
fn pod_http_leaves_out_a_pod_that_only_shares_the_targets_labels() {
    scenario(async |env| {
        let web = env.deploy(env.deployment("web", 3)).await?;
        let pods = names(&web);
        stray_pod(env, json!({"app": "web"})).await?;
        let (leeboard, apps) = (quick_leeboard(env).await?, PodApps::start(env)?);
        apps.set_jobs(&pods[0], 4);
        apps.set_jobs("stray", 100);
        env.autoscale(holding(sized_by_jobs(web.scaler(), &apps), &apps)).await?;
        web.reaches(1).await?;
        leeboard.evaluations(3).await?;
        let mut called = apps.calls();
        called.sort();
        called.dedup();
        assert_eq!(called, pods);
        Ok(())
    });
}

#[test]
fn pod_http_calls_a_pod_on_the_host_network_only_if_the_operator_allows_it() {
    scenario(async |env| {
        let leeboard = quick_leeboard(env).await?;
        let web = env.deploy(env.deployment("web", 1).pod_spec(json!({"hostNetwork": true}))).await?;
        let apps = PodApps::start(env)?;
        apps.set_jobs(&names(&web)[0], 8);
        let scaler = env.autoscale(sized_by_jobs(web.scaler(), &apps)).await?;
        let message = scaler.says("ScalingActive", false, "UrlRefused").await?;
        assert!(message.contains("--allow-host-network-pods"), "{message}");
        leeboard.evaluations(3).await?;
        assert_eq!((apps.calls().len(), web.replicas().await?), (0, 1));

        leeboard.signal("KILL")?;
        leeboard.exit().await?;
        let allowed = env.spawn_leeboard(&env.launch().flags(&["--allow-host-network-pods"])).await?;
        allowed.ready().await?;
        web.settles_at(2).await
    });
}

#[test]
fn the_pod_http_metric_sizes_each_zone() {
    scenario(async |env| {
        let _leeboard = quick_leeboard(env).await?;
        let (web, apps) = (env.deploy(env.deployment("web", 3).spread()).await?, PodApps::start(env)?);
        for (zone, jobs) in ZONES.into_iter().zip([12, 4, 8]) {
            apps.set_jobs(&names_in(&web, zone)[0], jobs);
        }
        env.autoscale(holding(sized_by_jobs(web.scaler().zoned(), &apps), &apps)).await?;
        web.settles_as(&[3, 1, 2]).await
    });
}
