//! The Hetzner provider when its stand-in refuses, fails or falls silent, and when the controller is killed.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::SignedDuration;
use serde_json::{Value, json};
use testbed::CloudFault::{FailAction, FailAfter, Hold, LoseReply, Refuse, ShortPage};
use testbed::{
    CloudCall, Controller, HETZNER_TOKEN, Hetzner, Options, ROOT_PASSWORD, TestEnv, Workload, eventually, scenario_on,
};

use crate::A_WHILE;
use crate::nodes::hetzner_setup::{USER_DATA, has_joined, hetzner, pool, provider, workers};
use crate::nodes::move_back_watch::{Trail, decides, node_leeboard, roaming};

/// A spec with these pools, of which nbg1 is the first.
fn spec(max_nodes: usize, fallbacks: &[Value]) -> Value {
    let (mut spec, mut nbg1) = (provider(json!({"retryAfter": "1s"})), pool("nbg1", 50));
    nbg1["maxNodes"] = max_nodes.into();
    spec["pools"] = [&[nbg1], fallbacks].concat().into();
    spec
}

/// Adds a pod that needs a server of its own, and returns how many there are.
async fn grow(web: &Workload) -> Result<usize> {
    let replicas = web.replicas().await? + 1;
    web.patch(json!({"spec": {"replicas": replicas}})).await.map(|()| replicas)
}

/// Waits until each pod runs and there is no server beside theirs.
async fn is_served(cloud: &Hetzner, web: &Workload, pods: usize) -> Result<()> {
    web.settles_at(pods).await?;
    has_joined(cloud, &vec!["nbg1"; pods]).await.map(drop)
}

async fn is_called(cloud: &Hetzner, since: usize, times: usize, matches: impl Fn(&CloudCall) -> bool) -> Result<()> {
    eventually("more calls", || async {
        let seen = cloud.calls()[since..].iter().filter(|call| matches(call)).count();
        ensure!(seen >= times, "there were {seen}");
        Ok(())
    })
    .await
}

/// Waits for an Event and returns its message. Those of a cluster-scoped object are in `default`.
pub async fn announced(env: &TestEnv, reason: &str) -> Result<String> {
    eventually(&format!("a {reason} Event"), || async {
        let events = env.cluster.objects("default")?.list("v1", "Event").await?;
        Ok(events.iter().find(|event| event["reason"] == reason).context("there is none")?["message"].to_string())
    })
    .await
}

/// Kills the controller between a call's effect and its reply.
async fn kill_when_held(cloud: &Hetzner, leeboard: Controller) -> Result<()> {
    cloud.held().await?;
    leeboard.signal("KILL")?;
    leeboard.exit().await?;
    cloud.release();
    Ok(())
}

/// Looks in every controller's log, every Event and every decision that was ever stored.
async fn tells_no_secret(env: &TestEnv, trail: &Trail) -> Result<()> {
    let mut told = env.kubectl(&["get", "events,nodescalers", "--all-namespaces", "--output=json"]).await?;
    told += &json!(trail.decisions()).to_string();
    let mut logs = String::new();
    for file in fs::read_dir(env.cluster.plane.dir())? {
        let file = file?;
        if file.file_name().to_string_lossy().starts_with("leeboard-leeboard-system") {
            logs += &fs::read_to_string(file.path())?;
        }
    }
    for text in [told, logs] {
        assert!(text.contains("bought server"), "the wrong text was searched");
        for secret in USER_DATA.lines().chain([HETZNER_TOKEN, ROOT_PASSWORD]) {
            assert!(!text.contains(secret), "{secret} was told");
        }
    }
    Ok(())
}

