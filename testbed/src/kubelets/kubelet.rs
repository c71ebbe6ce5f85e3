//! A stand-in for every node's kubelet: it reports bound pods as running and finishes their deletion.

use std::collections::{HashMap, HashSet};
use std::net::Ipv4Addr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::StreamExt;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::api::{Api, DeleteParams, Patch, PatchParams, Preconditions};
use kube::runtime::watcher::{self, Event, watcher};
use kube::{Client, ResourceExt};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::kubelets::pods::{Pods, node_of};
use crate::scenarios::wait::eventually;

const RETRY: Duration = Duration::from_millis(300);

/// A label that hides a pod from the stand-ins, so that a test can give it any status.
pub const UNTENDED: &str = "testbed.leeboard.dev/untended";

/// What the kubelet reports about a pod.
#[derive(Clone, Copy, Debug)]
pub struct PodState {
    pub phase: &'static str,
    pub ready: bool,
    pub started_ago: Duration,
    /// The time since the Ready condition last changed.
    pub ready_changed_ago: Duration,
}

impl PodState {
    /// Started long enough ago for autoscalers to trust its CPU usage.
    pub const READY: Self = Self {
        phase: "Running",
        ready: true,
        started_ago: Duration::from_secs(600),
        ready_changed_ago: Duration::ZERO,
    };
    /// It was ready once.
    pub const UNREADY: Self = Self { ready: false, ..Self::READY };
    /// Just started, and not ready yet.
    pub const STARTING: Self = Self { started_ago: Duration::ZERO, ..Self::UNREADY };
    pub const PENDING: Self = Self { phase: "Pending", ..Self::STARTING };
}

/// What becomes of newly bound pods: they stay Pending for `delay`, and then enter `state`.
#[derive(Clone, Copy, Debug)]
pub struct Startup {
    pub delay: Duration,
    pub state: PodState,
}

impl Default for Startup {
    fn default() -> Self {
        Self { delay: Duration::ZERO, state: PodState::READY }
    }
}

#[derive(Clone)]
pub struct Kubelet {
    client: Client,
    pods: Pods,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    startups: HashMap<String, Startup>,
    silent_nodes: HashSet<String>,
    /// The UIDs of pods that a task is looking after.
    tended: HashSet<String>,
}

impl Kubelet {
    pub(crate) fn new(client: Client, pods: Pods) -> Self {
        Self { client, pods, state: Arc::default() }
    }

    /// Sets how pods start in a namespace from now on.
    pub fn set_startup(&self, namespace: &str, startup: Startup) {
        self.state.lock().startups.insert(namespace.into(), startup);
    }

    /// Reports a new state for a pod, and returns once the cache shows it.
    pub async fn set_pod(&self, namespace: &str, name: &str, state: PodState) -> Result<()> {
        let cached = || self.pods.get(namespace, name).with_context(|| format!("there is no pod {name}"));
        let patch = Patch::Strategic(json!({"status": status(&*cached()?, state)}));
        let written = self.api(namespace).patch_status(name, &PatchParams::default(), &patch).await?;
        let version = |pod: &Pod| pod.resource_version().and_then(|version| version.parse::<u64>().ok());
        eventually("the pod's new state to be seen", || async {
            ensure!(cached().ok().is_none_or(|pod| version(&pod) >= version(&written)), "the cache is behind");
            Ok(())
        })
        .await
    }

    /// The pods of a silent node neither start nor finish terminating.
    pub(crate) fn set_silent(&self, node: &str, silent: bool) {
        let nodes = &mut self.state.lock().silent_nodes;
        if silent {
            nodes.insert(node.into());
        } else {
            nodes.remove(node);
        }
    }

