//! Buying, falling back, moving back and scaling in, with a stand-in for Hetzner Cloud.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use testbed::{
    CloudFault, HETZNER_TOKEN, Hetzner, NodeSpec, Options, ROOT_PASSWORD, TestEnv, ZONES, eventually, merge,
    scenario_on,
};

use crate::A_WHILE;
use crate::nodes::hetzner_setup::{USER_DATA, has_joined, hetzner, locations, pool, provider, workers};
use crate::nodes::move_back_watch::*;

/// The location of each order, and the status that it got.
pub fn orders(cloud: &Hetzner) -> Vec<String> {
    let creates = cloud.creates().into_iter();
    creates.map(|call| format!("{} {}", call.body["location"].as_str().unwrap_or_default(), call.status)).collect()
}

pub async fn node_is_gone(env: &TestEnv, name: &str) -> Result<()> {
    eventually("the Node to be deleted", || async {
        ensure!(nodes_that(env, |node| node["metadata"]["name"] == name).await?.is_empty(), "{name} exists");
        Ok(())
    })
    .await
}

pub async fn pod_is_told(env: &TestEnv, app: &str, reason: &str) -> Result<()> {
    eventually(&format!("a {reason} Event on a pod of {app}"), || async {
        let is_about = |event: &Value| event["involvedObject"]["name"].as_str().is_some_and(|pod| pod.starts_with(app));
        let events = env.objects.list("v1", "Event").await?;
        let reasons: Vec<&Value> =
            events.iter().filter(|event| is_about(event)).map(|event| &event["reason"]).collect();
        ensure!(reasons.contains(&&json!(reason)), "there are {reasons:?}");
        Ok(())
    })
    .await
}

#[test]
fn the_fallback_is_bought_in_the_round_of_the_stock_out_and_left_whatever_the_stock_flag_says() {
    scenario_on(Options::default(), async |env| {
        let (cloud, _leeboard) = (hetzner(env).await?, node_leeboard(env).await?);
        cloud.set_stock(&["nbg1"], &[]);
        let scaler = env.autoscale(workers(&cloud)).await?;
        assert_eq!(env.deploy(roaming(env, "batch", 1, 4)).await?.split(), [0, 1, 0]);
        assert_eq!(orders(&cloud), ["nbg1 412", "fsn1 201"]);
        scaler.says("PoolsAvailable", true, "Ready").await?;

        cloud.set_stock(&["nbg1", "fsn1"], &[]);
        cloud.fail_next(|call| call.is_create() && call.body["location"] == "hel1", CloudFault::Hold);
        let web = env.apply_workload(&roaming(env, "web", 3, 1)).await?;
        cloud.held().await?;
        // A round ends by reporting its pools, so the one that met the stock-outs has not ended.
        assert_eq!(scaler.condition("PoolsAvailable").await?.status, "True");
        cloud.release();
        web.settles_as(&[0, 0, 3]).await?;
        assert_eq!(orders(&cloud)[2..], ["nbg1 412", "fsn1 412", "hel1 201"]);
        let fallback = has_joined(&cloud, &["fsn1", "hel1"]).await?.remove(1);

        // The flag promises stock that is not there. A try while the pools still rest would order nothing.
        scaler.says("PoolsAvailable", true, "Ready").await?;
        let (recorder, trail) = (web.record(), Trail::start(env).await?);
        scaler.patch(json!({"spec": {"moveBack": {"interval": "1s", "minNodeAge": "0s"}}})).await?;
        decides(&scaler, "a try to fail", |decision| decision["failures"].as_u64() > Some(0)).await?;
        assert!(orders(&cloud).len() > 5, "{:?}", orders(&cloud));
        assert_eq!(locations(&cloud.bought()), ["fsn1", "hel1"]);
        assert_eq!((evictions(env)?, trail.nodes_ever(is_cordoned)), Default::default());

        // The flag denies stock that is there. A new spec has it read again.
        cloud.set_sold_out(&["nbg1", "fsn1"]);
        scaler.patch(json!({"spec": provider(json!({"retryAfter": "1s"}))})).await?;
        let generation = scaler.get().await?["metadata"]["generation"].take();
        scaler.reports(json!({"observedGeneration": generation})).await?;
        cloud.set_stock(&["fsn1"], &["nbg1", "fsn1"]);
        has_joined(&cloud, &["fsn1", "nbg1"]).await?;
        node_is_gone(env, &fallback.name).await?;
        web.settles_as(&[3, 0, 0]).await?;
        assert!(recorder.fewest() >= 2, "{:?}", recorder.history());
        assert_eq!(locations(&cloud.bought()), ["fsn1", "hel1", "nbg1"]);
        nothing_is_left(env, &[]).await
    });
}

