//! Watches what a NodeScaler does to workloads and nodes, whatever its provider.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use futures::StreamExt;
use kube::ResourceExt;
use kube::runtime::{WatchStreamExt, watcher};
use parking_lot::Mutex;
use serde_json::{Value, json};
use testbed::{Controller, Launch, PodState, Scaler, Startup, TestEnv, Workload, WorkloadSpec, eventually, is_ready};
use tokio::task::JoinSet;

pub const MARKS: &str = "leeboard.dev/marks";
pub const PROTECTED: &str = "cluster-autoscaler.kubernetes.io/scale-down-disabled";
pub const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";
/// The controller's namespace, in which the placeholders are.
pub const SYSTEM: &str = "leeboard-system";

/// A controller for the whole cluster.
pub async fn node_leeboard(env: &TestEnv) -> Result<Controller> {
    let controller = env.spawn_leeboard(&Launch::new(SYSTEM).flags(&["--controllers", "pods,nodes"])).await?;
    controller.ready().await?;
    Ok(controller)
}

/// A Deployment that runs on any pool, and not on the environment's own nodes.
pub fn roaming(env: &TestEnv, name: &str, replicas: usize, cores: u32) -> WorkloadSpec {
    let container =
        json!({"name": "app", "image": "app.invalid/app", "resources": {"requests": {"cpu": cores.to_string()}}});
    env.deployment(name, replicas)
        .pod_spec(json!({"nodeSelector": null, "tolerations": null, "containers": [container]}))
}

pub fn unevictable(spec: WorkloadSpec) -> WorkloadSpec {
    spec.with(json!({"spec": {"template": {"metadata": {"annotations": {SAFE_TO_EVICT: "false"}}}}}))
}

pub fn nodes_of(workload: &Workload) -> BTreeSet<String> {
    workload.pods().iter().filter_map(|pod| pod.spec.as_ref()?.node_name.clone()).collect()
}

/// Every version of the environment's pods, the nodes and the NodeScalers since it was started, so no brief state is missed.
pub struct Trail {
    versions: Arc<Mutex<BTreeMap<&'static str, Vec<Value>>>>,
    _tasks: JoinSet<()>,
}

impl Trail {
    pub async fn start(env: &TestEnv) -> Result<Self> {
        let (versions, mut tasks) = (Arc::<Mutex<BTreeMap<_, Vec<_>>>>::default(), JoinSet::new());
        for (version, kind) in [("v1", "Pod"), ("v1", "Node"), ("leeboard.dev/v1alpha1", "NodeScaler")] {
            let objects = watcher(env.objects.api(version, kind).await?, Default::default()).default_backoff();
            let versions = versions.clone();
            tasks.spawn(objects.applied_objects().for_each(move |object| {
                versions.lock().entry(kind).or_default().extend(object.map(|object| json!(object)));
                async {}
            }));
        }
        Ok(Self { versions, _tasks: tasks })
    }

    fn of(&self, kind: &str) -> Vec<Value> {
        self.versions.lock().get(kind).cloned().unwrap_or_default()
    }

    /// The node of each pod that was ever bound, by the pod's name.
    pub fn bindings(&self) -> BTreeMap<String, String> {
        let binding = |pod: &Value| Some((name(pod), pod["spec"]["nodeName"].as_str()?.to_owned()));
        self.of("Pod").iter().filter_map(binding).collect()
    }

    /// The nodes of which this was ever true.
    pub fn nodes_ever(&self, holds: impl Fn(&Value) -> bool) -> BTreeSet<String> {
        self.of("Node").iter().filter(|node| holds(node)).map(name).collect()
    }

    pub fn decisions(&self) -> Vec<Value> {
        self.of("NodeScaler").iter().map(|scaler| scaler["status"]["decision"].clone()).collect()
    }
}

fn name(object: &Value) -> String {
    object["metadata"]["name"].as_str().unwrap_or_default().to_owned()
}

