//! The cluster that every part measures on: its workloads, and the scalers that a trial gives them.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use testbed::{
    Cluster, HpaController, NodeSpec, Objects, Options, ScalerSpec, TestEnv, ZONES, eventually_within, is_ready,
};
use tokio::time::sleep;

use crate::contender::Side;
use crate::load::{self, PODS_EACH, STEADY_PERCENT};
use crate::usage::cpu_seconds;

pub const SCALERS_PER_NAMESPACE: usize = 10;
/// For anything that waits for the control plane to work through many objects.
pub const PATIENCE: Duration = Duration::from_mins(15);

pub struct Stage {
    pub cluster: Arc<Cluster>,
    /// Holds the nodes, of which there is one for each namespace.
    pub env: TestEnv,
    pub namespaces: Vec<Namespace>,
}

pub struct Namespace {
    pub name: String,
    pub node: String,
    pub objects: Objects,
}

/// A Deployment, whose scaler has the same name.
#[derive(Clone)]
pub struct App<'a> {
    pub index: usize,
    pub namespace: &'a Namespace,
    pub name: String,
}

impl Stage {
    pub async fn set() -> Result<Self> {
        eprintln!("Starting a control plane");
        let flags = vec![HpaController::ELSEWHERE.into()];
        let cluster = Cluster::start(Options { audit: false, controller_manager_flags: flags, ..Options::default() });
        let cluster = cluster.await?;
        let env = TestEnv::with_nodes(&cluster, "bench", Vec::new()).await?;
        Side::count_requests(&cluster).await?;
        Ok(Self { cluster, env, namespaces: Vec::new() })
    }

    pub fn scalers(&self) -> usize {
        self.namespaces.len() * SCALERS_PER_NAMESPACE
    }

    pub fn app(&self, index: usize) -> App<'_> {
        App { index, namespace: &self.namespaces[index / SCALERS_PER_NAMESPACE], name: format!("service-{index}") }
    }

    pub fn apps(&self) -> impl Iterator<Item = App<'_>> {
        (0..self.scalers()).map(|index| self.app(index))
    }

    pub async fn grow_to(&mut self, scalers: usize) -> Result<()> {
        eprintln!("Growing to {scalers} Deployments");
        let before = self.scalers();
        for index in self.namespaces.len()..scalers / SCALERS_PER_NAMESPACE {
            let (name, zone) = (format!("team-{index}"), ZONES[index % ZONES.len()]);
            let node = self.env.add_node(NodeSpec::in_zone(zone)).await?;
            self.namespaces.push(Namespace { objects: self.cluster.create_namespace(&name).await?, name, node });
        }
        for zone in &ZONES[self.env.zones().len()..] {
            self.env.add_node(NodeSpec::in_zone(zone)).await?;
        }
        each(self.apps().skip(before), async |app| {
            self.set_load(&app, STEADY_PERCENT);
            app.namespace.objects.apply(&load::deployment(&self.env, &app.name).manifest).await.map(drop)
        })
        .await?;
        self.settle().await
    }

    pub fn set_load(&self, app: &App, percent: u64) {
        self.cluster.metrics.set_workload_sample(&app.namespace.name, &app.name, load::sample(percent));
    }

    /// The size of a pod as JSON, in bytes.
    pub async fn pod_size(&self) -> Result<usize> {
        let pods = self.namespaces[0].objects.list("v1", "Pod").await?;
        Ok(pods.first().context("there is no pod")?.to_string().len())
    }

    /// Waits until the cluster has this many pods, all ready.
    pub async fn has_ready(&self, count: usize) -> Result<()> {
        eventually_within(PATIENCE, &format!("{count} ready pods"), || async {
            let pods = self.cluster.pods.list(None);
            let ready = pods.iter().filter(|pod| is_ready(pod)).count();
            ensure!((pods.len(), ready) == (count, count), "{ready} of {} are ready", pods.len());
            Ok(())
        })
        .await
    }

    /// Waits until only the scalers' usual pods are left and the API server is close to idle, so that one measurement
    /// does not pay for the one before.
    pub async fn settle(&self) -> Result<()> {
        self.has_ready(self.scalers() * PODS_EACH).await?;
        eventually_within(PATIENCE, "the API server to come to rest", || async {
            let before = self.apiserver_cpu()?;
            sleep(Duration::from_millis(500)).await;
            let cores = (self.apiserver_cpu()? - before) * 2.0;
            ensure!(cores < 0.4, "it uses {cores:.2} cores");
            Ok(())
        })
        .await
    }

    pub fn apiserver_cpu(&self) -> Result<f64> {
        cpu_seconds(self.cluster.plane.apiserver_pid().context("the API server is stopped")?)
    }

    /// Gives every Deployment a scaler at 80% CPU, with what `extra` adds to its spec.
    pub async fn autoscale(&self, side: Side, extra: impl Fn(&App) -> Value) -> Result<()> {
        each(self.apps(), async |app| {
            let scaler = ScalerSpec::new(&app.name).spec(json!({"behavior": null})).spec(extra(&app));
            let scaler = if side == Side::Hpa { scaler.hpa() } else { scaler };
            app.namespace.objects.apply(&scaler.manifest).await.map(drop)
        })
        .await
    }

    /// Deletes the scalers, and undoes what they did to these workloads.
    pub async fn clear(&self, side: Side, scaled: &[App<'_>]) -> Result<()> {
        let (api_version, kind) = side.kind();
        each(&self.namespaces, async |namespace| {
            let scalers = namespace.objects.api(api_version, kind).await?;
            Ok(scalers.delete_collection(&Default::default(), &Default::default()).await.map(drop)?)
        })
        .await?;
        // By way of zero, since a plain scale-in pays no heed to zones.
        each(scaled, async |app| app.patch(json!({"replicas": 0})).await).await?;
        self.has_ready((self.scalers() - scaled.len()) * PODS_EACH).await?;
        each(scaled, async |app| app.patch(json!({"replicas": PODS_EACH})).await).await?;
        self.settle().await
    }
}

impl App<'_> {
    /// Merges a patch into the Deployment's spec.
    pub async fn patch(&self, spec: Value) -> Result<()> {
        self.namespace.objects.patch("apps/v1", "Deployment", &self.name, json!({"spec": spec})).await
    }
}

/// Works through `items`, a few at a time.
pub async fn each<T>(items: impl IntoIterator<Item = T>, work: impl AsyncFn(T) -> Result<()>) -> Result<()> {
    stream::iter(items).map(|item| work(item)).buffer_unordered(8).try_collect().await
}