#[test]
fn a_pinned_pod_waits_past_spill_after_for_one_server_in_its_own_zone() {
    scenario_on(Options::default(), async |env| {
        let (cloud, leeboard) = (hetzner(env).await?, node_leeboard(env).await?);
        for zone in ZONES {
            env.cluster.nodes.add(zone, NodeSpec::in_zone(zone).cores(4)).await?;
        }
        let web = env.deploy(roaming(env, "web", 3, 3)).await?;
        env.cluster.nodes.add("room-to-spill", NodeSpec::in_zone(ZONES[0]).cores(4)).await?;
        env.autoscale(workers(&cloud)).await?.says("Ready", true, "Ready").await?;
        cloud.set_join_delay(Some(Duration::from_secs(7)));
        web.set_load(&[2.0, 2.0, 2.0]);
        let zoned = env.autoscale(web.scaler().bounds(3, 4).spec(json!({"zones": {"spillAfter": "3s"}}))).await?;
        zoned.says("ZonesActive", true, "Pinning").await?;

        let trail = Trail::start(env).await?;
        web.set_load(&[2.0, 2.0, 4.5]);
        web.settles_as(&[1, 1, 2]).await?;
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!(orders(&cloud), ["hel1 201"]);
        assert!(!trail.bindings().values().any(|node| node == "room-to-spill"), "{:?}", trail.bindings());
        Ok(())
    });
}

#[test]
fn an_underused_node_goes_unless_it_is_kept_and_a_scaler_at_rest_or_deleted_makes_no_call() {
    scenario_on(Options::default(), async |env| {
        let (cloud, leeboard) = (hetzner(env).await?, node_leeboard(env).await?);
        let at_least = |min: u32| {
            let mut pool = pool("nbg1", 50);
            pool["minNodes"] = min.into();
            json!({"pools": [pool]})
        };
        let scaler = env.autoscale(workers(&cloud).spec(at_least(1)).spec(json!({"scaleIn": {"after": "2s"}}))).await?;
        has_joined(&cloud, &["nbg1"]).await?;
        let blocker = env.deploy(unevictable(roaming(env, "blocker", 1, 1))).await?;
        scaler.patch(json!({"spec": at_least(2)})).await?;
        let servers = has_joined(&cloud, &["nbg1", "nbg1"]).await?;
        let web = env.deploy(roaming(env, "web", 1, 1)).await?;
        assert_eq!(nodes_of(&web), BTreeSet::from([servers[1].name.clone()]));

        // minNodes keeps both. At rest only the list of servers (every 5 minutes) and of types (every 30) is read.
        decides(&scaler, "the orders to end", |decision| decision["ledger"]["orders"].is_null()).await?;
        leeboard.evaluations(2).await?;
        let calls = cloud.calls().len();
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!(cloud.calls().len(), calls, "{:?}", &cloud.calls()[calls..]);
        assert_eq!((cloud.servers(), evictions(env)?), (servers.clone(), BTreeSet::new()));

        scaler.patch(json!({"spec": {"scaleIn": {"after": "1h"}}})).await?;
        scaler.patch(json!({"spec": at_least(0)})).await?;
        let is_underused = |decision: &Value| decision["underused"][&servers[1].name].is_string();
        decides(&scaler, "the second node to be underused", is_underused).await?;
        leeboard.evaluations(A_WHILE / 2).await?;
        assert_eq!((placeholders(env).await?, evictions(env)?), Default::default());

        // The blocker keeps the first.
        scaler.patch(json!({"spec": {"scaleIn": {"after": "2s"}}})).await?;
        node_is_gone(env, &servers[1].name).await?;
        web.settles_at(1).await?;
        assert_eq!(nodes_of(&web), nodes_of(&blocker));
        web.patch(json!({"spec": {"replicas": 0}})).await?;
        env.cluster.nodes.add("room", NodeSpec::in_zone(ZONES[0])).await?;
        decides(&scaler, "the blocker to be named", |decision| decision["kept"].to_string().contains("blocker"))
            .await?;
        assert_eq!(has_joined(&cloud, &["nbg1"]).await?, servers[..1]);

        scaler.delete().await?;
        blocker.patch(json!({"spec": {"replicas": 0}})).await?;
        // Another scaler's evaluations measure the time.
        env.autoscale(env.deploy(env.deployment("clock", 1)).await?.scaler()).await?;
        let calls = cloud.calls().len();
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!((cloud.calls().len(), cloud.bought().len()), (calls, 2));
        assert_eq!(cloud.servers(), servers[..1]);
        nothing_is_left(env, &[]).await
    });
}

