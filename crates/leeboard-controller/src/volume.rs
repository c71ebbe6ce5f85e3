//! Reads which nodes can mount a PersistentVolume.

use leeboard_core::labels::{SelectorOperator, SelectorRequirement};
use leeboard_core::placement::NodeSelectorTerm;
use serde::Deserialize;

use crate::kube_api::{IgnoredField, PartialObject};

/// Volumes from before CSI say where they are with these labels, and not with a node affinity.
const TOPOLOGY_LABELS: [&str; 2] = ["topology.kubernetes.io/", "failure-domain.beta.kubernetes.io/"];

pub type PersistentVolume = PartialObject<PersistentVolumeSpec, IgnoredField>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PersistentVolumeSpec {
    claim_ref: Option<IgnoredField>,
    storage_class_name: String,
    csi: Option<CsiSource>,
    node_affinity: VolumeNodeAffinity,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CsiSource {
    driver: String,
    volume_handle: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct VolumeNodeAffinity {
    required: VolumeNodeSelector,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct VolumeNodeSelector {
    node_selector_terms: Vec<NodeSelectorTerm>,
}

impl PersistentVolume {
    /// Whether a claim of this class could still bind it.
    pub fn is_free_in_class(&self, class: &str) -> bool {
        self.spec.as_ref().is_some_and(|spec| spec.claim_ref.is_none() && spec.storage_class_name == class)
    }

    /// Its CSI driver, and that driver's name for it.
    pub fn csi_handle(&self) -> Option<(&str, String)> {
        let csi = self.spec.as_ref()?.csi.as_ref()?;
        Some((&csi.driver, csi.volume_handle.clone()))
    }

    /// A node must match one of these, if there are any. `None` if the volume cannot be read.
    pub fn node_affinity(&self) -> Option<Vec<NodeSelectorTerm>> {
        let terms = &self.spec.as_ref()?.node_affinity.required.node_selector_terms;
        let by_label = |(key, value): (&String, &String)| {
            let name = TOPOLOGY_LABELS.iter().find_map(|prefix| key.strip_prefix(prefix))?;
            // A regional disk lists its zones with two underscores between them.
            let values = value.split("__").map(str::to_owned).collect();
            Some(SelectorRequirement {
                key: format!("{}{name}", TOPOLOGY_LABELS[0]),
                operator: SelectorOperator::In,
                values,
            })
        };
        let match_expressions: Vec<_> = self.metadata.labels.iter().flatten().filter_map(by_label).collect();
        if !terms.is_empty() || match_expressions.is_empty() {
            return Some(terms.clone());
        }
        Some(vec![NodeSelectorTerm { match_expressions, ..NodeSelectorTerm::default() }])
    }
}
