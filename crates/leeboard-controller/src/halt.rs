//! Stops an object whose stored state cannot be read, and says so without overwriting that state.

use std::sync::Arc;

use jiff::Timestamp;
use leeboard_api::Invalid;
use leeboard_core::{Condition, Note, Reason};
use serde::de::DeserializeOwned;
use serde_json::json;
use serde_json::value::RawValue;

use crate::context::Context;
use crate::events::ObjectHandle;
use crate::kube_api::Uid;
use crate::telemetry::{SeriesSource, SeriesWriter};

const CONDITIONS: [&str; 2] = ["Ready", "AbleToScale"];

/// An object without a status starts afresh. One whose status cannot be read must not.
pub fn read_status<T: DeserializeOwned + Default>(status: Option<&RawValue>) -> Result<T, Invalid> {
    status.map_or_else(|| Ok(T::default()), |status| Invalid::parse("status", status.get()))
}

pub struct StatusHalt {
    cause: Invalid,
    since: Timestamp,
    is_announced: bool,
}

impl StatusHalt {
    pub fn new(cause: Invalid) -> Self {
        Self { cause, since: Timestamp::now(), is_announced: false }
    }

    /// Says why the object is stopped, and returns its status once that can be read. An observer posts no Event.
    pub async fn report<T: DeserializeOwned + Default>(
        &mut self,
        context: &Context,
        uid: Uid,
        handle: &Arc<ObjectHandle>,
        observes: bool,
    ) -> Option<T> {
        let note = Reason::UnreadableStatus.note(format!(
            "nothing is changed until the status can be read; run the version that wrote it, \
             or mend it with kubectl edit --subresource=status: {}",
            self.cause
        ));
        if !std::mem::replace(&mut self.is_announced, true) {
            if observes { handle.log(&note) } else { handle.announce(&context.api, &note) }
        }
        let since = format!("{:.0}", self.since);
        let conditions = CONDITIONS.map(|kind| {
            json!({"type": kind, "status": "False", "reason": note.reason, "message": note.message, "lastTransitionTime": since})
        });
        let patch = json!({"conditions": conditions, "summary": {"reason": note.reason}});
        context.telemetry.evaluated(uid, handle.clone(), Arc::new(HaltedSeries { note, time: Timestamp::now() }));

        let stored = handle.patch_status(&context.api, patch).await.ok()?;
        read_status(stored.as_deref()).map_err(|cause| self.cause = cause).ok()
    }
}

struct HaltedSeries {
    note: Note,
    time: Timestamp,
}

impl SeriesSource for HaltedSeries {
    fn series(&self, out: &mut SeriesWriter) {
        out.decided(self.time, || CONDITIONS.map(|kind| Condition::of(kind, Err(self.note.clone()))).into());
    }
}
