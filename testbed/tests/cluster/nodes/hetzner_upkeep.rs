//! Hetzner servers that never turn Ready, get labels late, die, are locked or are behind a load balancer.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use testbed::{Options, ServerState, TestEnv, eventually, scenario_on};

use crate::A_WHILE;
use crate::nodes::hetzner::{node_is_gone, orders};
use crate::nodes::hetzner_faults::announced;
use crate::nodes::hetzner_setup::{has_joined, hetzner, pool, provider, workers};
use crate::nodes::move_back_watch::{Trail, decides, node_leeboard, nodes_that, roaming};

const EXCLUDED: &str = "node.kubernetes.io/exclude-from-external-load-balancers";

/// A spec with the one pool nbg1.
fn at_least(min_nodes: u32) -> Value {
    let mut nbg1 = pool("nbg1", 50);
    nbg1["minNodes"] = min_nodes.into();
    json!({"pools": [nbg1]})
}

async fn excluded_nodes_are(env: &TestEnv, expected: &[&str]) -> Result<()> {
    eventually(&format!("{expected:?} to be excluded from load balancers"), || async {
        let excluded = nodes_that(env, |node| node["metadata"]["labels"][EXCLUDED].is_string()).await?;
        ensure!(excluded == expected, "{excluded:?} are");
        Ok(())
    })
    .await
}

#[test]
fn a_pool_whose_nodes_never_turn_ready_backs_off_and_keeps_no_server() {
    scenario_on(Options::default(), async |env| {
        let (cloud, _leeboard) = (hetzner(env).await?, node_leeboard(env).await?);
        cloud.set_never_ready(&["nbg1"]);
        let times = provider(json!({"joinTimeout": "8s", "retryAfter": "10m"}));
        let pools = json!({"pools": [pool("nbg1", 50), pool("hel1", 30)]});
        let scaler = env.autoscale(workers(&cloud).spec(times).spec(pools)).await?;

        assert_eq!(env.deploy(roaming(env, "web", 1, 3)).await?.split(), [0, 0, 1]);
        has_joined(&cloud, &["hel1"]).await?;
        node_is_gone(env, &cloud.bought()[0].name).await?;
        assert_eq!(orders(&cloud), ["nbg1 201", "hel1 201"]);
        scaler.says("PoolsAvailable", false, "JoinTimedOut").await?;
        Ok(())
    });
}

#[test]
fn a_server_whose_node_was_ready_while_no_controller_ran_is_kept() {
    scenario_on(Options::default(), async |env| {
        let (cloud, leeboard) = (hetzner(env).await?, node_leeboard(env).await?);
        cloud.set_join_delay(None);
        let scaler = env.autoscale(workers(&cloud).spec(at_least(1))).await?;
        let server = eventually("a server", || async { cloud.servers().pop().context("there is none") }).await?;
        leeboard.kill().await?;

        cloud.set_join_delay(Some(Duration::ZERO));
        eventually("its Node to have been Ready for a moment", || async {
            let node = env.objects.get("v1", "Node", &server.name).await?;
            let created: Timestamp = serde_json::from_value(node["metadata"]["creationTimestamp"].clone())?;
            ensure!(Timestamp::now() >= created + SignedDuration::from_secs(2), "it is new");
            Ok(())
        })
        .await?;
        env.cluster.nodes.set_ready(&server.name, false).await?;
        scaler.patch(json!({"spec": provider(json!({"joinTimeout": "1s"}))})).await?;

        let leeboard = node_leeboard(env).await?;
        has_joined(&cloud, &["nbg1"]).await?;
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!((cloud.servers()[0].id, cloud.bought().len()), (server.id, 1));
        Ok(())
    });
}

#[test]
fn one_server_is_bought_for_a_pod_that_needs_labels_which_its_node_gets_late() {
    scenario_on(Options::default(), async |env| {
        let (cloud, leeboard) = (hetzner(env).await?, node_leeboard(env).await?);
        env.autoscale(workers(&cloud)).await?;
        let labels = json!({"csi.hetzner.cloud/location": "fsn1", "instance.hetzner.cloud/provided-by": "cloud"});
        let db = env.apply_workload(&roaming(env, "db", 1, 1).pod_spec(json!({"nodeSelector": labels}))).await?;

        let server = has_joined(&cloud, &["fsn1"]).await?.remove(0);
        leeboard.evaluations(A_WHILE).await?;
        env.objects.patch("v1", "Node", &server.name, json!({"metadata": {"labels": labels}})).await?;
        db.settles_at(1).await?;
        assert_eq!(orders(&cloud), ["fsn1 201"]);
        Ok(())
    });
}