#[test]
fn refusals_and_server_errors_never_buy_the_fallback() {
    scenario_on(Options::default(), async |env| {
        let (cloud, trail) = (hetzner(env).await?, Trail::start(env).await?);
        let _leeboard = node_leeboard(env).await?;
        env.autoscale(workers(&cloud).spec(spec(20, &[pool("hel1", 30)]))).await?;
        let web = env.apply_workload(&roaming(env, "web", 0, 3)).await?;

        for (status, code, reason) in [
            (429, "rate_limit_exceeded", "RateLimited"),
            (403, "resource_limit_exceeded", "AccountLimit"),
            (401, "unauthorized", "BadToken"),
            (503, "unavailable", "CloudError"),
        ] {
            // An order for the fallback would succeed.
            cloud.fail_every(|call| call.is_create() && call.body["location"] == "nbg1", Refuse(status, code));
            let pods = grow(&web).await?;
            is_called(&cloud, 0, 2, |call| call.status == status).await?;
            announced(env, reason).await?;
            cloud.heal();
            is_served(&cloud, &web, pods).await?;
        }
        assert_eq!(cloud.bought().len(), 4);

        cloud.set_join_delay(None);
        cloud.fail_next(CloudCall::is_create, FailAction("resource_limit_exceeded"));
        let pods = grow(&web).await?;
        is_called(&cloud, 0, 1, |call| call.is("DELETE", "/servers/")).await?;
        cloud.set_join_delay(Some(Duration::ZERO));
        is_served(&cloud, &web, pods).await?;

        assert!(cloud.creates().iter().all(|call| call.body["location"] == "nbg1"));
        assert!(cloud.creates().iter().all(|call| call.body["user_data"] == USER_DATA));
        assert!(!json!(trail.decisions()).to_string().contains("SoldOut"));
        tells_no_secret(env, &trail).await
    });
}

#[test]
fn lost_replies_failed_servers_and_kills_neither_leak_nor_double_a_server() {
    scenario_on(Options::default(), async |env| {
        let (cloud, trail) = (hetzner(env).await?, Trail::start(env).await?);
        let mut leeboard = node_leeboard(env).await?;
        let scaler = env.autoscale(workers(&cloud).spec(spec(20, &[]))).await?;
        let web = env.apply_workload(&roaming(env, "web", 0, 3)).await?;

        for fault in [LoseReply, FailAfter(409, "uniqueness_error"), Refuse(409, "conflict")] {
            cloud.fail_next(CloudCall::is_create, fault);
            let pods = grow(&web).await?;
            is_served(&cloud, &web, pods).await?;
            assert_eq!(cloud.bought().len(), pods, "after {fault:?}");
        }

        // One order, and a kill after each call that it takes.
        cloud.set_join_delay(None);
        cloud.fail_next(CloudCall::is_create, Hold);
        let pods = grow(&web).await?;
        for (method, path) in
            [("GET", "/server_types"), ("GET", "/servers"), ("GET", "/servers/"), ("PUT", "/servers/")]
        {
            kill_when_held(&cloud, leeboard).await?;
            cloud.fail_next(move |call| call.is(method, path), Hold);
            cloud.set_join_delay((path == "/servers/").then_some(Duration::ZERO));
            leeboard = node_leeboard(env).await?;
        }
        kill_when_held(&cloud, leeboard).await?;
        leeboard = node_leeboard(env).await?;
        is_served(&cloud, &web, pods).await?;
        assert_eq!(cloud.bought().len(), pods);

        // The reply that tells of a failed action is lost in a kill.
        cloud.fail_next(CloudCall::is_create, FailAction("action_failed"));
        cloud.fail_next(|call| call.is("GET", "/actions"), Hold);
        let pods = grow(&web).await?;
        kill_when_held(&cloud, leeboard).await?;
        leeboard = node_leeboard(env).await?;
        is_served(&cloud, &web, pods).await?;
        announced(env, "ServerFailed").await?;
        assert_eq!(cloud.bought().len(), pods + 1);

        // A server never joins, and the controller dies as it deletes it.
        cloud.set_join_delay(None);
        cloud.fail_next(|call| call.is("DELETE", "/servers/"), Hold);
        scaler.patch(json!({"spec": provider(json!({"joinTimeout": "2s"}))})).await?;
        let pods = grow(&web).await?;
        kill_when_held(&cloud, leeboard).await?;
        assert!(scaler.status().await?.to_string().contains("JoinTimedOut"));
        scaler.patch(json!({"spec": provider(json!({"joinTimeout": "10m"}))})).await?;
        cloud.set_join_delay(Some(Duration::ZERO));
        let _leeboard = node_leeboard(env).await?;
        is_served(&cloud, &web, pods).await?;
        // A failed order is remembered for a time, in case a list lags, but is never sent again.
        let is_open = |order: &Value| order["failure"].is_null();
        let has_open = |decision: &Value| decision["ledger"]["orders"].as_array().into_iter().flatten().any(is_open);
        decides(&scaler, "no open order", |decision| !has_open(decision)).await?;
        assert_eq!(cloud.bought().len(), pods + 2);
        tells_no_secret(env, &trail).await
    });
}

