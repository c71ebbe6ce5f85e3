//! Draws objects that are odd, and that the API server may well accept.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};
use testbed::{UNTENDED, ZONE_LABEL};

/// On every odd node, as a label and a taint.
pub const ODD: &str = "example.com/odd";
pub const LAST_MOMENT: &str = "9999-12-31T23:59:59Z";

/// A vast exponent that does not wrap is left out: it makes the API server itself compute for minutes.
const QUANTITIES: &[&str] = &[
    "1e4294967299",
    "1e-4294967293",
    "5E8589934592",
    "9223372036854775807",
    "8Ei",
    "1e30",
    "0",
    "1n",
    "+1",
    "1.e3",
    ".5",
];
const TIMES: &[&str] = &[LAST_MOMENT, "9999-12-30T21:59:59Z", "0000-01-01T00:00:00Z", "1969-12-31T23:59:59Z"];
const TEXTS: &[&str] =
    &["", "/", "a/-1", "zone-a/18446744073709551616", "-2147483649", "\u{0}\n\u{202e}", ":,:", "true"];
const UIDS: &[&str] = &["x", "0", "ffffffff-ffff-ffff-ffff-ffffffffffff", "00000000-0000-0000-0000-000000000000"];

pub struct Draw(StdRng);

impl Draw {
    pub fn new(seed: u64) -> Self {
        Self(StdRng::seed_from_u64(seed))
    }

    fn one(&mut self, of: &[&'static str]) -> &'static str {
        of.choose(&mut self.0).unwrap()
    }

    /// The value or, half of the time, null.
    fn maybe(&mut self, value: Value) -> Value {
        if self.0.random() { value } else { Value::Null }
    }

    fn amounts(&mut self) -> Value {
        json!({"cpu": self.one(QUANTITIES), "memory": self.one(QUANTITIES)})
    }

    fn metadata(&mut self, name: &str) -> Value {
        let marks = ["leeboard.dev/pin", "leeboard.dev/cost", "leeboard.dev/replaced-cost", "leeboard.dev/marks"];
        let annotations: Value = marks.into_iter().map(|mark| (mark, self.one(TEXTS))).collect();
        json!({"name": name, "annotations": annotations, "labels": {UNTENDED: "", ODD: ""}})
    }

    /// An owner of a kind that does not exist, so that the garbage collector leaves its object alone.
    fn owners(&mut self) -> Value {
        let owner = json!({"apiVersion": "odd.example.com/v1", "kind": self.one(&["ReplicaSet", "DaemonSet"]), "name": "-", "uid": self.one(UIDS), "controller": true});
        self.maybe(json!([owner]))
    }

    fn conditions(&mut self, kinds: &[&str]) -> Value {
        let condition = |kind: &&str| {
            let (status, at) = (self.one(&["True", "False", "Unknown", "Perhaps"]), json!(self.one(TIMES)));
            json!({"type": kind, "status": status, "reason": self.one(&["Unschedulable", ""]), "lastTransitionTime": self.maybe(at)})
        };
        kinds.iter().map(condition).collect()
    }

    /// No server that Leeboard could buy matches its selector.
    pub fn pod_spec(&mut self) -> Value {
        let mut container =
            |name: &str| json!({"name": name, "image": "odd.invalid/odd", "resources": {"requests": self.amounts()}});
        let (app, mut sidecar) = (container("app"), container("sidecar"));
        sidecar["restartPolicy"] = self.maybe(json!("Always"));
        let far = json!({"key": "rank", "operator": "Gt", "values": ["9223372036854775807"]});
        let terms =
            json!([{}, {"matchExpressions": [far]}, {"matchExpressions": [{"key": ODD, "operator": "Exists"}]}]);
        let spread = json!({"maxSkew": i32::MAX, "minDomains": self.maybe(json!(i32::MAX)), "topologyKey": ZONE_LABEL, "whenUnsatisfiable": "DoNotSchedule"});
        let claim = json!({"name": "data", "persistentVolumeClaim": {"claimName": self.one(&["../../secrets/x", "a b?c", "data"])}});
        json!({
            "containers": [app],
            "initContainers": self.maybe(json!([sidecar])),
            "nodeSelector": {ODD: ""},
            "tolerations": [{"operator": "Exists"}],
            "affinity": self.maybe(json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}})),
            "topologySpreadConstraints": self.maybe(json!([spread])),
            "volumes": self.maybe(json!([claim])),
            "terminationGracePeriodSeconds": self.maybe(json!(i64::MAX)),
        })
    }

    pub fn pod(&mut self, name: &str) -> Value {
        let (mut metadata, mut spec) = (self.metadata(name), self.pod_spec());
        metadata["ownerReferences"] = self.owners();
        spec["nodeName"] = self.maybe(json!("odd-0"));
        json!({"metadata": metadata, "spec": spec})
    }

    pub fn pod_status(&mut self) -> Value {
        json!({
            "phase": self.one(&["Running", "Running", "Running", "Pending", "Unknown", "Failed", "Sleeping"]),
            "startTime": self.one(TIMES),
            "conditions": self.conditions(&["Ready", "PodScheduled"]),
        })
    }

    pub fn node(&mut self, name: &str) -> Value {
        let mut metadata = self.metadata(name);
        metadata["labels"][ZONE_LABEL] = self.one(&["", "odd-a", "odd-b", "0"]).into();
        let taint = json!({"key": ODD, "effect": "NoSchedule", "timeAdded": self.one(TIMES)});
        let provider_id = self.one(&["hcloud://", "hcloud://18446744073709551616", "hcloud://-1", "\u{0}"]);
        let status = json!({"allocatable": self.amounts(), "conditions": self.conditions(&["Ready"])});
        json!({"metadata": metadata, "spec": {"taints": [taint], "providerID": provider_id}, "status": status})
    }

    pub fn workload(&mut self, kind: &str, name: &str) -> Value {
        let mut template = json!({"metadata": self.metadata(""), "spec": self.pod_spec()});
        template["metadata"]["labels"]["app"] = name.into();
        let mut spec = json!({"replicas": 2, "selector": {"matchLabels": {"app": name}}, "template": template});
        match kind {
            "StatefulSet" => spec["ordinals"] = json!({"start": i32::MAX - 3}),
            // A paused Deployment makes no ReplicaSet, so any count is harmless.
            "Deployment" if self.0.random() => (spec["paused"], spec["replicas"]) = (true.into(), i32::MAX.into()),
            _ => {}
        }
        json!({"metadata": {"name": name}, "spec": spec})
    }

    pub fn hpa(&mut self, name: &str) -> Value {
        let target = json!({"type": "AverageValue", "averageValue": self.one(&QUANTITIES[..6])});
        let spec = json!({
            "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": name},
            "minReplicas": i32::MAX,
            "maxReplicas": i32::MAX,
            "metrics": [{"type": "External", "external": {"metric": {"name": "odd"}, "target": target}}],
        });
        json!({"metadata": self.metadata(name), "spec": spec})
    }

    pub fn volume(&mut self, name: &str) -> Value {
        let spec = json!({
            "capacity": {"storage": self.one(&QUANTITIES[..6])},
            "accessModes": ["ReadWriteMany"],
            "csi": {"driver": "odd.example.com", "volumeHandle": name},
            "claimRef": self.maybe(json!({})),
        });
        json!({"metadata": self.metadata(name), "spec": spec})
    }

    pub fn budget(&mut self, name: &str) -> Value {
        json!({"metadata": self.metadata(name), "spec": {"minAvailable": i32::MAX, "selector": self.maybe(json!({}))}})
    }
}
