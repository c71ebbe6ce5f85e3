//! What consolidation keeps in status. A move resumes from it, so fields are only added.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::nodes::KeptNode;
use crate::{Quantity, some_of, stored};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ConsolidationRecord {
    /// A saving that was found, and has yet to last for `consolidation.after`.
    #[serde(deserialize_with = "stored::record", skip_serializing_if = "Option::is_none")]
    pub proposal: Option<ConsolidationProposal>,
    /// What the move under way has left to do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<ConsolidationSteps>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_try: Option<Timestamp>,
    /// How many were given up in a row, other than for a stock-out.
    pub failures: u32,
    /// Where one failed. These are left out until a search finds nothing else, so that they hold up no other saving.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed_nodes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed_pools: Vec<String>,
    /// The first few of the nodes that the last search had to leave alone.
    #[serde(deserialize_with = "stored::record", skip_serializing_if = "Vec::is_empty")]
    pub kept: Vec<KeptNode>,
}

impl ConsolidationRecord {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ConsolidationProposal {
    /// The nodes to remove.
    pub nodes: Vec<String>,
    /// The pool of each server to buy.
    pub new_servers: Vec<String>,
    pub monthly_saving: Quantity,
    pub since: Timestamp,
    /// The most that the cluster's pods have requested since then. The saving is checked again at each new peak.
    pub peak_cpu: Quantity,
    pub peak_memory: Quantity,
}

impl ConsolidationProposal {
    /// Such as `replacing a, b with a new server in pool large, which saves 12.5 a month`.
    pub fn describe(&self) -> String {
        let pools = some_of(&self.new_servers);
        let replacement = match self.new_servers.len() {
            0 => "room on the other nodes".to_owned(),
            1 => format!("a new server in pool {pools}"),
            _ => format!("new servers in the pools {pools}"),
        };
        format!("replacing {} with {replacement}, which saves {:.2} a month", some_of(&self.nodes), self.monthly_saving)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ConsolidationSteps {
    /// The nodes to empty after the move's own, in this order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub later_nodes: Vec<String>,
    /// For each pod that has room on an existing node, by UID, that node.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub to_nodes: BTreeMap<String, String>,
    /// They are bought one at a time, so that the scheduler cannot spread one's placeholders over two.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub new_servers: Vec<ReplacementServer>,
    /// How many of them have had placeholders.
    pub servers_begun: usize,
    /// While the latest of those has yet to be ordered, the size of its pool without it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size_before_order: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ReplacementServer {
    pub pool: String,
    /// The UIDs of the pods that it is bought for.
    pub pods: Vec<String>,
}
