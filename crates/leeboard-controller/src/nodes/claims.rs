//! Reads what a pod's volume claims mean for its node: where it can run, and what counts against a node's limit.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use kube::core::params::ListParams;
use leeboard_core::labels::{SelectorOperator, SelectorRequirement};
use leeboard_core::nodes::{CsiDriver, NodePod, VolumeAttachment};
use leeboard_core::placement::NodeSelectorTerm;
use serde::Deserialize;
use serde_json::Value;

use super::node_pod::{items, text};
use crate::kube_api::{CallError, IgnoredField, Kind, LeaderClient, PartialObject};
use crate::volume::PersistentVolume;

/// The provisioner of a class whose volumes are made by hand.
const NO_PROVISIONER: &str = "kubernetes.io/no-provisioner";
/// It overrides `storageClassName`.
const BETA_CLASS: &str = "volume.beta.kubernetes.io/storage-class";
/// The scheduler sets this on a claim once it has chosen the node to make the volume for.
const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";

/// The names of a pod's claims, with those of its generic ephemeral volumes.
pub(super) fn names(pod_name: &str, spec: &Value) -> Vec<String> {
    let name = |volume: &Value| match volume["persistentVolumeClaim"]["claimName"].as_str() {
        Some(claim) => Some(claim.to_owned()),
        None => volume["ephemeral"].is_object().then(|| format!("{pod_name}-{}", text(&volume["name"]))),
    };
    items(&spec["volumes"]).filter_map(name).collect()
}

struct Claim {
    class: String,
    /// Its volume, once it is bound.
    volume: Option<String>,
    selected_node: Option<String>,
    /// `ReadWriteOncePod`.
    is_for_one_pod: bool,
    is_deleted: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StorageClass {
    metadata: Value,
    provisioner: String,
    volume_binding_mode: String,
    allowed_topologies: Value,
}

/// The cluster's claims, volumes, storage classes and volume limits.
#[derive(Default)]
pub(super) struct Storage {
    claims: HashMap<(String, String), Claim>,
    volumes: HashMap<String, PersistentVolume>,
    classes: HashMap<String, StorageClass>,
    /// Only those that limit the volumes on some node.
    drivers: HashMap<String, Arc<CsiDriver>>,
}

impl Storage {
    pub async fn read(api: &LeaderClient) -> Result<Self, CallError> {
        let mut storage = Self::default();
        let add = |claim: PartialObject<Value, Value>| {
            storage.claims.insert((claim.namespace().to_owned(), claim.name().to_owned()), Claim::of(&claim));
        };
        api.list(&Kind::PERSISTENT_VOLUME_CLAIM.all(), ListParams::default(), add).await?;

        let add = |volume: PersistentVolume| drop(storage.volumes.insert(volume.name().to_owned(), volume));
        api.list(&Kind::PERSISTENT_VOLUME.all(), ListParams::default(), add).await?;

        let add = |class: StorageClass| drop(storage.classes.insert(text(&class.metadata["name"]), class));
        api.list(&Kind::STORAGE_CLASS.all(), ListParams::default(), add).await?;

        let mut limits: HashMap<String, BTreeMap<String, u32>> = HashMap::new();
        let add = |node: PartialObject<Value, IgnoredField>| {
            for driver in node.spec.iter().flat_map(|spec| items(&spec["drivers"])) {
                if let Ok(limit) = u32::deserialize(&driver["allocatable"]["count"]) {
                    limits.entry(text(&driver["name"])).or_default().insert(node.name().to_owned(), limit);
                }
            }
        };
        api.list(&Kind::CSI_NODE.all(), ListParams::default(), add).await?;
        storage.drivers =
            limits.into_iter().map(|(name, by_node)| (name.clone(), CsiDriver::new(name, by_node).into())).collect();
        Ok(storage)
    }

    /// `claims` has the index of a pod, and the name of one of its claims.
    pub fn apply(&self, node_pods: &mut [NodePod], claims: Vec<(usize, String)>) {
        let key = |index: usize, name: &str| (node_pods[index].namespace.clone(), name.to_owned());
        let running = claims.iter().filter(|(index, _)| node_pods[*index].node.is_some());
        let mut in_use: HashSet<(String, String)> = running.map(|(index, name)| key(*index, name)).collect();

        for (index, name) in claims {
            let node_pod = &mut node_pods[index];
            let key = (node_pod.namespace.clone(), name.clone());
            // Of the pods that wait for an unused claim, the first is taken to get it.
            let is_taken = node_pod.node.is_none() && !in_use.insert(key.clone());
            let outcome = match self.claims.get(&key) {
                None => Err("does not exist"),
                Some(claim) if claim.is_for_one_pod && is_taken => Err("is ReadWriteOncePod, and another pod uses it"),
                Some(claim) => self.tie_to_claim(node_pod, &name, claim),
            };
            if let Err(problem) = outcome {
                node_pod.claim_problem = Some(format!("its volume claim {name} {problem}"));
            }
        }
    }