#[test]
fn servers_are_made_as_the_spec_says_and_none_beside_a_rival_or_for_a_pod_that_it_would_not_help() {
    scenario_on(Options::default(), async |env| {
        let (cloud, leeboard) = (hetzner(env).await?, node_leeboard(env).await?);
        let system = env.cluster.objects("kube-system")?;
        let report = async |at: Timestamp| {
            let updated = at.strftime("%F %T%.f +0000 UTC").to_string();
            let annotations = json!({"cluster-autoscaler.kubernetes.io/last-updated": updated});
            let metadata = json!({"name": "cluster-autoscaler-status", "annotations": annotations});
            system.apply(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})).await
        };
        report(Timestamp::now()).await?;
        let taint = json!({"key": "example.com/team", "value": "data", "effect": "NoSchedule"});
        let pools =
            [("nbg1", Value::Null), ("fsn1", json!(101)), ("hel1", json!("role=worker"))].map(|(name, image)| {
                let mut pool = pool(name, 50);
                let own = json!({"minNodes": 1, "labels": {"example.com/team": "data"}, "taints": [taint]});
                merge(&mut pool, own);
                merge(&mut pool, json!({"hetzner": {"image": image}}));
                pool
            });
        let fields = json!({
            "networks": ["cluster", 200], "firewalls": ["workers"], "sshKeys": ["admin"], "placementGroup": "spread",
            "publicNet": {"ipv4": false}, "serverLabels": {"team": "data"},
        });
        let scaler = env.autoscale(workers(&cloud).spec(provider(fields)).spec(json!({"pools": pools}))).await?;
        scaler.says("Ready", false, "RivalAutoscaler").await?;
        leeboard.evaluations(3).await?;
        assert_eq!(orders(&cloud), [""; 0]);

        report(Timestamp::now() - SignedDuration::from_hours(1)).await?;
        let servers = has_joined(&cloud, &["nbg1", "fsn1", "hel1"]).await?;
        let cluster = system.get("v1", "Namespace", "kube-system").await?["metadata"]["uid"].take();
        for ((call, server), image) in cloud.creates().iter().zip(&servers).zip(["ubuntu-24.04", "101", "102"]) {
            let labels = json!({
                "team": "data", "leeboard.dev/cluster": cluster,
                "leeboard.dev/node-scaler": "workers", "leeboard.dev/pool": server.location,
            });
            let expected = json!({
                "name": server.name, "server_type": "ccx23", "location": server.location, "image": image,
                "labels": labels, "user_data": USER_DATA, "networks": [201, 200], "firewalls": [{"firewall": 301}],
                "ssh_keys": ["admin"], "placement_group": 501, "public_net": {"enable_ipv4": false, "enable_ipv6": true},
            });
            assert_eq!(call.body, expected);
            let node = eventually("the Node to be labelled", || async {
                let node = env.objects.get("v1", "Node", &server.name).await?;
                node["metadata"]["labels"].get("leeboard.dev/pool").context("it has no pool")?;
                Ok(node)
            });
            let node = node.await?;
            assert_eq!(node["metadata"]["labels"]["leeboard.dev/pool"], server.location);
            assert_eq!(node["metadata"]["labels"]["example.com/team"], "data");
            assert_eq!(node["spec"]["taints"], json!([taint]));
        }

        let tolerant = json!({"tolerations": [taint]});
        env.apply_workload(&roaming(env, "huge", 1, 5).pod_spec(tolerant.clone())).await?;
        env.apply_workload(&roaming(env, "intolerant", 1, 1)).await?;
        pod_is_told(env, "huge", "FitsNoPool").await?;
        pod_is_told(env, "intolerant", "FitsNoPool").await?;
        assert_eq!(cloud.creates().len(), 3);

        let term =
            json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "absent"}}});
        let affinity = json!({"affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}});
        env.apply_workload(&roaming(env, "lonely", 1, 1).pod_spec(tolerant).pod_spec(affinity)).await?;
        pod_is_told(env, "lonely", "FitsNoPool").await?;
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!(cloud.creates().len(), 3, "{:?}", orders(&cloud));

        let events = env.cluster.objects("default")?.list("v1", "Event").await?;
        let said = format!("{} {} {}", leeboard.log(), scaler.status().await?, json!(events));
        assert!(said.contains(&servers[0].name));
        for secret in [HETZNER_TOKEN, ROOT_PASSWORD, "join-with-a-secret"] {
            assert!(!said.contains(secret), "{secret} was given away");
        }
        Ok(())
    });
}