    /// Keeps the cache filled and looks after pods, for ever.
    pub(crate) async fn run(self) {
        let tended = watcher::Config::default().labels(&format!("!{UNTENDED}"));
        let mut events = pin!(watcher(Api::<Pod>::all(self.client.clone()), tended));
        let mut tasks = JoinSet::new();
        let mut listed = HashSet::new();
        while let Some(event) = events.next().await {
            while tasks.try_join_next().is_some() {}
            match event {
                Ok(Event::Apply(pod)) => self.observe(pod, &mut tasks),
                Ok(Event::Delete(pod)) => self.pods.remove(&pod),
                Ok(Event::Init) => listed.clear(),
                Ok(Event::InitApply(pod)) => {
                    listed.insert(pod.uid());
                    self.observe(pod, &mut tasks);
                }
                Ok(Event::InitDone) => {
                    let cached = self.pods.list(None);
                    cached.iter().filter(|pod| !listed.contains(&pod.uid())).for_each(|pod| self.pods.remove(pod));
                }
                Err(_) => sleep(RETRY).await,
            }
        }
    }

    fn observe(&self, pod: Pod, tasks: &mut JoinSet<()>) {
        let pod = Arc::new(pod);
        self.pods.insert(pod.clone());
        if node_of(&pod).is_none() {
            return;
        }
        if pod.metadata.deletion_timestamp.is_some() {
            tasks.spawn(self.clone().finish(pod));
        } else if !has_started(&pod) && self.state.lock().tended.insert(pod.uid().unwrap_or_default()) {
            tasks.spawn(self.clone().start(pod));
        }
    }

    async fn start(self, pod: Arc<Pod>) {
        let (namespace, name) = (pod.namespace().unwrap_or_default(), pod.name_any());
        let startup = self.state.lock().startups.get(&namespace).copied().unwrap_or_default();
        sleep(startup.delay).await;
        while let Some(pod) = self.latest(&pod).filter(|pod| !has_started(pod)) {
            // The version keeps this from overwriting a state that a test has just set.
            let metadata = json!({"resourceVersion": pod.resource_version()});
            let patch = Patch::Strategic(json!({"metadata": metadata, "status": status(&pod, startup.state)}));
            let api = self.api(&namespace);
            if !self.is_silent(&pod) && api.patch_status(&name, &PatchParams::default(), &patch).await.is_ok() {
                break;
            }
            sleep(RETRY).await;
        }
    }

    async fn finish(self, pod: Arc<Pod>) {
        let api = self.api(&pod.namespace().unwrap_or_default());
        let params = DeleteParams {
            grace_period_seconds: Some(0),
            preconditions: Some(Preconditions { uid: pod.uid(), resource_version: None }),
            ..DeleteParams::default()
        };
        while self.latest(&pod).is_some_and(|pod| pod.metadata.deletion_grace_period_seconds != Some(0)) {
            if !self.is_silent(&pod) && api.delete(&pod.name_any(), &params).await.is_ok() {
                break;
            }
            sleep(RETRY).await;
        }
    }

    /// The newest copy of this very pod. A StatefulSet gives its name to the next one.
    fn latest(&self, pod: &Pod) -> Option<Arc<Pod>> {
        self.pods.get(&pod.namespace()?, &pod.name_any()).filter(|latest| latest.uid() == pod.uid())
    }

    fn is_silent(&self, pod: &Pod) -> bool {
        node_of(pod).is_some_and(|node| self.state.lock().silent_nodes.contains(node))
    }

    fn api(&self, namespace: &str) -> Api<Pod> {
        Api::namespaced(self.client.clone(), namespace)
    }
}

fn has_started(pod: &Pod) -> bool {
    pod.status.as_ref().is_some_and(|status| status.start_time.is_some())
}

fn status(pod: &Pod, state: PodState) -> Value {
    let now = Timestamp::now();
    let ip = pod.status.as_ref().and_then(|status| status.pod_ip.clone()).unwrap_or_else(new_address);
    let condition = |kind| {
        json!({
            "type": kind,
            "status": if state.ready { "True" } else { "False" },
            "lastTransitionTime": Time(now - state.ready_changed_ago),
        })
    };
    json!({
        "phase": state.phase,
        "startTime": Time(now - state.started_ago),
        "podIP": ip,
        "podIPs": [{"ip": ip}],
        "conditions": [condition("ContainersReady"), condition("Ready")],
    })
}

/// A loopback address that no other pod of this process has.
fn new_address() -> String {
    static NEXT: AtomicU32 = AtomicU32::new(Ipv4Addr::new(127, 128, 0, 1).to_bits());
    Ipv4Addr::from_bits(NEXT.fetch_add(1, Ordering::Relaxed)).to_string()
}