#[test]
fn a_server_is_deleted_only_once_no_load_balancer_targets_it() {
    scenario_on(Options::default(), async |env| {
        let (cloud, leeboard) = (hetzner(env).await?, node_leeboard(env).await?);
        let scaler = env.autoscale(workers(&cloud).spec(at_least(1)).spec(json!({"scaleIn": {"after": "1s"}}))).await?;
        let server = has_joined(&cloud, &["nbg1"]).await?.remove(0);
        cloud.set_state(server.id, ServerState { load_balanced: true, ..ServerState::default() });
        scaler.patch(json!({"spec": at_least(0)})).await?;
        excluded_nodes_are(env, &[&server.name]).await?;

        // A NodeScaler that is deleted meanwhile leaves no node off the load balancers.
        scaler.delete().await?;
        excluded_nodes_are(env, &[]).await?;
        env.autoscale(workers(&cloud).spec(at_least(0)).spec(json!({"scaleIn": {"after": "1s"}}))).await?;
        excluded_nodes_are(env, &[&server.name]).await?;

        leeboard.evaluations(A_WHILE).await?;
        assert!(cloud.calls().iter().all(|call| call.method != "DELETE"));
        cloud.set_state(server.id, ServerState::default());
        node_is_gone(env, &server.name).await
    });
}

#[test]
fn protected_and_locked_servers_hold_up_nothing_else() {
    scenario_on(Options::default(), async |env| {
        let (cloud, _leeboard) = (hetzner(env).await?, node_leeboard(env).await?);
        let scaler = env.autoscale(workers(&cloud).spec(at_least(3)).spec(json!({"scaleIn": {"after": "1s"}}))).await?;
        let servers = has_joined(&cloud, &["nbg1"; 3]).await?;
        cloud.set_state(servers[0].id, ServerState { protected: true, ..ServerState::default() });
        cloud.set_state(servers[1].id, ServerState { locked: true, ..ServerState::default() });

        let trail = Trail::start(env).await?;
        scaler.patch(json!({"spec": at_least(0)})).await?;
        node_is_gone(env, &servers[2].name).await?;
        let names_both = |decision: &Value| {
            let findings = decision["findings"].to_string();
            findings.contains("ServerLocked") && servers[..2].iter().all(|server| findings.contains(&server.name))
        };
        decides(&scaler, "both to be named", names_both).await?;
        env.deploy(roaming(env, "web", 1, 3)).await?;
        assert!(!json!(trail.decisions()).to_string().contains("CloudError"));

        for server in &servers[..2] {
            cloud.set_state(server.id, ServerState::default());
            node_is_gone(env, &server.name).await?;
        }
        Ok(())
    });
}

#[test]
fn a_dead_server_is_replaced_unless_too_many_of_its_pool_are() {
    scenario_on(Options::default(), async |env| {
        let (cloud, leeboard) = (hetzner(env).await?, node_leeboard(env).await?);
        let scaler = env.autoscale(workers(&cloud).spec(at_least(5))).await?;
        let servers = has_joined(&cloud, &["nbg1"; 5]).await?;
        for server in &servers[..2] {
            env.cluster.nodes.set_ready(&server.name, false).await?;
        }
        scaler.patch(json!({"spec": provider(json!({"repair": {"after": "2s"}}))})).await?;
        scaler.says("Ready", false, "RepairStopped").await?;
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!(cloud.servers(), servers);

        env.cluster.nodes.set_ready(&servers[1].name, true).await?;
        node_is_gone(env, &servers[0].name).await?;
        assert!(announced(env, "ServerRepaired").await?.contains(&servers[0].name));
        eventually("a new server", || async { cloud.bought().into_iter().nth(5).context("there is none") }).await?;
        assert_eq!(has_joined(&cloud, &["nbg1"; 5]).await?[..4], servers[1..]);
        Ok(())
    });
}
