//! Tells a NodeScaler's own marks on a node from the same marks made by someone else.

use super::{ClusterNode, NodeMarks, STATUS_TAINT};

impl NodeMarks {
    /// Those of these recorded marks that nobody has taken off the node.
    pub fn still_on(self, cluster_node: &ClusterNode) -> Self {
        let is_tainted = cluster_node.node.taints.iter().any(|taint| taint.key == STATUS_TAINT);
        Self {
            cordon: self.cordon && cluster_node.node.cordoned,
            taint: self.taint && is_tainted,
            protect: self.protect && cluster_node.protected,
        }
    }

    /// Those of these wanted marks that may be recorded as our own, and so be lifted later.
    /// A cordon or a protection that the node already has without a record is someone else's.
    pub fn claimable(self, recorded: Self, is_cordoned: bool, is_protected: bool) -> Self {
        Self {
            cordon: self.cordon && (recorded.cordon || !is_cordoned),
            taint: self.taint,
            protect: self.protect && (recorded.protect || !is_protected),
        }
    }
}
