//! Node objects with no machine behind them.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Node, Taint};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::api::{Api, Patch, PatchParams, PostParams};
use kube::{Client, ResourceExt};
use serde_json::{Value, json};

use crate::kubelets::kubelet::{Kubelet, PodState};
use crate::kubelets::pods::{Pods, node_of};

pub const ZONE_LABEL: &str = "topology.kubernetes.io/zone";

const UNREACHABLE: &str = "node.kubernetes.io/unreachable";

#[derive(Clone, Debug)]
pub struct NodeSpec {
    pub zone: String,
    pub cores: u32,
    pub labels: BTreeMap<String, String>,
    pub taints: Vec<Taint>,
}

impl NodeSpec {
    /// A node with more room than a test needs.
    pub fn in_zone(zone: &str) -> Self {
        Self { zone: zone.into(), cores: 1000, labels: BTreeMap::new(), taints: Vec::new() }
    }

    pub fn cores(self, cores: u32) -> Self {
        Self { cores, ..self }
    }

    pub fn label(mut self, key: &str, value: &str) -> Self {
        self.labels.insert(key.into(), value.into());
        self
    }

    /// Adds a `NoSchedule` taint.
    pub fn taint(mut self, key: &str, value: &str) -> Self {
        let effect = "NoSchedule".into();
        self.taints.push(Taint { key: key.into(), value: Some(value.into()), effect, time_added: None });
        self
    }
}

#[derive(Clone)]
pub struct Nodes {
    api: Api<Node>,
    pods: Pods,
    kubelet: Kubelet,
}

impl Nodes {
    pub(crate) fn new(client: Client, pods: Pods, kubelet: Kubelet) -> Self {
        Self { api: Api::all(client), pods, kubelet }
    }

    /// Registers a Ready node.
    pub async fn add(&self, name: &str, spec: NodeSpec) -> Result<()> {
        self.register(name, spec, condition(true)).await
    }

    /// Registers a node as a kubelet does whose network plugin never starts.
    pub async fn add_unready(&self, name: &str, spec: NodeSpec) -> Result<()> {
        let mut unready = condition(false);
        (unready["status"], unready["reason"]) = ("False".into(), "KubeletNotReady".into());
        self.register(name, spec.taint("node.kubernetes.io/not-ready", ""), unready).await
    }

    async fn register(&self, name: &str, spec: NodeSpec, ready_condition: Value) -> Result<()> {
        self.pods.place_node(name, &spec.zone);
        let spec = spec.clone().label(ZONE_LABEL, &spec.zone).label("kubernetes.io/hostname", name);
        let room = json!({"cpu": spec.cores.to_string(), "memory": format!("{}Gi", 4 * spec.cores), "pods": "1000"});
        let node = serde_json::from_value(json!({
            "metadata": {"name": name, "labels": spec.labels},
            "spec": {"taints": spec.taints},
            "status": {"capacity": room, "allocatable": room, "conditions": [ready_condition]},
        }))?;
        self.api.create(&PostParams::default(), &node).await?;
        Ok(())
    }

    /// Does what Kubernetes does when a node falls silent or comes back: its condition, its taints, and the
    /// readiness of its pods. While it is silent its pods neither start nor finish terminating.
    pub async fn set_ready(&self, name: &str, ready: bool) -> Result<()> {
        self.kubelet.set_silent(name, !ready);
        let params = PatchParams::default();
        let status = Patch::Strategic(json!({"status": {"conditions": [condition(ready)]}}));
        let node = self.api.patch_status(name, &params, &status).await?;

        let mut taints = node.spec.and_then(|spec| spec.taints).unwrap_or_default();
        taints.retain(|taint| taint.key != UNREACHABLE);
        if !ready {
            taints.extend(["NoSchedule", "NoExecute"].map(|effect| Taint {
                key: UNREACHABLE.into(),
                value: None,
                effect: effect.into(),
                time_added: Some(Time(Timestamp::now())),
            }));
        }
        self.api.patch(name, &params, &Patch::Merge(json!({"spec": {"taints": taints}}))).await?;

        for pod in self.pods.list(None) {
            let running = pod.status.as_ref().is_some_and(|status| status.phase.as_deref() == Some("Running"));
            if running && node_of(&pod) == Some(name) && pod.metadata.deletion_timestamp.is_none() {
                let (namespace, name) = (pod.namespace().unwrap_or_default(), pod.name_any());
                let outcome = self.kubelet.set_pod(&namespace, &name, PodState { ready, ..PodState::READY }).await;
                // An autoscaler may delete the pod at any moment.
                if self.pods.get(&namespace, &name).is_some() {
                    outcome?;
                }
            }
        }
        Ok(())
    }
}

fn condition(ready: bool) -> Value {
    let (status, reason) = if ready { ("True", "KubeletReady") } else { ("Unknown", "NodeStatusUnknown") };
    let now = Time(Timestamp::now());
    json!({"type": "Ready", "status": status, "reason": reason, "lastHeartbeatTime": now, "lastTransitionTime": now})
}
