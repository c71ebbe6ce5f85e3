//! Sets a case up on the real control plane, and asks the real scheduler where its pods go.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use kube::api::{DeleteParams, ListParams, PostParams};
use serde_json::{Value, json};
use testbed::{Cluster, Objects, eventually, merge};

use super::draw::{Case, DRIVER, Machine, TAINT, VOLUME_LIMIT};

pub struct LiveCase<'a> {
    case: &'a Case,
    cluster: &'a Cluster,
    objects: Objects,
    /// By name.
    pub nodes: BTreeMap<String, Machine>,
    /// The pod of each replica that the scheduler has no node for.
    waiting: BTreeMap<usize, String>,
    /// Every object gets a name of its own, so that no cache shows an earlier one.
    names_used: usize,
}

impl<'a> LiveCase<'a> {
    /// Everything but the pods of `web` is in place when this returns.
    pub async fn start(cluster: &'a Cluster, case: &'a Case) -> Result<Self> {
        let objects = cluster.create_namespace(&case.name).await?;
        let waiting = (0..case.replicas).map(|replica| (replica, String::new())).collect();
        let mut live = Self { case, cluster, objects, nodes: BTreeMap::new(), waiting, names_used: 0 };

        if !case.lacks_claims {
            live.create_volumes().await?;
        }
        for (index, spec) in case.daemons.iter().enumerate() {
            let (name, labels) = (format!("daemon-{index}"), json!({"daemon": index.to_string()}));
            let spec = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": spec}});
            live.create("apps/v1", "DaemonSet", &name, json!({"spec": spec})).await?;
        }
        for (machine, pod) in &case.nodes {
            let (node, mut pod) = (live.add_node(machine).await?, pod.clone());
            pod["spec"]["nodeName"] = node.clone().into();
            live.create("v1", "Pod", &format!("on-{node}"), pod).await?;
        }
        Ok(live)
    }

