//! One version of a PodScaler's spec and annotations.

use std::collections::BTreeMap;
use std::sync::Arc;

use compact_str::CompactString;
use jiff::Timestamp;
use leeboard_api::Invalid;
use leeboard_api::pod_scaler::{ObjectRef, Scaler};
use leeboard_core::Mode;
use leeboard_core::zones::PinnedWorkload;
use tokio::sync::Notify;

use crate::handle::ObjectHandle;
use crate::kube_api::Uid;

pub(super) struct PodScalerVersion {
    pub uid: Uid,
    pub handle: Arc<ObjectHandle>,
    pub created: Timestamp,
    pub generation: Option<i64>,
    pub annotations: BTreeMap<String, String>,
    /// The target's name, if the spec can be read.
    pub target: CompactString,
    pub scaler: Result<Scaler, Invalid>,
    /// The target that younger PodScalers must leave to it. A mistake elsewhere in the object does not give that up.
    pub claim: Option<ObjectRef>,
    /// Signals that the target's count changed.
    pub resized: Arc<Notify>,
}

impl PodScalerVersion {
    pub fn with(&self, scaler: Result<Scaler, Invalid>) -> Self {
        Self {
            uid: self.uid,
            handle: self.handle.clone(),
            created: self.created,
            generation: self.generation,
            annotations: self.annotations.clone(),
            target: self.target.clone(),
            scaler,
            claim: self.claim.clone(),
            resized: self.resized.clone(),
        }
    }

    pub fn observes(&self) -> bool {
        self.scaler.as_ref().is_ok_and(|scaler| scaler.policy.mode == Mode::Observe)
    }

    /// The workload whose pods the webhook should see.
    pub fn covered(&self) -> Option<PinnedWorkload> {
        let Scaler { target, policy, .. } = self.scaler.as_ref().ok()?;
        let covered = || PinnedWorkload { namespace: self.handle.namespace.clone(), name: target.name.clone() };
        (policy.zones.is_some() && policy.mode == Mode::Active).then(covered)
    }
}
