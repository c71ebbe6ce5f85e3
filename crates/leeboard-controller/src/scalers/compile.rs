//! Compiles long expressions apart from the watch of PodScalers. Those of one spec can take seconds.

use std::sync::Arc;

use leeboard_api::Invalid;
use leeboard_api::pod_scaler::Scaler;
use serde_json::value::RawValue;
use tokio::task::JoinSet;

use super::{PodScalerVersion, PodScalers};

/// This much CEL compiles in a few milliseconds at worst.
pub(super) const SHORT: usize = 256;

/// A version of a PodScaler that is not in effect yet. Dropping it gives that version up.
pub(super) struct CompilingVersion {
    pub draft: Arc<PodScalerVersion>,
    _task: JoinSet<()>,
}

impl CompilingVersion {
    /// `draft` is the version but for its `scaler`, which `resolve` gives.
    pub fn start(
        scalers: Arc<PodScalers>,
        draft: Arc<PodScalerVersion>,
        status: Option<Box<RawValue>>,
        cel_length: usize,
        resolve: impl FnOnce() -> Result<Scaler, Invalid> + Send + 'static,
    ) -> Self {
        let (mut task, own) = (JoinSet::new(), draft.clone());
        task.spawn(async move {
            let account = scalers.context.net.budget.account(&own.handle.namespace, &own.handle.name);
            let scaler = account.compile(cel_length, resolve).await;
            // The lock is held to the end, so that no later version or deletion comes between the check and the change.
            let mut compiling = scalers.compiling.lock();
            if compiling.get(&own.uid).is_some_and(|latest| Arc::ptr_eq(&latest.draft, &own)) {
                scalers.put_in_effect(own.with(scaler), status);
                compiling.remove(&own.uid);
            }
        });
        Self { draft, _task: task }
    }
}