    /// The error is why the claim keeps a new pod off every node.
    fn tie_to_claim(&self, node_pod: &mut NodePod, name: &str, claim: &Claim) -> Result<(), &'static str> {
        let (volume_name, terms, attachment) = match &claim.volume {
            Some(volume_name) => {
                let volume = self.volumes.get(volume_name).ok_or("has lost its volume")?;
                (
                    volume_name.as_str(),
                    volume.node_affinity().ok_or("has a volume that cannot be read")?,
                    volume.csi_handle(),
                )
            }
            None => {
                node_pod.has_unbound_claim = true;
                let class =
                    self.classes.get(&claim.class).filter(|class| class.volume_binding_mode == "WaitForFirstConsumer");
                let class = class.ok_or("is not bound, and no node would change that")?;
                if class.provisioner == NO_PROVISIONER {
                    node_pod.unmodelled = Some("a claim that must find a free volume of its size".into());
                }
                let future_volume = format!("{}/{name}", node_pod.namespace);
                (name, self.nodes_for_new_volume(claim, class)?, Some((class.provisioner.as_str(), future_volume)))
            }
        };

        if !terms.is_empty() {
            node_pod.volumes.push((volume_name.to_owned(), terms));
        }
        if let Some((driver, volume)) = attachment
            && let Some(driver) = self.drivers.get(driver)
        {
            node_pod.attachments.push(VolumeAttachment { driver: driver.clone(), volume });
        }
        if claim.is_deleted { Err("is being deleted") } else { Ok(()) }
    }

    /// A node must match one of the terms, if there are any.
    fn nodes_for_new_volume(&self, claim: &Claim, class: &StorageClass) -> Result<Vec<NodeSelectorTerm>, &'static str> {
        if let Some(node) = &claim.selected_node {
            let match_fields = vec![SelectorRequirement::equal("metadata.name", node)];
            return Ok(vec![NodeSelectorTerm { match_fields, ..NodeSelectorTerm::default() }]);
        }
        if class.provisioner != NO_PROVISIONER {
            return Ok(items(&class.allowed_topologies).map(topology_term).collect());
        }

        let free = self.volumes.values().filter(|volume| volume.is_free_in_class(&claim.class));
        let affinities: Vec<Vec<NodeSelectorTerm>> = free.filter_map(PersistentVolume::node_affinity).collect();
        if affinities.is_empty() {
            return Err("has no free volume, and its class makes none");
        }
        Ok(if affinities.iter().any(Vec::is_empty) { Vec::new() } else { affinities.concat() })
    }
}

impl Claim {
    fn of(claim: &PartialObject<Value, Value>) -> Self {
        let spec = claim.spec.as_ref().unwrap_or(&Value::Null);
        let class = claim.annotation(BETA_CLASS).or(spec["storageClassName"].as_str());
        let is_pending = claim.status.as_ref().is_none_or(|status| status["phase"] == "Pending");
        let names_volume = spec["volumeName"].as_str().is_some_and(|volume| !volume.is_empty());
        Self {
            // A claim that names its volume does not wait for a pod, whatever its class.
            class: if names_volume { String::new() } else { class.unwrap_or_default().to_owned() },
            volume: (names_volume && !is_pending).then(|| text(&spec["volumeName"])),
            selected_node: claim.annotation(SELECTED_NODE).map(str::to_owned),
            is_for_one_pod: items(&spec["accessModes"]).any(|mode| mode == "ReadWriteOncePod"),
            is_deleted: claim.metadata.deletion_timestamp.is_some(),
        }
    }
}

/// One of a class's `allowedTopologies`.
fn topology_term(term: &Value) -> NodeSelectorTerm {
    let requirement = |expression: &Value| SelectorRequirement {
        key: text(&expression["key"]),
        operator: SelectorOperator::In,
        values: items(&expression["values"]).map(text).collect(),
    };
    let match_expressions = items(&term["matchLabelExpressions"]).map(requirement).collect();
    NodeSelectorTerm { match_expressions, ..NodeSelectorTerm::default() }
}
