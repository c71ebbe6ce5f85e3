//! A frozen world: hand-made pods, and targets whose count makes no pod come or go.

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::api::{Patch, PatchParams};
use serde_json::{Value, json};
use testbed::{NodeSpec, Sample, ScalerSpec, TestEnv, Usage, ZONES, eventually};

use super::adapter;
use super::scenario::{Amounts, Container, Pod, Role, Scenario, State};

pub const TARGET_API: &str = "testbed.leeboard.dev/v1";
pub const TARGET_KIND: &str = "Counter";

const WRITERS: usize = 8;

pub struct World<'a> {
    pub env: &'a TestEnv,
    node: String,
}

impl<'a> World<'a> {
    /// Creates the scenarios' pods, and returns once the HPA controller has seen them all.
    pub async fn build(env: &'a TestEnv, scenarios: &[Scenario]) -> Result<Self> {
        env.objects.apply(&target_crd()).await?;
        let world = Self { env, node: env.add_node(NodeSpec::in_zone(ZONES[0])).await? };
        let pods = scenarios.iter().flat_map(|s| s.pods.iter().enumerate().map(|(n, pod)| (&s.name, n, pod)));
        let added = stream::iter(pods).map(|(app, n, pod)| world.add_pod(app, n, pod));
        added.buffer_unordered(WRITERS).try_collect::<()>().await?;
        scenarios.iter().for_each(|scenario| adapter::publish(env, scenario));
        world.catch_up().await?;
        Ok(world)
    }

    /// Creates a target that selects the pods of `app` and owns none, and returns a reference to it.
    pub async fn add_target(&self, name: &str, app: &str, replicas: u32) -> Result<Value> {
        let target = json!({
            "apiVersion": TARGET_API,
            "kind": TARGET_KIND,
            "metadata": {"name": name},
            "spec": {"replicas": replicas},
            "status": {"replicas": replicas, "selector": format!("app={app}")},
        });
        self.env.objects.apply(&target).await?;
        Ok(json!({"apiVersion": TARGET_API, "kind": TARGET_KIND, "name": name}))
    }

    async fn add_pod(&self, app: &str, number: usize, pod: &Pod) -> Result<()> {
        let (objects, name) = (&self.env.objects, format!("{app}-{number}"));
        let mut manifest = manifest(&name, app, pod);
        if pod.state == State::Terminating {
            // Kubernetes marks a terminating pod without a node as Failed, which is another case.
            manifest["spec"]["nodeName"] = json!(self.node);
            manifest["metadata"]["finalizers"] = json!(["testbed.leeboard.dev/linger"]);
        }
        objects.apply(&manifest).await?;
        let status = Patch::Merge(json!({"status": status(pod.state)}));
        objects.api("v1", "Pod").await?.patch_status(&name, &PatchParams::default(), &status).await?;
        if pod.state == State::Terminating {
            objects.delete("v1", "Pod", &name).await?;
        }
        self.env.cluster.metrics.set_pod_sample(&self.env.namespace, &name, Some(sample(pod)));
        Ok(())
    }

    /// Watches deliver in order, so an HPA that can measure one last pod has seen every pod before it.
    /// It has also discovered the targets' kind and the metrics API.
    async fn catch_up(&self) -> Result<()> {
        let amounts = Amounts { cpu: 100, memory: 100 };
        let container = Container { name: "app", role: Role::Regular, requests: Some(amounts), usage: amounts };
        let pod = Pod { state: State::Ready, pod_level_requests: None, containers: vec![container] };
        self.add_pod("last", 0, &pod).await?;
        let target = self.add_target("last", "last", 1).await?;
        let hpa = self.env.autoscale(ScalerSpec::new("last").hpa().spec(json!({"scaleTargetRef": target}))).await?;
        eventually("the HPA controller to catch up", || async {
            let active = hpa.condition("ScalingActive").await?;
            ensure!(active.status == "True", "{}", active.message);
            Ok(())
        })
        .await?;
        hpa.delete().await
    }
}

/// With no status subresource, an object's status can be given when it is created.
fn target_crd() -> Value {
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "counters.testbed.leeboard.dev"},
        "spec": {
            "group": "testbed.leeboard.dev",
            "scope": "Namespaced",
            "names": {"kind": TARGET_KIND, "plural": "counters"},
            "versions": [{
                "name": "v1",
                "served": true,
                "storage": true,
                "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
                "subresources": {"scale": {
                    "specReplicasPath": ".spec.replicas",
                    "statusReplicasPath": ".status.replicas",
                    "labelSelectorPath": ".status.selector",
                }},
            }],
        },
    })
}

fn manifest(name: &str, app: &str, pod: &Pod) -> Value {
    let container = |container: &Container| {
        let mut spec = json!({"name": container.name, "image": "app.invalid/app"});
        if let Some(requests) = container.requests {
            spec["resources"] = json!({"requests": requests.quantities()});
        }
        if container.role == Role::Sidecar {
            spec["restartPolicy"] = json!("Always");
        }
        spec
    };
    let (regular, init): (Vec<_>, Vec<_>) = pod.containers.iter().partition(|c| c.role == Role::Regular);
    let mut spec = json!({
        // Never scheduled, so the kubelet stand-in leaves its status alone.
        "schedulerName": "nobody",
        "automountServiceAccountToken": false,
        "containers": regular.into_iter().map(container).collect::<Vec<_>>(),
        "initContainers": init.into_iter().map(container).collect::<Vec<_>>(),
    });
    if let Some(requests) = pod.pod_level_requests {
        spec["resources"] = json!({"requests": requests.quantities()});
    }
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "labels": {"app": app}}, "spec": spec})
}

fn status(state: State) -> Value {
    // The phase, the Ready condition, and the seconds since the pod started and since that condition changed.
    let (phase, ready, started, changed) = match state {
        State::Ready | State::Missing | State::Terminating => ("Running", "True", 3600, 3590),
        State::Pending => ("Pending", "False", 0, 0),
        State::Starting => ("Running", "False", 0, 0),
        State::NeverReady => ("Running", "False", 3600, 3590),
        State::NoLongerReady => ("Running", "False", 3600, 600),
        State::Failed => ("Failed", "False", 3600, 600),
    };
    let ago = |seconds| Time(Timestamp::now() - SignedDuration::from_secs(seconds));
    json!({
        "phase": phase,
        "startTime": ago(started),
        "conditions": [{"type": "Ready", "status": ready, "lastTransitionTime": ago(changed)}],
    })
}

fn sample(pod: &Pod) -> Sample {
    if pod.state == State::Missing {
        return Sample::missing();
    }
    pod.running().fold(Sample::of(Usage::default()), |sample, container| {
        sample.container(container.name, Usage::millicores(container.usage.cpu).mebibytes(container.usage.memory))
    })
}