#[test]
fn of_120_servers_only_its_own_that_never_joined_go_and_only_after_a_whole_list() {
    scenario_on(Options::default(), async |env| {
        let (cloud, trail) = (hetzner(env).await?, Trail::start(env).await?);
        let system = env.objects.get("v1", "Namespace", "kube-system").await?;
        let here = system["metadata"]["uid"].as_str().unwrap_or_default();
        let add = |name: &str, cluster: &str, pool: &str, joined: bool| {
            let mut labels = vec![
                ("leeboard.dev/cluster", cluster),
                ("leeboard.dev/node-scaler", "workers"),
                ("leeboard.dev/pool", pool),
            ];
            labels.extend(joined.then_some(("leeboard.dev/joined", "true")));
            cloud.add_server(name, &labels, SignedDuration::from_hours(1))
        };
        let first = add("first", here, "nbg1", false);
        for index in 0..116 {
            let is_ours = index % 10 != 0;
            add(&format!("old-{index}"), if is_ours { here } else { "another-cluster" }, "nbg1", is_ours);
        }
        add("stray", here, "removed", true);
        cloud.add_server("unlabelled", &[], SignedDuration::from_hours(1));
        let last = add("last", here, "nbg1", false);
        let mut kept = cloud.servers();
        assert_eq!(kept.len(), 120);
        kept.retain(|server| ![first, last].contains(&server.id));

        // The 104 dead servers leave room for one more, so a page that is missed would buy a second.
        let on_page = |page| move |call: &CloudCall| call.is("GET", "/servers") && call.parameter("page") == Some(page);
        cloud.fail_every(on_page("3"), Refuse(500, "server_error"));
        let leeboard = node_leeboard(env).await?;
        env.apply_workload(&roaming(env, "web", 2, 3)).await?;
        let scaler = env.autoscale(workers(&cloud).spec(spec(105, &[]))).await?;
        is_called(&cloud, 0, 2, on_page("3")).await?;
        scaler.says("Ready", false, "CloudError").await?;

        // The old rule goes only while the controller is stopped, so that no whole list slips between the two.
        leeboard.signal("STOP")?;
        cloud.heal();
        cloud.fail_every(on_page("2"), ShortPage);
        cloud.fail_next(on_page("3"), Refuse(500, "server_error"));
        let since = cloud.calls().len();
        leeboard.signal("CONT")?;
        is_called(&cloud, since, 3, on_page("3")).await?;
        decides(&scaler, "a partial list", |decision| decision.to_string().contains("was not complete")).await?;
        assert!(cloud.calls().iter().all(|call| call.method == "GET"));

        cloud.heal();
        assert!(announced(env, "RemovedPool").await?.contains("stray"));
        assert!(announced(env, "DeadServer").await?.contains("old-1"));
        is_called(&cloud, 0, 1, |call| call.is("PUT", "/servers/")).await?;
        leeboard.evaluations(A_WHILE).await?;
        let findings = scaler.status().await?["decision"]["findings"].to_string();
        assert!(findings.contains("DeadServer") && findings.contains("RemovedPool"), "{findings}");
        assert_eq!(cloud.bought().len(), 1);
        let mut left = cloud.servers();
        left.retain(|server| server.id <= last);
        assert_eq!(left, kept);
        tells_no_secret(env, &trail).await
    });
}
