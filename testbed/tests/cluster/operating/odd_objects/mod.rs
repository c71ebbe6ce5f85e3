//! Whatever the API server accepts, of any kind that Leeboard watches or lists, affects only its own workload.
//!
//! `ODD_OBJECTS_SEED` selects another set.

mod draw;

use anyhow::{Context, Result, ensure};
use http::Method;
use serde_json::{Value, json};
use testbed::{Launch, Options, Scaler, ScalerSpec, TestEnv, scenario, scenario_on};

use self::draw::{Draw, LAST_MOMENT, ODD};
use crate::A_WHILE;
use crate::nodes::hetzner_setup::{hetzner, workers};
use crate::nodes::move_back_watch::{SYSTEM, decides, roaming};

const EACH: usize = 8;
const WORKLOADS: [(&str, &str); 3] =
    [("Deployment", "deployments"), ("ReplicaSet", "replicasets"), ("StatefulSet", "statefulsets")];

/// Objects go as text here, since the client's own types cannot hold them.
async fn send(env: &TestEnv, method: Method, path: &str, body: &Value) -> Result<String> {
    let content_type = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
    let request = http::Request::builder().method(method).uri(path).header("content-type", content_type);
    let reply = env.objects.client().request_text(request.body(body.to_string().into_bytes())?).await;
    reply.with_context(|| format!("{path}: {body}"))
}

/// Creates the object, and dates a record of its managed fields to the last moment that Kubernetes can write.
async fn create(env: &TestEnv, collection: &str, object: &Value) -> Result<()> {
    let stored: Value = serde_json::from_str(&send(env, Method::POST, collection, object).await?)?;
    let entry = json!({
        "manager": "odd", "operation": "Update", "apiVersion": stored["apiVersion"], "time": LAST_MOMENT,
        "fieldsType": "FieldsV1", "fieldsV1": {"f:metadata": {"f:annotations": {"f:odd": {}}}},
    });
    let path = format!("{collection}/{}", object["metadata"]["name"].as_str().unwrap_or_default());
    let patched = send(env, Method::PATCH, &path, &json!({"metadata": {"managedFields": [entry]}})).await?;
    ensure!(patched.contains(LAST_MOMENT), "the API server dropped the date of {path}");
    Ok(())
}

/// Fills the environment with odd objects, and returns a PodScaler for each odd workload.
async fn fill(env: &TestEnv, draw: &mut Draw) -> Result<Vec<Scaler>> {
    let (namespace, mut scalers) = (&env.namespace, Vec::new());
    let pods = format!("/api/v1/namespaces/{namespace}/pods");
    for name in (0..EACH).map(|index| format!("odd-{index}")) {
        create(env, "/api/v1/nodes", &draw.node(&name)).await?;
        create(env, "/api/v1/persistentvolumes", &draw.volume(&name)).await?;
        create(env, &pods, &draw.pod(&name)).await?;
        create(env, &format!("/apis/policy/v1/namespaces/{namespace}/poddisruptionbudgets"), &draw.budget(&name))
            .await?;
        create(env, &format!("/apis/autoscaling/v2/namespaces/{namespace}/horizontalpodautoscalers"), &draw.hpa(&name))
            .await?;
        for (kind, plural) in WORKLOADS {
            let name = format!("{plural}-{name}");
            create(env, &format!("/apis/apps/v1/namespaces/{namespace}/{plural}"), &draw.workload(kind, &name)).await?;
            let spec = ScalerSpec::new(&name).target("apps/v1", kind, &name).zoned().bounds(1, 3);
            scalers.push(env.autoscale(spec).await?);
        }
    }
    let listed: Value = serde_json::from_str(&send(env, Method::GET, &pods, &Value::Null).await?)?;
    for name in listed["items"].as_array().into_iter().flatten().filter_map(|pod| pod["metadata"]["name"].as_str()) {
        let written =
            send(env, Method::PATCH, &format!("{pods}/{name}/status"), &json!({"status": draw.pod_status()})).await;
        // A scale-in may have removed it.
        ensure!(written.as_ref().err().is_none_or(|error| format!("{error:#}").contains("not found")), "{written:?}");
    }

    // A quantity in a PodScaler has no type, so the API server takes any JSON for one.
    let nested = (0..200).fold(json!(1), |inner, _| json!({"a": inner}));
    let ranker = json!({"type": "Resource", "resource": {"name": "cpu"}});
    let deep = ScalerSpec::new("deep").spec(json!({"scaleIn": {"rankBy": [ranker], "holdAbove": nested}}));
    send(env, Method::POST, &format!("/apis/leeboard.dev/v1alpha1/namespaces/{namespace}/podscalers"), &deep.manifest)
        .await?;
    let annotations = json!({"cluster-autoscaler.kubernetes.io/last-updated": "9000-01-01 00:00:00 +0000 UTC"});
    let status = json!({"metadata": {"name": "cluster-autoscaler-status", "annotations": annotations}});
    create(env, &format!("/api/v1/namespaces/{namespace}/configmaps"), &status).await?;
    Ok(scalers)
}