    async fn create(&self, api_version: &str, kind: &str, name: &str, mut object: Value) -> Result<()> {
        let metadata = json!({"name": name, "labels": {"case": self.case.name}});
        merge(&mut object, json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}));
        // An apply would drop a Node's status.
        let api = self.objects.api(api_version, kind).await?;
        api.create(&PostParams::default(), &serde_json::from_value(object)?).await?;
        Ok(())
    }

    fn new_name(&mut self, prefix: &str) -> String {
        self.names_used += 1;
        format!("{prefix}-{}", self.names_used)
    }

    fn claims_of(&self, replica: usize) -> Vec<String> {
        (0..self.case.volumes_each).map(|index| format!("{}-{replica}-{index}", self.case.name)).collect()
    }

    async fn create_volumes(&self) -> Result<()> {
        let (modes, size) = (json!(["ReadWriteOnce"]), json!({"storage": "1Gi"}));
        let names: Vec<String> = (0..self.case.replicas).flat_map(|replica| self.claims_of(replica)).collect();
        for name in &names {
            let csi = json!({"driver": DRIVER, "volumeHandle": name});
            let claim_ref = json!({"namespace": self.case.name, "name": name});
            let mut volume = json!({"accessModes": modes, "capacity": size, "csi": csi, "claimRef": claim_ref});
            merge(&mut volume, json!({"nodeAffinity": self.case.volume_affinity}));
            self.create("v1", "PersistentVolume", name, json!({"spec": volume})).await?;

            let claim = json!({"accessModes": modes, "resources": {"requests": size}, "volumeName": name});
            self.create("v1", "PersistentVolumeClaim", name, json!({"spec": claim})).await?;
        }
        eventually("the claims to be bound", || async {
            let claims = self.objects.list("v1", "PersistentVolumeClaim").await?;
            ensure!(claims.iter().all(|claim| claim["status"]["phase"] == "Bound"), "they are {claims:?}");
            Ok(())
        })
        .await
    }

    /// Returns the node's name once its DaemonSets' pods are on it, which also shows that the scheduler knows it.
    pub async fn add_node(&mut self, machine: &Machine) -> Result<String> {
        let name = self.new_name(&self.case.name);
        let driver = json!({"name": DRIVER, "nodeID": name, "allocatable": {"count": VOLUME_LIMIT}});
        self.create("storage.k8s.io/v1", "CSINode", &name, json!({"spec": {"drivers": [driver]}})).await?;

        let mut labels = machine.labels.clone();
        labels.insert("kubernetes.io/hostname".into(), name.clone());
        let taints: Vec<Value> =
            machine.is_tainted.then(|| json!({"key": TAINT, "effect": "NoSchedule"})).into_iter().collect();
        let room = json!({"cpu": machine.cores.to_string(), "pods": "110"});
        let status =
            json!({"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]});
        let node = json!({"metadata": {"labels": labels}, "spec": {"taints": taints}, "status": status});
        self.create("v1", "Node", &name, node).await?;

        let is_second_pool = labels.get("pool").is_some_and(|pool| pool == "1");
        let daemons = if is_second_pool { self.case.daemons.len() } else { 1 };
        eventually("a new node's daemons", || async {
            let pods = self.cluster.pods.list(Some(&self.case.name));
            let bound =
                pods.iter().filter(|pod| pod.spec.as_ref().is_some_and(|spec| spec.node_name.as_ref() == Some(&name)));
            ensure!(bound.count() == daemons, "{name} lacks some");
            Ok(())
        })
        .await?;
        self.nodes.insert(name.clone(), machine.clone());
        Ok(name)
    }

    pub async fn remove_node(&mut self, name: &str) -> Result<()> {
        self.nodes.remove(name);
        self.objects.delete("v1", "Node", name).await
    }

    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    /// Deletes the pods that wait, so that the scheduler places none before it is asked.
    pub async fn withdraw(&mut self) -> Result<()> {
        for pod in self.waiting.values_mut().filter(|pod| !pod.is_empty()) {
            self.objects.delete("v1", "Pod", &std::mem::take(pod)).await?;
        }
        Ok(())
    }

    /// Makes a new pod for each replica that has no node, one at a time. Returns the nodes that they got.
    pub async fn submit(&mut self) -> Result<Vec<String>> {
        self.withdraw().await?;
        let mut nodes = Vec::new();
        for replica in std::mem::take(&mut self.waiting).into_keys() {
            let (name, mut spec) = (self.new_name("web"), self.case.web.clone());
            let volume = |claim: String| json!({"name": claim, "persistentVolumeClaim": {"claimName": claim}});
            spec["volumes"] = self.claims_of(replica).into_iter().map(volume).collect();
            self.create("v1", "Pod", &name, json!({"metadata": {"labels": {"app": "web"}}, "spec": spec})).await?;

            match self.verdict(&name).await? {
                Some(node) => nodes.push(node),
                None => drop(self.waiting.insert(replica, name)),
            }
        }
        Ok(nodes)
    }

    /// The pod's node, after any preemption, or `None` once the scheduler has found it none.
    async fn verdict(&self, name: &str) -> Result<Option<String>> {
        eventually("the scheduler's verdict", || async {
            let pod = json!(*self.cluster.pods.get(&self.case.name, name).context("the pod is not seen")?);
            let is_refused = pod["status"]["conditions"][0]["reason"] == "Unschedulable";
            match pod["spec"]["nodeName"].as_str() {
                Some(node) => Ok(Some(node.to_owned())),
                None if is_refused && pod["status"]["nominatedNodeName"].is_null() => Ok(None),
                None => bail!("{name} has {}", pod["status"]),
            }
        })
        .await
    }

    /// Keeps the cluster small for the cases that follow.
    pub async fn clear(self) -> Result<()> {
        let own = ListParams::default().labels(&format!("case={}", self.case.name));
        let at_once = DeleteParams::background().grace_period(0);
        for (api_version, kind, selection) in [
            ("apps/v1", "DaemonSet", &own),
            ("v1", "Pod", &ListParams::default()),
            ("v1", "Node", &own),
            ("storage.k8s.io/v1", "CSINode", &own),
            ("v1", "PersistentVolumeClaim", &own),
            ("v1", "PersistentVolume", &own),
        ] {
            self.objects.api(api_version, kind).await?.delete_collection(&at_once, selection).await?;
        }
        Ok(())
    }
}
