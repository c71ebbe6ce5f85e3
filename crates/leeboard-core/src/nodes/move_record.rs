//! The record of the move under way. It is stored in status, where the move resumes from, so fields are only added.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::replicas::{SurgeRequest, SurgeStep};

/// The emptying of one node.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeMove {
    pub node: String,
    /// The pools that its pods may go to.
    pub to: Vec<String>,
    /// It is a scale-in, for which no node is bought.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub shrinking: bool,
    /// It replaces the node with a cheaper one.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub consolidating: bool,
    pub started: Timestamp,
    pub deadline: Timestamp,
    /// Every placeholder has run, so the node is cordoned and its pods are evicted.
    pub draining: bool,
    #[serde(rename = "passengers")]
    pub pods_to_move: Vec<PodToMove>,
    /// The last eviction, until its replacement is ready.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub awaited: Option<AwaitedReplacement>,
    /// The pod whose replacement is added first, until that pod shuts down.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub surge: Option<Surge>,
}

impl NodeMove {
    /// What its surge asks of the pod's PodScaler at this step, if anything.
    pub fn surge_request(&self, step: SurgeStep) -> Option<SurgeRequest> {
        let Surge { namespace, pod, replicas, .. } = self.surge.clone().filter(|surge| !surge.withdrawn)?;
        Some(SurgeRequest { namespace, pod, node: self.node.clone(), replicas, step, until: self.deadline })
    }
}

/// The replacement of one pod by an extra one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Surge {
    pub namespace: String,
    pub pod: String,
    pub uid: String,
    /// The workload's count without the extra pod.
    pub replicas: u32,
    /// The node on which the pod's placeholder ran.
    pub landing: String,
    /// Since when the count has been raised with no pod to show for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing_since: Option<Timestamp>,
    /// No extra pod will come, so the pod is evicted after all.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub withdrawn: bool,
}

/// A pod that has yet to leave.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PodToMove {
    /// Namespace and name.
    pub pod: String,
    pub uid: String,
    pub placeholder: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AwaitedReplacement {
    pub pod: String,
    pub uid: String,
    /// The UID of its controller, and how many ready pods that had before.
    pub owner: String,
    pub ready: u32,
    pub since: Timestamp,
}
