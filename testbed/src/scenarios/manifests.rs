//! Builders for workloads and autoscalers.

use serde_json::{Value, json};

use crate::control_plane::objects::merge;
use crate::kubelets::nodes::ZONE_LABEL;
use crate::kubelets::pods::APP_LABEL;

pub(crate) const LEEBOARD_API: &str = "leeboard.dev/v1alpha1";

/// The label and taint that reserve a node for one environment.
pub(crate) const BED_LABEL: &str = "testbed.leeboard.dev/bed";

/// A workload whose pods have one container, `app`, that requests one core and 1Gi.
#[derive(Clone, Debug)]
pub struct WorkloadSpec {
    pub manifest: Value,
}

impl WorkloadSpec {
    pub(crate) fn new(kind: &str, name: &str, replicas: usize, env: &str) -> Self {
        let requests = json!({"cpu": "1", "memory": "1Gi"});
        let manifest = json!({
            "apiVersion": "apps/v1",
            "kind": kind,
            "metadata": {"name": name},
            "spec": {
                "replicas": replicas,
                "selector": {"matchLabels": {APP_LABEL: name}},
                "template": {
                    "metadata": {"labels": {APP_LABEL: name}},
                    "spec": {
                        "nodeSelector": {BED_LABEL: env},
                        "tolerations": [{"key": BED_LABEL, "value": env, "effect": "NoSchedule"}],
                        "containers": [{"name": "app", "image": "app.invalid/app", "resources": {"requests": requests}}],
                    },
                },
            },
        });
        Self { manifest }
    }

    /// Adds the usual zone spread constraint, so that 30 pods start as 10/10/10.
    pub fn spread(self) -> Self {
        let constraint = json!({
            "maxSkew": 1,
            "topologyKey": ZONE_LABEL,
            "whenUnsatisfiable": "DoNotSchedule",
            "labelSelector": self.manifest["spec"]["selector"],
        });
        self.pod_spec(json!({"topologySpreadConstraints": [constraint]}))
    }

    /// Merges a patch into the pod template's spec.
    pub fn pod_spec(self, patch: Value) -> Self {
        self.with(json!({"spec": {"template": {"spec": patch}}}))
    }

    /// Merges a patch into the manifest.
    pub fn with(mut self, patch: Value) -> Self {
        merge(&mut self.manifest, patch);
        self
    }
}

/// A PodScaler for 1 to 100 replicas at 80% CPU, with a scale-down window of two seconds.
#[derive(Clone, Debug)]
pub struct ScalerSpec {
    pub manifest: Value,
}

impl ScalerSpec {
    /// A scaler for the Deployment of the same name.
    pub fn new(name: &str) -> Self {
        let manifest = json!({
            "apiVersion": LEEBOARD_API,
            "kind": "PodScaler",
            "metadata": {"name": name},
            "spec": {
                "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": name},
                "minReplicas": 1,
                "maxReplicas": 100,
                "metrics": [cpu_utilization(80)],
                "behavior": {"scaleDown": {"stabilizationWindowSeconds": 2}},
            },
        });
        Self { manifest }
    }

    pub fn named(self, name: &str) -> Self {
        self.with(json!({"metadata": {"name": name}}))
    }

    pub fn target(self, api_version: &str, kind: &str, name: &str) -> Self {
        self.spec(json!({"scaleTargetRef": {"apiVersion": api_version, "kind": kind, "name": name}}))
    }

    pub fn bounds(self, min: usize, max: usize) -> Self {
        self.spec(json!({"minReplicas": min, "maxReplicas": max}))
    }

    /// Adds `zones: {}`.
    pub fn zoned(self) -> Self {
        self.spec(json!({"zones": {}}))
    }

    /// Sets the tolerance to zero, so that a change made in steps ends at an exact count.
    pub fn exact(self) -> Self {
        self.spec(json!({"behavior": {"scaleUp": {"tolerance": "0"}, "scaleDown": {"tolerance": "0"}}}))
    }

    /// Lifts the default limit on scale-out, under which a change in several steps waits 15 seconds for each.
    pub fn unlimited(self) -> Self {
        self.spec(json!({"behavior": {"scaleUp": {"policies": [{"type": "Pods", "value": 1000, "periodSeconds": 1}]}}}))
    }

    /// The same spec as a stock HorizontalPodAutoscaler.
    pub fn hpa(self) -> Self {
        self.with(json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler"}))
    }

    /// Merges a patch into the spec.
    pub fn spec(self, patch: Value) -> Self {
        self.with(json!({"spec": patch}))
    }

    /// Merges a patch into the manifest.
    pub fn with(mut self, patch: Value) -> Self {
        merge(&mut self.manifest, patch);
        self
    }
}

/// An entry for `metrics`.
pub fn cpu_utilization(percent: u32) -> Value {
    json!({"type": "Resource", "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": percent}}})
}