pub fn is_cordoned(node: &Value) -> bool {
    node["spec"]["unschedulable"] == true
}

pub fn is_fenced(node: &Value) -> bool {
    let mut keys = node["spec"]["taints"].as_array().into_iter().flatten().filter_map(|taint| taint["key"].as_str());
    keys.any(|key| key.starts_with("status-taint.cluster-autoscaler.kubernetes.io/"))
}

pub fn is_protected(node: &Value) -> bool {
    node["metadata"]["annotations"][PROTECTED] == "true"
}

/// The nodes of which this is true now.
pub async fn nodes_that(env: &TestEnv, holds: impl Fn(&Value) -> bool) -> Result<Vec<String>> {
    Ok(env.objects.list("v1", "Node").await?.iter().filter(|node| holds(node)).map(name).collect())
}

/// The names of the placeholders' Jobs.
pub async fn placeholders(env: &TestEnv) -> Result<Vec<String>> {
    Ok(env.cluster.objects(SYSTEM)?.list("batch/v1", "Job").await?.iter().map(name).collect())
}

/// The pods that Leeboard has asked to evict, in dry runs too.
pub fn evictions(env: &TestEnv) -> Result<BTreeSet<String>> {
    Ok(env.writes()?.into_iter().filter(|write| write.resource == "pods/eviction").map(|write| write.name).collect())
}

/// Waits until there is no placeholder and no taint of Leeboard's, and exactly these nodes are cordoned.
pub async fn nothing_is_left(env: &TestEnv, cordoned: &[&str]) -> Result<()> {
    eventually("every cordon, taint and placeholder to go", || async {
        let (closed, fenced) = (nodes_that(env, is_cordoned).await?, nodes_that(env, is_fenced).await?);
        ensure!(closed == cordoned && fenced.is_empty(), "{closed:?} are cordoned and {fenced:?} are tainted");
        let (jobs, pods) = (placeholders(env).await?, env.cluster.pods.list(Some(SYSTEM)).len());
        ensure!(jobs.is_empty() && pods == 0, "there are the Jobs {jobs:?} and {pods} pods");
        Ok(())
    })
    .await
}

/// Waits until no node has an annotation of Leeboard's.
pub async fn no_annotation_is_left(env: &TestEnv) -> Result<()> {
    eventually("every annotation to go", || async {
        let left =
            nodes_that(env, |node| is_protected(node) || !node["metadata"]["annotations"][MARKS].is_null()).await?;
        ensure!(left.is_empty(), "{left:?} have one");
        Ok(())
    })
    .await
}

/// Waits for a decision of which this is true.
pub async fn decides(scaler: &Scaler, what: &str, holds: impl Fn(&Value) -> bool) -> Result<Value> {
    eventually(what, || async {
        let decision = scaler.status().await?["decision"].take();
        ensure!(holds(&decision), "the decision is {decision}");
        Ok(decision)
    })
    .await
}

/// From now on new pods do not become ready, which stops a drain after its next eviction.
pub fn stall_replacements(env: &TestEnv) {
    env.cluster.kubelet.set_startup(&env.namespace, Startup { state: PodState::STARTING, ..Startup::default() });
}

/// Waits until a stalled replacement runs, and returns its name.
pub async fn stalled(workload: &Workload) -> Result<String> {
    eventually("a replacement that is not ready", || async {
        let mut pods = workload.pods().into_iter().filter(|pod| pod.metadata.deletion_timestamp.is_none());
        let pod =
            pods.find(|pod| !is_ready(pod) && pod.status.as_ref().is_some_and(|status| status.start_time.is_some()));
        Ok(pod.context("there is none")?.name_any())
    })
    .await
}

/// Lets the stalled replacement become ready.
pub async fn release(env: &TestEnv, workload: &Workload) -> Result<()> {
    env.cluster.kubelet.set_pod(&env.namespace, &stalled(workload).await?, PodState::READY).await
}
