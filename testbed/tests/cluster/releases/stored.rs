//! Saving a cluster's objects to a file, one to a line, and restoring them in another cluster at a later time.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use kube::api::{Patch, PatchParams};
use regex::{Captures, Regex};
use serde_json::{Value, json};
use testbed::{NodeSpec, Objects, PodState, Scaler, ScalerSpec, TestEnv, Workload, ZONE_LABEL, eventually};

use super::facts::{items, text};
use super::shown::explain;

pub const LEEBOARD: &str = "leeboard.dev/v1alpha1";
/// In the order in which they can be restored. An owner that came first would make objects of its own.
pub const WORKLOADS: [(&str, &str); 3] = [("v1", "Pod"), ("apps/v1", "ReplicaSet"), ("apps/v1", "Deployment")];

/// Files are dated as if saved at this time, and restored as if saved just now.
const SAVED_AT: Timestamp = Timestamp::constant(946_684_800, 0);
const METADATA: [&str; 6] = ["name", "namespace", "uid", "labels", "annotations", "ownerReferences"];
/// What the API server fills in again. The only volume is the service account's.
const FILLED_IN: [&str; 11] = [
    "dnsPolicy",
    "enableServiceLinks",
    "imagePullPolicy",
    "preemptionPolicy",
    "schedulerName",
    "serviceAccount",
    "serviceAccountName",
    "terminationMessagePath",
    "terminationMessagePolicy",
    "volumeMounts",
    "volumes",
];

/// The files of one state, as one environment reads and writes them.
pub struct Stored<'a> {
    folder: &'a Path,
    env: &'a TestEnv,
    /// What differs from run to run: the word that stands for it in a file, and its value now.
    aliases: Vec<(&'static str, String)>,
}

impl<'a> Stored<'a> {
    pub fn new(folder: &'a Path, env: &'a TestEnv) -> Self {
        Self { folder, env, aliases: vec![("$BED", env.namespace.clone())] }
    }

    pub fn alias(mut self, word: &'static str, value: &str) -> Self {
        self.aliases.push((word, value.to_owned()));
        self
    }

    pub fn save(&self, file: &str, objects: &[Value]) -> Result<()> {
        let mut lines: String = objects.iter().map(|object| format!("{object}\n")).collect();
        for (word, value) in &self.aliases {
            lines = lines.replace(value, word);
        }
        Ok(fs::write(self.folder.join(file), shifted(&lines, SAVED_AT.duration_since(Timestamp::now()))?)?)
    }

    pub fn load(&self, file: &str) -> Result<Vec<Value>> {
        // Whole seconds can round a time up, and none may lie in the future.
        let elapsed = Timestamp::now().duration_since(SAVED_AT) - SignedDuration::from_secs(1);
        let mut lines = shifted(&fs::read_to_string(self.folder.join(file))?, elapsed)?;
        for (word, value) in &self.aliases {
            lines = lines.replace(word, value);
        }
        Ok(lines.lines().map(serde_json::from_str).collect::<Result<_, _>>()?)
    }

    /// Creates a file's objects in its order. Each gets a new UID, which those after it then use.
    pub async fn restore(&self, file: &str) -> Result<Restored<'a>> {
        let (objects, mut uids) = (self.load(file)?, Vec::<(String, String)>::new());
        for object in &objects {
            let renamed = uids.iter().fold(object.to_string(), |line, (old, new)| line.replace(old, new));
            let created = self.create(serde_json::from_str(&renamed)?, &uids).await;
            let created = created.with_context(|| format!("cannot restore {}", object["metadata"]))?;
            uids.push((text(&object["metadata"]["uid"]).into(), text(&created["metadata"]["uid"]).into()));
        }
        for object in objects.iter().filter(|object| object["metadata"]["ownerReferences"].is_array()) {
            self.is_adopted(object).await?;
        }
        for scaler in objects.iter().filter(|object| object["apiVersion"] == LEEBOARD) {
            // Unlike its JSON, the text of `explain` needs the stored decision to parse.
            explain(self.env, &format!("{}/{}", text(&scaler["kind"]), name(scaler)), "text").await?;
        }
        Ok(Restored { env: self.env, objects, at: Timestamp::now() })
    }

    fn home_of(&self, object: &Value) -> Result<Objects> {
        self.env.cluster.objects(object["metadata"]["namespace"].as_str().unwrap_or("default"))
    }

    async fn create(&self, mut object: Value, uids: &[(String, String)]) -> Result<Value> {
        let (home, mut status) = (self.home_of(&object)?, object["status"].take());
        object["metadata"]["uid"].take();
        // The garbage collector would delete an object whose owner is yet to come. That owner adopts it instead.
        let owner = &object["metadata"]["ownerReferences"][0]["uid"];
        if !uids.iter().any(|(_, new)| owner == new) {
            object["metadata"]["ownerReferences"].take();
        }
        if object["kind"] == "Job" {
            object["spec"]["manualSelector"] = true.into();
        }
        if object["kind"] == "Node" {
            let (zone, cores) = (text(&object["metadata"]["labels"][ZONE_LABEL]), text(&status["capacity"]["cpu"]));
            self.env.cluster.nodes.add(name(&object), NodeSpec::in_zone(zone).cores(cores.parse()?)).await?;
            home.patch("v1", "Node", name(&object), without_nulls(object.clone())).await?;
            return home.get("v1", "Node", name(&object)).await;
        }

        let created = home.apply(&without_nulls(object)).await?;
        if created["kind"] == "Pod" && created["spec"]["nodeName"].is_string() {
            let state = if status["conditions"][0]["status"] == "True" { PodState::READY } else { PodState::STARTING };
            let (kubelet, namespace) = (&self.env.cluster.kubelet, text(&created["metadata"]["namespace"]));
            eventually("the pod to run", || kubelet.set_pod(namespace, name(&created), state)).await?;
        }
        if created["apiVersion"] == LEEBOARD {
            status["observedGeneration"] = created["metadata"]["generation"].clone();
            let (api, patch) = (home.api(LEEBOARD, text(&created["kind"])).await?, json!({"status": status}));
            api.patch_status(name(&created), &PatchParams::default().validation_strict(), &Patch::Merge(patch)).await?;
        }
        Ok(created)
    }

    async fn is_adopted(&self, object: &Value) -> Result<()> {
        let home = self.home_of(object)?;
        eventually(&format!("{} to be adopted", name(object)), || async {
            let found = home.get(text(&object["apiVersion"]), text(&object["kind"]), name(object)).await?;
            ensure!(found["metadata"]["ownerReferences"].is_array(), "it has no owner");
            Ok(())
        })
        .await
    }
}

