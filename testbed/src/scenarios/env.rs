//! One test's part of a cluster: a namespace, nodes that only its pods run on, and its own controllers.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use kube::ResourceExt;
use parking_lot::Mutex;

use crate::control_plane::audit::Request;
use crate::control_plane::cluster::Cluster;
use crate::control_plane::objects::Objects;
use crate::host::process::tail;
use crate::kubelets::nodes::NodeSpec;
use crate::kubelets::pods::{is_ready, node_of};
use crate::scenarios::controller::{Controller, Launch};
use crate::scenarios::manifests::{BED_LABEL, LEEBOARD_API, ScalerSpec, WorkloadSpec};
use crate::scenarios::scaler::Scaler;
use crate::scenarios::workload::Workload;

/// The zones of an environment unless it asks for others.
pub const ZONES: [&str; 3] = ["zone-a", "zone-b", "zone-c"];

#[derive(Clone)]
pub struct TestEnv {
    pub cluster: Arc<Cluster>,
    pub namespace: String,
    pub objects: Objects,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// The name and zone of each node, in the order in which they were added.
    nodes: Vec<(String, String)>,
    logs: Vec<PathBuf>,
}

impl TestEnv {
    /// A new namespace with one roomy node in each of [`ZONES`].
    pub async fn new(cluster: &Arc<Cluster>, namespace: &str) -> Result<Self> {
        Self::with_nodes(cluster, namespace, ZONES.map(NodeSpec::in_zone).into()).await
    }

    pub async fn with_nodes(cluster: &Arc<Cluster>, namespace: &str, nodes: Vec<NodeSpec>) -> Result<Self> {
        let objects = cluster.create_namespace(namespace).await?;
        let env = Self { cluster: cluster.clone(), namespace: namespace.into(), objects, state: Arc::default() };
        for node in nodes {
            env.add_node(node).await?;
        }
        Ok(env)
    }

    /// Adds a node that is reserved for this environment, and returns its name.
    pub async fn add_node(&self, spec: NodeSpec) -> Result<String> {
        let name = {
            let nodes = &mut self.state.lock().nodes;
            let name = format!("{}-node-{}", self.namespace, nodes.len());
            nodes.push((name.clone(), spec.zone.clone()));
            name
        };
        self.cluster.nodes.add(&name, spec.label(BED_LABEL, &self.namespace).taint(BED_LABEL, &self.namespace)).await?;
        Ok(name)
    }

    /// Its zones, in the order of their first nodes. Loads and splits follow this order.
    pub fn zones(&self) -> Vec<String> {
        let mut zones = Vec::new();
        for (_, zone) in &self.state.lock().nodes {
            if !zones.contains(zone) {
                zones.push(zone.clone());
            }
        }
        zones
    }

    /// Makes all of a zone's nodes fall silent, or come back.
    pub async fn set_zone_ready(&self, zone: &str, ready: bool) -> Result<()> {
        let nodes = self.state.lock().nodes.clone();
        for (name, _) in nodes.iter().filter(|(_, its_zone)| its_zone == zone) {
            self.cluster.nodes.set_ready(name, ready).await?;
        }
        Ok(())
    }

    pub fn deployment(&self, name: &str, replicas: usize) -> WorkloadSpec {
        self.workload_spec("Deployment", name, replicas)
    }

    /// A workload of any kind in `apps/v1` that runs on this environment's nodes.
    pub fn workload_spec(&self, kind: &str, name: &str, replicas: usize) -> WorkloadSpec {
        WorkloadSpec::new(kind, name, replicas, &self.namespace)
    }

    /// Applies a workload and waits until all its pods are ready.
    pub async fn deploy(&self, spec: WorkloadSpec) -> Result<Workload> {
        let workload = self.apply_workload(&spec).await?;
        workload.settles_at(spec.manifest["spec"]["replicas"].as_u64().unwrap_or(1) as usize).await?;
        Ok(workload)
    }

    /// Applies a workload without waiting for its pods.
    pub async fn apply_workload(&self, spec: &WorkloadSpec) -> Result<Workload> {
        self.objects.apply(&spec.manifest).await?;
        Ok(self.workload(spec))
    }

