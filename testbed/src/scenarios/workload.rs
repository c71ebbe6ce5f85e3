//! Loading a workload and looking at its pods.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use kube::api::{Patch, PatchParams};
use serde_json::{Value, json};

use crate::control_plane::objects::Reference;
use crate::kubelets::kubelet::PodState;
use crate::kubelets::pods::{Recorder, is_ready};
use crate::scenarios::env::TestEnv;
use crate::scenarios::manifests::ScalerSpec;
use crate::scenarios::wait::eventually;
use crate::sources::metrics_api::Sample;

/// An object with `spec.replicas`, and the pods whose `app` label is its name.
#[derive(Clone)]
pub struct Workload {
    env: TestEnv,
    object: Reference,
}

impl Workload {
    pub(crate) fn new(env: TestEnv, manifest: &Value) -> Self {
        Self { env, object: Reference::to(manifest) }
    }

    pub fn name(&self) -> &str {
        &self.object.name
    }

    /// A PodScaler of the same name that targets it.
    pub fn scaler(&self) -> ScalerSpec {
        ScalerSpec::new(self.name()).target(&self.object.api_version, &self.object.kind, self.name())
    }

    /// Sets its CPU load in cores, for each of the environment's zones in order.
    pub fn set_load(&self, cores: &[f64]) {
        let load = self.env.zones().into_iter().zip(cores.iter().copied());
        self.env.cluster.metrics.set_load(&self.env.namespace, self.name(), load);
    }

    /// Makes each of its pods report the same, in place of a load.
    pub fn set_sample(&self, sample: Sample) {
        self.env.cluster.metrics.set_workload_sample(&self.env.namespace, self.name(), sample);
    }

    pub fn set_pod_sample(&self, pod: &Pod, sample: Sample) {
        self.env.cluster.metrics.set_pod_sample(&self.env.namespace, &pod.name_any(), Some(sample));
    }

    pub async fn set_pod_state(&self, pod: &Pod, state: PodState) -> Result<()> {
        self.env.cluster.kubelet.set_pod(&self.env.namespace, &pod.name_any(), state).await
    }

    pub async fn get(&self) -> Result<Value> {
        self.env.objects.get(&self.object.api_version, &self.object.kind, self.name()).await
    }

    /// Sends a JSON merge patch.
    pub async fn patch(&self, patch: Value) -> Result<()> {
        self.env.objects.patch(&self.object.api_version, &self.object.kind, self.name(), patch).await
    }

    /// Its `spec.replicas`.
    pub async fn replicas(&self) -> Result<usize> {
        Ok(self.get().await?["spec"]["replicas"].as_u64().context("spec.replicas is not set")? as usize)
    }

    /// Writes `spec.replicas` as the given field manager.
    pub async fn set_replicas_as(&self, manager: &str, replicas: usize) -> Result<()> {
        let api = self.env.objects.api(&self.object.api_version, &self.object.kind).await?;
        let params = PatchParams { field_manager: Some(manager.into()), ..PatchParams::default() };
        api.patch(self.name(), &params, &Patch::Merge(json!({"spec": {"replicas": replicas}}))).await?;
        Ok(())
    }

    /// Its pods in order of name, terminating ones included.
    pub fn pods(&self) -> Vec<Arc<Pod>> {
        self.env.cluster.pods.of(&self.env.namespace, self.name())
    }

    pub fn pods_in(&self, zone: &str) -> Vec<Arc<Pod>> {
        self.pods().into_iter().filter(|pod| self.env.cluster.pods.zone_of(pod).as_deref() == Some(zone)).collect()
    }

    pub fn pod_uids(&self) -> BTreeSet<String> {
        self.pods().iter().filter_map(|pod| pod.uid()).collect()
    }

    /// Its ready pods in each of the environment's zones.
    pub fn split(&self) -> Vec<usize> {
        self.env.cluster.pods.split(&self.env.namespace, self.name(), &self.env.zones())
    }

    /// Starts recording every change of its split.
    pub fn record(&self) -> Recorder {
        self.env.cluster.pods.record(&self.env.namespace, self.name(), self.env.zones())
    }

    /// Waits until `spec.replicas` has this value.
    pub async fn reaches(&self, replicas: usize) -> Result<()> {
        eventually(&format!("{} to be scaled to {replicas}", self.name()), || self.has_replicas(replicas)).await
    }

    /// Waits until it asks for this many pods, has no others, and all are ready.
    pub async fn settles_at(&self, replicas: usize) -> Result<()> {
        eventually(&format!("{} to settle at {replicas} pods", self.name()), || self.is_settled(replicas)).await
    }

    /// As [`Self::settles_at`], for each zone.
    pub async fn settles_as(&self, split: &[usize]) -> Result<()> {
        eventually(&format!("{} to settle as {split:?}", self.name()), || async {
            let seen = self.split();
            ensure!(seen == split, "its ready pods are {seen:?}");
            self.is_settled(split.iter().sum()).await
        })
        .await
    }

    async fn is_settled(&self, replicas: usize) -> Result<()> {
        let pods = self.pods();
        let ready = pods.iter().filter(|pod| is_ready(pod)).count();
        ensure!(pods.len() == replicas && ready == replicas, "it has {} pods, {ready} of them ready", pods.len());
        self.has_replicas(replicas).await
    }

    async fn has_replicas(&self, replicas: usize) -> Result<()> {
        let seen = self.replicas().await?;
        ensure!(seen == replicas, "spec.replicas is {seen}");
        Ok(())
    }
}
