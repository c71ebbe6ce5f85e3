//! A watch that fails stops only what depends on it.

use anyhow::{Result, ensure};
use serde_json::json;
use testbed::{Controller, DEADLINE, Launch, Options, TestEnv, eventually, eventually_within, scenario, scenario_on};

use crate::A_WHILE;
use crate::nodes::hetzner_setup::{hetzner, workers};
use crate::nodes::move_back_watch::{SYSTEM, decides, roaming};

const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// Waits until it is ready although a watch fails, and says which.
async fn is_ready_and_says(leeboard: &Controller, words: &str) -> Result<()> {
    eventually(&format!("/readyz and the log to say {words:?}"), || async {
        let said = leeboard.get("/readyz").await?;
        ensure!(said.contains(words) && leeboard.log().contains(words), "it says {said:?}");
        ensure!(leeboard.metric("leeboard_failing_watches").await? > 0.0, "no series says so");
        Ok(())
    })
    .await
}

async fn restart(env: &TestEnv, leeboard: Controller, launch: &Launch) -> Result<Controller> {
    leeboard.kill().await?;
    let leeboard = env.spawn_leeboard(&Launch { applies_roles: false, ..launch.clone() }).await?;
    leeboard.ready().await?;
    Ok(leeboard)
}

#[test]
fn a_namespace_that_loses_its_role_binding_stops_alone_and_resumes_when_that_is_back() {
    scenario_on(Options::default(), async |env| {
        let (other, cloud) = (TestEnv::new(&env.cluster, "other").await?, hetzner(env).await?);
        let launch = Launch::new(SYSTEM).watching(&env.namespace).watching(&other.namespace);
        let launch = launch.flags(&["--controllers", "pods,fleets,nodes"]);
        let leeboard = env.spawn_leeboard(&launch).await?;
        leeboard.ready().await?;
        let web = env.deploy(env.deployment("web", 3)).await?;
        let api = other.deploy(other.deployment("api", 1)).await?;
        web.set_load(&[0.8, 0.8, 0.8]);
        env.autoscale(web.scaler().zoned().exact().unlimited()).await?.says("ZonesActive", true, "Pinning").await?;
        other.autoscale(api.scaler().bounds(2, 2)).await?;
        api.settles_at(2).await?;

        let name = format!("leeboard-{SYSTEM}-workloads");
        let mut binding = other.objects.get(RBAC, "RoleBinding", &name).await?;
        other.objects.delete(RBAC, "RoleBinding", &name).await?;
        // A watch is authorized only when it starts.
        env.cluster.plane.start_apiserver().await?;
        is_ready_and_says(&leeboard, "Pod objects in namespace other: the controller lacks the right").await?;
        web.set_load(&[1.6, 0.8, 0.8]);
        web.settles_as(&[2, 1, 1]).await?;

        let leeboard = restart(env, leeboard, &launch).await?;
        is_ready_and_says(&leeboard, "PodScaler objects in namespace other").await?;
        web.set_load(&[1.6, 2.4, 0.8]);
        web.settles_as(&[2, 3, 1]).await?;
        let nodes = env.autoscale(workers(&cloud)).await?;
        env.deploy(roaming(env, "batch", 1, 1)).await?;
        assert!(nodes.says("Ready", false, "ApiError").await?.contains("namespace other"));

        other.autoscale(api.scaler().bounds(3, 3)).await?;
        binding["metadata"] = json!({"name": name});
        other.objects.apply(&binding).await?;
        api.settles_at(3).await?;
        nodes.says("Ready", true, "Ready").await.map(drop)
    });
}

