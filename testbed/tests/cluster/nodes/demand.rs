//! Servers are bought only for pods that would run on them, and other pods hold up no move.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testbed::{Hetzner, NodeSpec, Options, TestEnv, WorkloadSpec, eventually, merge, scenario_on};

use crate::A_WHILE;
use crate::nodes::hetzner::pod_is_told;
use crate::nodes::hetzner_setup::{has_joined, hetzner, locations, pool, workers};
use crate::nodes::move_back::{node_scaler, restock, stock_out};
use crate::nodes::move_back_watch::{decides, node_leeboard, roaming};

const REGION: &str = "topology.kubernetes.io/region";
const DRIVER: &str = "csi.hetzner.cloud";

async fn create(env: &TestEnv, api_version: &str, kind: &str, name: &str, mut object: Value) -> Result<()> {
    merge(&mut object, json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}}));
    env.objects.apply(&object).await.map(drop)
}

async fn daemon_set(env: &TestEnv, spec: &WorkloadSpec) -> Result<()> {
    let mut manifest = spec.manifest.clone();
    merge(&mut manifest, json!({"kind": "DaemonSet", "spec": {"replicas": null}}));
    env.objects.apply(&manifest).await.map(drop)
}

fn with_host_port(mut spec: WorkloadSpec) -> WorkloadSpec {
    let container = &mut spec.manifest["spec"]["template"]["spec"]["containers"][0];
    container["ports"] = json!([{"containerPort": 80, "hostPort": 9100}]);
    spec
}

async fn at_priority(env: &TestEnv, spec: WorkloadSpec, value: i32) -> Result<WorkloadSpec> {
    let name = format!("minus{value}");
    create(env, "scheduling.k8s.io/v1", "PriorityClass", &name, json!({"value": value})).await?;
    Ok(spec.pod_spec(json!({"priorityClassName": name})))
}

fn with_claims(spec: WorkloadSpec, claims: &[String]) -> WorkloadSpec {
    let volume = |claim: &String| json!({"name": claim, "persistentVolumeClaim": {"claimName": claim}});
    spec.pod_spec(json!({"volumes": claims.iter().map(volume).collect::<Vec<_>>()}))
}

async fn claim(env: &TestEnv, name: &str, more: Value) -> Result<()> {
    let mut spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    merge(&mut spec, more);
    create(env, "v1", "PersistentVolumeClaim", name, json!({"spec": spec})).await
}

async fn has_bought(cloud: &Hetzner, expected: &[&str]) -> Result<()> {
    eventually(&format!("servers in {expected:?}"), || async {
        ensure!(locations(&cloud.bought()) == expected, "they are in {:?}", locations(&cloud.bought()));
        Ok(())
    })
    .await
}

#[test]
fn nothing_is_bought_for_a_pod_that_no_new_node_would_help_and_it_is_told_why() {
    scenario_on(Options::default(), async |env| {
        let (cloud, leeboard) = (hetzner(env).await?, node_leeboard(env).await?);
        let scaler = env.autoscale(workers(&cloud)).await?;
        env.deploy(roaming(env, "full", 1, 4)).await?;

        daemon_set(env, &with_host_port(roaming(env, "exporter", 0, 1))).await?;
        pod_is_told(env, "exporter", "NoNodeWouldHelp").await?;
        env.apply_workload(&with_host_port(roaming(env, "same-port", 1, 1))).await?;
        env.apply_workload(&at_priority(env, roaming(env, "spare", 60, 1), -100).await?).await?;
        env.apply_workload(&with_claims(roaming(env, "unclaimed", 1, 1), &["missing".into()])).await?;
        env.apply_workload(&roaming(env, "gated", 1, 1).pod_spec(json!({"schedulingGates": [{"name": "wait"}]})))
            .await?;
        for (app, reason) in [("same-port", "FitsNoPool"), ("spare", "LowPriority"), ("unclaimed", "NoNodeWouldHelp")] {
            pod_is_told(env, app, reason).await?;
        }
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!(cloud.bought().len(), 1);

        env.objects.delete("apps/v1", "Deployment", "spare").await?;
        env.deploy(at_priority(env, roaming(env, "overprovisioning", 1, 3), -10).await?).await?;
        assert_eq!(cloud.bought().len(), 2);

        scaler.patch(json!({"spec": {"podPriorityCutoff": -50}})).await?;
        env.deploy(at_priority(env, roaming(env, "batch", 1, 3), -50).await?).await?;
        assert_eq!(cloud.bought().len(), 3);
        Ok(())
    });
}

