//! One version of a NodeScaler's spec and annotations.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use jiff::Timestamp;
use leeboard_api::Invalid;
use leeboard_api::node_scaler::NodeScalerConfig;
use leeboard_core::Mode;
use serde_json::value::RawValue;

use crate::handle::ObjectHandle;
use crate::kube_api::Uid;

pub(super) struct NodeScalerVersion {
    pub uid: Uid,
    pub handle: Arc<ObjectHandle>,
    pub created: Timestamp,
    pub generation: Option<i64>,
    pub annotations: BTreeMap<String, String>,
    pub pools: Result<NodeScalerConfig, Invalid>,
    /// As it was found, for a move to resume from.
    pub status: Option<Box<RawValue>>,
    pub is_superseded: AtomicBool,
}

impl NodeScalerVersion {
    pub fn observes(&self) -> bool {
        self.pools.as_ref().is_ok_and(|pools| pools.policy.mode == Mode::Observe)
    }

    /// Whether the NodeScaler still is as this says.
    pub fn is_current(&self) -> bool {
        !self.is_superseded.load(Ordering::SeqCst)
    }

    /// Records that the NodeScaler has been changed or deleted.
    pub fn supersede(&self) {
        self.is_superseded.store(true, Ordering::SeqCst);
    }
}