    /// A workload that exists already.
    pub fn workload(&self, spec: &WorkloadSpec) -> Workload {
        Workload::new(self.clone(), &spec.manifest)
    }

    /// Applies a PodScaler or an HPA.
    pub async fn autoscale(&self, spec: ScalerSpec) -> Result<Scaler> {
        self.objects.apply(&spec.manifest).await?;
        Ok(self.scaler(&spec))
    }

    /// A scaler that exists already.
    pub fn scaler(&self, spec: &ScalerSpec) -> Scaler {
        Scaler::new(self.objects.clone(), &spec.manifest)
    }

    /// The settings for a controller that watches this environment alone.
    pub fn launch(&self) -> Launch {
        Launch::new(&format!("{}-system", self.namespace)).watching(&self.namespace)
    }

    /// Starts a controller for this environment and waits until it is ready.
    pub async fn leeboard(&self) -> Result<Controller> {
        let controller = self.spawn_leeboard(&self.launch()).await?;
        controller.ready().await?;
        Ok(controller)
    }

    /// Starts a controller whose log is part of this environment's report, without waiting for it.
    pub async fn spawn_leeboard(&self, launch: &Launch) -> Result<Controller> {
        self.cluster.create_namespace(&launch.namespace).await?;
        let controller = Controller::spawn(&self.cluster, launch).await?;
        self.state.lock().logs.push(controller.log_path().into());
        Ok(controller)
    }

    /// Runs kubectl in this namespace.
    pub async fn kubectl(&self, args: &[&str]) -> Result<String> {
        self.cluster.plane.kubectl(&[&["--namespace", &self.namespace], args].concat()).await
    }

    /// Every write that Leeboard has attempted in this namespace.
    pub fn writes(&self) -> Result<Vec<Request>> {
        let requests = self.cluster.plane.audit()?.into_iter();
        Ok(requests.filter(|request| request.is_write() && request.namespace == self.namespace).collect())
    }

    /// What someone needs who wonders why a test failed: statuses, pods and the ends of the controllers' logs.
    pub async fn report(&self) -> String {
        let mut report = String::new();
        for scaler in self.objects.list(LEEBOARD_API, "PodScaler").await.unwrap_or_default() {
            let status = serde_saphyr::to_string(&scaler["status"]).unwrap_or_default();
            let _ = writeln!(report, "--- status of PodScaler {}\n{status}", scaler["metadata"]["name"]);
        }
        let mut pods = BTreeMap::<_, usize>::new();
        for pod in self.cluster.pods.list(Some(&self.namespace)) {
            let state = match (is_ready(&pod), node_of(&pod), &pod.metadata.deletion_timestamp) {
                (true, ..) => "ready",
                (_, _, Some(_)) => "terminating",
                (_, None, _) => "unscheduled",
                _ => "unready",
            };
            let owner = pod.owner_references().first().map(|owner| owner.name.clone()).unwrap_or_default();
            *pods.entry((owner, self.cluster.pods.zone_of(&pod).unwrap_or_default(), state)).or_default() += 1;
        }
        report += "--- pods\n";
        for ((owner, zone, state), count) in pods {
            let _ = writeln!(report, "{owner} {zone}: {count} {state}");
        }
        for log in &self.state.lock().logs {
            let _ = writeln!(report, "--- end of a controller's log\n{}", tail(log, 30));
        }
        report
    }

    /// Removes what would go on costing a shared cluster work. Idle pods and nodes cost less than their removal.
    pub async fn retire(&self) -> Result<()> {
        let webhook = format!("leeboard-{}", self.launch().namespace);
        // It is absent if no controller ran.
        let _ = self.objects.delete("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", &webhook).await;
        let hpas = self.objects.api("autoscaling/v2", "HorizontalPodAutoscaler").await?;
        hpas.delete_collection(&Default::default(), &Default::default()).await?;
        self.cluster.metrics.set_fault(&self.namespace, None);
        Ok(())
    }
}