#[test]
fn a_volume_beyond_a_nodes_limit_gets_a_second_server_and_a_new_one_goes_where_its_class_allows() {
    scenario_on(Options::default(), async |env| {
        let (cloud, _leeboard) = (hetzner(env).await?, node_leeboard(env).await?);
        env.autoscale(workers(&cloud).spec(json!({"pools": [pool("nbg1", 50), pool("hel1", 30)]}))).await?;
        env.deploy(roaming(env, "first", 1, 1)).await?;
        let node = has_joined(&cloud, &["nbg1"]).await?.remove(0).name;
        let driver = json!({"name": DRIVER, "nodeID": node, "allocatable": {"count": 16}});
        create(env, "storage.k8s.io/v1", "CSINode", &node, json!({"spec": {"drivers": [driver]}})).await?;

        let mut databases = Vec::new();
        for name in (0..17).map(|index| format!("db-{index}")) {
            env.bind_claim(&name, "ReadWriteOnce", json!({"spec": {"csi": {"driver": DRIVER}}})).await?;
            databases
                .push(env.apply_workload(&with_claims(roaming(env, &name, 1, 0), std::slice::from_ref(&name))).await?);
        }
        for database in &databases {
            database.settles_at(1).await?;
        }
        assert_eq!(locations(&cloud.bought()), ["nbg1", "nbg1"]);

        let in_helsinki = json!([{"matchLabelExpressions": [{"key": REGION, "values": ["hel1"]}]}]);
        let class = json!({"provisioner": DRIVER, "volumeBindingMode": "WaitForFirstConsumer", "allowedTopologies": in_helsinki});
        create(env, "storage.k8s.io/v1", "StorageClass", "helsinki", class).await?;
        claim(env, "new", json!({"storageClassName": "helsinki"})).await?;
        env.apply_workload(&with_claims(roaming(env, "new", 1, 1), &["new".into()])).await?;
        has_bought(&cloud, &["nbg1", "nbg1", "hel1"]).await
    });
}

#[test]
fn a_zone_spread_gets_a_server_in_each_zone_whatever_the_priorities() {
    scenario_on(Options::default(), async |env| {
        let (cloud, leeboard) = (hetzner(env).await?, node_leeboard(env).await?);
        let [mut preferred, mut fallback] = [pool("nbg1", 50), pool("hel1", 30)];
        (preferred["minNodes"], fallback["minNodes"]) = (1.into(), 1.into());
        env.autoscale(workers(&cloud).spec(json!({"pools": [preferred, fallback]}))).await?;
        has_joined(&cloud, &["nbg1", "hel1"]).await?;

        let mut spec = roaming(env, "web", 2, 4).spread();
        // The environment's own nodes are tainted, and would otherwise make the third zone count.
        spec.manifest["spec"]["template"]["spec"]["topologySpreadConstraints"][0]["nodeTaintsPolicy"] = "Honor".into();
        let web = env.deploy(spec).await?;
        web.patch(json!({"spec": {"replicas": 4}})).await?;
        web.settles_as(&[2, 0, 2]).await?;
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!(locations(&cloud.bought()), ["nbg1", "hel1", "nbg1", "hel1"]);
        Ok(())
    });
}

#[test]
fn pods_that_the_scheduler_refuses_although_they_have_room_are_told_and_cost_one_server() {
    if testbed::skips_before(34, "Pods that wait for a device") {
        return;
    }
    scenario_on(Options::default(), async |env| {
        let (cloud, leeboard) = (hetzner(env).await?, node_leeboard(env).await?);
        env.cluster.nodes.add("roomy", NodeSpec::in_zone(testbed::ZONES[0]).cores(4)).await?;
        let scaler = env.autoscale(workers(&cloud)).await?;

        // No driver offers such a device, which only the scheduler knows.
        create(env, "resource.k8s.io/v1", "DeviceClass", "gpu", json!({"spec": {}})).await?;
        let request = json!({"name": "gpu", "exactly": {"deviceClassName": "gpu"}});
        let template = json!({"spec": {"spec": {"devices": {"requests": [request]}}}});
        create(env, "resource.k8s.io/v1", "ResourceClaimTemplate", "gpu", template).await?;
        let claims = json!({"resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": "gpu"}]});
        env.apply_workload(&roaming(env, "train", 4, 4).pod_spec(claims)).await?;

        pod_is_told(env, "train", "SchedulerRefused").await?;
        let refuses_all =
            |decision: &Value| decision["ledger"]["refused"].as_array().is_some_and(|pods| pods.len() == 4);
        let before = decides(&scaler, "all four to be refused", refuses_all).await?;

        env.kubectl(&["delete", "pods", "--all", "--namespace", &env.namespace]).await?;
        let is_anew = |decision: &Value| decision["ledger"]["refused"] != before["ledger"]["refused"];
        decides(&scaler, "their successors to be refused", |decision| refuses_all(decision) && is_anew(decision))
            .await?;
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!(cloud.bought().len(), 1);
        Ok(())
    });
}

#[test]
fn pods_that_no_node_would_help_are_named_and_the_move_back_goes_ahead() {
    scenario_on(Options::default(), async |env| {
        let (_leeboard, autoscaler) = (node_leeboard(env).await?, stock_out(env, 4)?);
        node_scaler(env, Value::Null).await?;
        let web = env.deploy(roaming(env, "web", 2, 1)).await?;
        assert_eq!(web.split(), [0, 0, 2]);

        env.apply_workload(&roaming(env, "mistyped", 1, 1).pod_spec(json!({"nodeSelector": {"dsik": "ssd"}}))).await?;
        daemon_set(
            env,
            &roaming(env, "oversized", 0, 8).pod_spec(json!({"nodeSelector": {"example.com/location": "hel1"}})),
        )
        .await?;
        restock(&autoscaler, &["nbg1"]).await?;
        let scaler = node_scaler(env, json!({"interval": "1s"})).await?;

        let names_both = |decision: &Value| {
            ["mistyped", "oversized"].iter().all(|app| decision["ignoredPods"].to_string().contains(app))
        };
        decides(&scaler, "both pods to be named", names_both).await?;
        web.settles_as(&[0, 2, 0]).await
    });
}