/// A NodeScaler that counts the odd nodes, and looks for Cluster Autoscaler among the odd pods.
fn node_counter(odd: &TestEnv) -> ScalerSpec {
    let provider = json!({"type": "ClusterAutoscaler", "clusterAutoscaler": {"namespace": odd.namespace}});
    let pools = json!([{"name": "odd", "priority": 1, "nodeSelector": {ODD: ""}}]);
    let spec = json!({"mode": "Observe", "provider": provider, "pools": pools});
    ScalerSpec {
        manifest: json!({"apiVersion": "leeboard.dev/v1alpha1", "kind": "NodeScaler", "metadata": {"name": "odd"}, "spec": spec}),
    }
}

/// A FleetScaler over the hub alone, which lists the odd HPAs to find its own.
fn fleet_of_one() -> ScalerSpec {
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "member"});
    let template = json!({"horizontalPodAutoscaler": {"scaleTargetRef": target}});
    let spec = json!({"maxReplicas": 20, "clusters": [{"name": "hub"}], "template": template});
    ScalerSpec {
        manifest: json!({"apiVersion": "leeboard.dev/v1alpha1", "kind": "FleetScaler", "metadata": {"name": "member"}, "spec": spec}),
    }
}

#[test]
fn odd_objects_reach_every_cache_and_list_and_stop_nothing() {
    let seed = std::env::var("ODD_OBJECTS_SEED").map_or(1, |seed| seed.parse().expect("the seed is a number"));
    scenario_on(Options::default(), async |env| {
        let (odd, cloud) = (TestEnv::with_nodes(&env.cluster, "odd", Vec::new()).await?, hetzner(env).await?);
        let launch = Launch::new(SYSTEM);
        let leeboard = env.spawn_leeboard(&launch).await?;
        leeboard.ready().await?;
        let web = env.deploy(env.deployment("web", 3)).await?;
        web.set_load(&[0.8, 0.8, 0.8]);
        env.autoscale(web.scaler().zoned().exact().unlimited()).await?;

        // First they come through the watches, and after a restart through the lists.
        let scalers = fill(&odd, &mut Draw::new(seed)).await?;
        web.set_load(&[1.6, 0.8, 0.8]);
        web.settles_as(&[2, 1, 1]).await?;
        leeboard.kill().await?;
        let leeboard = env.spawn_leeboard(&launch).await?;
        leeboard.ready().await?;
        web.set_load(&[1.6, 2.4, 0.8]);
        web.settles_as(&[2, 3, 1]).await?;

        for scaler in &scalers {
            scaler.patch(json!({"spec": {"maxReplicas": 2}})).await?;
            scaler.reports(json!({"observedGeneration": 2})).await?;
            let status = scaler.status().await?;
            assert!(status["currentReplicas"].is_u64(), "its workload or pods were not read: {status}");
        }
        odd.apply_workload(&odd.deployment("odd-0", 0)).await?;
        odd.autoscale(ScalerSpec::new("odd-0")).await?.says("AbleToScale", false, "RivalAutoscaler").await?;
        odd.apply_workload(&odd.deployment("member", 0)).await?;
        odd.autoscale(fleet_of_one())
            .await?
            .reports(json!({"clusters": [{"reachable": true, "maxReplicas": 20}]}))
            .await?;
        decides(&env.autoscale(node_counter(&odd)).await?, "the odd nodes and pods to be read", |decision| {
            decision["pools"][0]["nodes"] == EACH && decision["findings"].to_string().contains("has no pod of Cluster")
        })
        .await?;

        // A purchase lists all pods, volumes and budgets, and a scale-in all PodScalers too.
        let nodes = env.autoscale(workers(&cloud).spec(json!({"scaleIn": {"after": "1s"}}))).await?;
        env.deploy(roaming(env, "batch", 1, 1)).await?;
        decides(&nodes, "the new node to be tried", |decision| decision["kept"].to_string().contains("batch")).await?;
        leeboard.evaluations(A_WHILE).await?;
        assert_eq!(leeboard.get("/readyz").await?, "ok\n");
        Ok(())
    });
}

#[test]
fn a_request_whose_exponent_wraps_counts_as_kubernetes_counts_it() {
    scenario(async |env| {
        let requests = json!({"cpu": "1e4294967296"});
        let container = json!({"name": "app", "image": "app.invalid/app", "resources": {"requests": requests}});
        let web = env.deploy(env.deployment("web", 3).spread().pod_spec(json!({"containers": [container]}))).await?;
        assert!(json!(web.pods()[0].spec).to_string().contains("1e4294967296"));
        web.set_load(&[1.6, 1.6, 1.6]);
        let _leeboard = env.leeboard().await?;
        env.autoscale(web.scaler()).await?;
        web.settles_at(6).await
    });
}