#[test]
fn a_pod_that_was_waiting_when_its_namespace_was_lost_holds_up_no_move_back() {
    scenario_on(Options::default(), async |env| {
        let (other, cloud) = (TestEnv::with_nodes(&env.cluster, "other", Vec::new()).await?, hetzner(env).await?);
        let launch = Launch::new(SYSTEM).watching(&env.namespace).watching(SYSTEM).watching(&other.namespace);
        let leeboard = env.spawn_leeboard(&launch.flags(&["--controllers", "pods,nodes"])).await?;
        leeboard.ready().await?;
        cloud.set_sold_out(&["nbg1", "fsn1"]);
        let nodes = env.autoscale(workers(&cloud)).await?;
        let web = env.deploy(roaming(env, "web", 1, 1)).await?;
        // Only a pool that stays sold out would run it.
        let in_fsn1 = json!({"nodeSelector": {"leeboard.dev/pool": "fsn1"}});
        let stuck = other.apply_workload(&roaming(&other, "stuck", 1, 1).pod_spec(in_fsn1)).await?;
        eventually("the pod to be unschedulable", || async {
            ensure!(json!(stuck.pods()).to_string().contains("Unschedulable"));
            Ok(())
        })
        .await?;
        cloud.set_sold_out(&["fsn1"]);
        nodes.patch(json!({"spec": {"moveBack": {"interval": "1s", "minNodeAge": "0s"}}})).await?;
        decides(&nodes, "the pod to come first", |decision| decision["waiting"].to_string().contains("other/stuck"))
            .await?;

        other.objects.delete(RBAC, "RoleBinding", &format!("leeboard-{SYSTEM}-workloads")).await?;
        env.cluster.plane.start_apiserver().await?;
        is_ready_and_says(&leeboard, "Pod objects in namespace other: the controller lacks the right").await?;
        let pods = other.objects.api("v1", "Pod").await?;
        stuck.patch(json!({"spec": {"replicas": 0}})).await?;
        pods.delete_collection(&Default::default(), &Default::default()).await?;
        // After an outage, Kubernetes' own controllers back off for up to a minute.
        eventually_within(3 * DEADLINE, "the move back", || web.settles_as(&[1, 0, 0])).await
    });
}

#[test]
fn a_watched_namespace_that_does_not_exist_stops_no_other() {
    scenario(async |env| {
        let leeboard = restart(env, env.leeboard().await?, &env.launch().watching("deleted-long-ago")).await?;
        is_ready_and_says(&leeboard, "namespace deleted-long-ago").await?;
        let web = env.deploy(env.deployment("web", 1)).await?;
        env.autoscale(web.scaler().bounds(2, 2)).await?;
        web.settles_at(2).await
    });
}

#[test]
fn a_deleted_crd_stops_no_other_kind_and_its_controller_resumes_when_it_is_back() {
    scenario_on(Options::default(), async |env| {
        let (cloud, launch) = (hetzner(env).await?, Launch::new(SYSTEM));
        let leeboard = env.spawn_leeboard(&launch).await?;
        leeboard.ready().await?;
        let web = env.deploy(env.deployment("web", 1)).await?;
        env.kubectl(&["delete", "crd", "nodescalers.leeboard.dev", "fleetscalers.leeboard.dev"]).await?;
        is_ready_and_says(&leeboard, "NodeScaler objects: the cluster does not know that kind").await?;
        env.autoscale(web.scaler().bounds(2, 2)).await?;
        web.settles_at(2).await?;

        let leeboard = restart(env, leeboard, &launch).await?;
        is_ready_and_says(&leeboard, "leeboard crds").await?;
        env.autoscale(web.scaler().bounds(3, 3)).await?;
        web.settles_at(3).await?;

        env.cluster.install_crds().await?;
        env.autoscale(workers(&cloud)).await?.says("Ready", true, "Ready").await.map(drop)
    });
}

#[test]
fn without_the_right_to_watch_nodes_only_the_scalers_that_need_them_stop_and_say_why() {
    scenario_on(Options::default(), async |env| {
        let (cloud, launch) = (hetzner(env).await?, Launch::new(SYSTEM));
        let leeboard = env.spawn_leeboard(&launch).await?;
        leeboard.ready().await?;
        let name = format!("leeboard-{SYSTEM}");
        let mut rules = env.objects.get(RBAC, "ClusterRole", &name).await?["rules"].take();
        rules.as_array_mut().into_iter().for_each(|rules| rules.retain(|rule| rule["resources"] != json!(["nodes"])));
        env.objects.patch(RBAC, "ClusterRole", &name, json!({"rules": rules})).await?;
        env.cluster.plane.start_apiserver().await?;

        let nodes = env.autoscale(workers(&cloud)).await?;
        assert!(nodes.says("Ready", false, "ApiError").await?.contains("cannot watch"));
        let (plain, zoned) =
            (env.deploy(env.deployment("plain", 1)).await?, env.deploy(env.deployment("zoned", 1)).await?);
        env.autoscale(plain.scaler().bounds(2, 2)).await?;
        plain.settles_at(2).await?;
        let stopped = env.autoscale(zoned.scaler().zoned().bounds(3, 3)).await?;
        assert!(stopped.says("Ready", false, "ApiError").await?.contains("cannot watch Node objects"));
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!(zoned.replicas().await?, 1);
        // No namespace has what it takes, so a rollout of the controller should not go on.
        assert!(leeboard.get("/readyz").await.is_err());
        Ok(())
    });
}
