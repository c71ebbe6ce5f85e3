//! The part of a pod's spec that says where it may run.

use std::collections::BTreeMap;

use leeboard_core::labels::{Selector, SelectorRequirement};
use leeboard_core::placement::{NodeConstraints, NodeSelectorTerm, Toleration};
use leeboard_core::zones::{PodScheduling, TopologySpread};
use serde::Deserialize;

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodPlacementSpec {
    node_name: String,
    node_selector: BTreeMap<String, String>,
    affinity: Affinity,
    tolerations: Vec<Toleration>,
    topology_spread_constraints: Vec<SpreadConstraint>,
    volumes: Vec<PodVolume>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Affinity {
    node_affinity: RequiredAffinity<NodeSelector>,
    pod_affinity: RequiredAffinity<Vec<PodAffinityTerm>>,
    pod_anti_affinity: RequiredAffinity<Vec<PodAffinityTerm>>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct RequiredAffinity<T: Default> {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    required: T,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct NodeSelector {
    node_selector_terms: Option<Vec<NodeSelectorTerm>>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodAffinityTerm {
    topology_key: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SpreadConstraint {
    topology_key: String,
    when_unsatisfiable: String,
    min_domains: u32,
    node_affinity_policy: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodVolume {
    persistent_volume_claim: Option<ClaimVolumeSource>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClaimVolumeSource {
    claim_name: String,
}

impl From<PodPlacementSpec> for PodScheduling {
    fn from(spec: PodPlacementSpec) -> Self {
        let Affinity { node_affinity, pod_affinity, pod_anti_affinity } = spec.affinity;
        let hard = spec.topology_spread_constraints.into_iter().filter(|one| one.when_unsatisfiable == "DoNotSchedule");
        let spread = |one: SpreadConstraint| TopologySpread {
            key: one.topology_key,
            min_domains: one.min_domains,
            ignores_node_affinity: one.node_affinity_policy == "Ignore",
        };
        let claims = spec.volumes.into_iter().filter_map(|volume| volume.persistent_volume_claim);
        let pod_terms = pod_affinity.required.into_iter().chain(pod_anti_affinity.required);
        Self {
            constraints: NodeConstraints {
                node_selector: Selector(
                    spec.node_selector.into_iter().map(|(k, v)| SelectorRequirement::equal(k, v)).collect(),
                ),
                terms: node_affinity.required.node_selector_terms.unwrap_or_default(),
                tolerations: spec.tolerations,
            },
            names_node: !spec.node_name.is_empty(),
            shared_claims: claims.map(|claim| claim.claim_name).collect(),
            hard_spreads: hard.map(spread).collect(),
            affinity_keys: pod_terms.map(|term| term.topology_key).collect(),
        }
    }
}
