//! What a pod template asks of its nodes, and whether a zone pin would fight that.

use crate::placement::NodeConstraints;
use crate::{Note, Reason};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PodScheduling {
    pub constraints: NodeConstraints,
    pub names_node: bool,
    /// The PersistentVolumeClaims that all its pods mount. [`super::ClaimedVolume`] says whether they allow a pin.
    pub shared_claims: Vec<String>,
    /// Those with `whenUnsatisfiable: DoNotSchedule`.
    pub hard_spreads: Vec<TopologySpread>,
    /// The topology keys of its required pod affinity and anti-affinity.
    pub affinity_keys: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct TopologySpread {
    pub key: String,
    pub min_domains: u32,
    pub ignores_node_affinity: bool,
}

impl PodScheduling {
    /// Why a pod pinned by `key` might never be scheduled, if there is a cause.
    ///
    /// A plain spread is none: the scheduler counts only the domains that a pod's affinity admits, here its one zone.
    pub fn obstacle(&self, key: &str) -> Option<Note> {
        let spread = |fights: &dyn Fn(&TopologySpread) -> bool| self.hard_spreads.iter().find(|spread| fights(spread));
        let why = if self.names_node {
            "the pod template sets nodeName; remove it".into()
        } else if self.constraints.are_too_large() {
            let (parts, values) = (NodeConstraints::MAX_PARTS, NodeConstraints::MAX_VALUES);
            format!(
                "the pod template's nodeSelector, node affinity and tolerations have over {parts} entries or \
                 {values} values; give the nodes one label, and select that"
            )
        } else if let Some(TopologySpread { key, .. }) = spread(&|spread| spread.ignores_node_affinity) {
            format!("the spread over {key} has nodeAffinityPolicy: Ignore; remove that, or use ScheduleAnyway")
        } else if spread(&|spread| spread.key == key && spread.min_domains > 1).is_some() {
            format!("the spread over {key} has minDomains; remove that, or use ScheduleAnyway")
        } else if self.affinity_keys.iter().any(|own| own == key) {
            format!("a required pod affinity or anti-affinity already chooses among {key}; make it preferred")
        } else {
            return None;
        };
        Some(Reason::CannotPin.note(why))
    }
}