/// The objects of a file, which are now in the cluster.
pub struct Restored<'a> {
    env: &'a TestEnv,
    pub objects: Vec<Value>,
    /// A later decision is not the stored one.
    pub at: Timestamp,
}

impl Restored<'_> {
    pub fn object(&self, kind: &str, wanted: &str) -> Result<&Value> {
        let found = self.objects.iter().find(|object| object["kind"] == kind && name(object) == wanted);
        found.with_context(|| format!("no {kind} {wanted} was stored"))
    }

    pub fn scaler(&self, kind: &str, name: &str) -> Result<Scaler> {
        Ok(self.env.scaler(&ScalerSpec { manifest: self.object(kind, name)?.clone() }))
    }

    pub fn deployment(&self, name: &str) -> Workload {
        self.env.workload(&self.env.deployment(name, 0))
    }
}

pub fn name(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

/// The objects of these kinds, without what Kubernetes would work out again. Leeboard's own keep their whole status.
pub async fn capture(objects: &Objects, kinds: &[(&str, &str)]) -> Result<Vec<Value>> {
    let mut captured = Vec::new();
    for &(api_version, kind) in kinds {
        for mut object in objects.list(api_version, kind).await? {
            if object["metadata"]["deletionTimestamp"].is_string() {
                continue;
            }
            (object["apiVersion"], object["kind"]) = (api_version.into(), kind.into());
            object["metadata"] = METADATA.iter().map(|&key| (key, object["metadata"][key].clone())).collect();
            if api_version != LEEBOARD {
                object["status"] = reported_by_the_kubelet(kind, &object["status"]);
                drop_filled_in(&mut object["spec"]);
            }
            captured.push(without_nulls(object));
        }
    }
    Ok(captured)
}

fn reported_by_the_kubelet(kind: &str, status: &Value) -> Value {
    let ready = items(&status["conditions"]).find(|condition| condition["type"] == "Ready");
    match (kind, ready) {
        ("Node", _) => json!({"capacity": {"cpu": status["capacity"]["cpu"]}}),
        ("Pod", Some(ready)) => json!({"conditions": [{"type": "Ready", "status": ready["status"]}]}),
        _ => Value::Null,
    }
}

fn drop_filled_in(spec: &mut Value) {
    match spec {
        Value::Array(list) => list.iter_mut().for_each(drop_filled_in),
        Value::Object(fields) => {
            fields.retain(|key, _| !FILLED_IN.contains(&key.as_str()));
            fields.values_mut().for_each(drop_filled_in);
        }
        _ => {}
    }
}

fn without_nulls(value: Value) -> Value {
    let Value::Object(fields) = value else { return value };
    fields.into_iter().filter(|(_, one)| !one.is_null()).map(|(key, one)| (key, without_nulls(one))).collect()
}

/// Moves every time by whole seconds, so that each keeps its precision.
fn shifted(lines: &str, by: SignedDuration) -> Result<String> {
    let (time, by) = (Regex::new(r"\d{4}-\d\d-\d\dT[\d:.]+Z")?, SignedDuration::from_secs(by.as_secs()));
    let shift = |found: &Captures| found[0].parse().map_or(found[0].into(), |time: Timestamp| (time + by).to_string());
    Ok(time.replace_all(lines, shift).into_owned())
}
