//! Says that an object is halted because its stored status cannot be read.

use std::sync::Arc;

use jiff::Timestamp;
use leeboard_api::Invalid;
use leeboard_core::{Condition, Note, Reason};
use serde_json::{Value, json};

use crate::context::Context;
use crate::handle::ObjectHandle;
use crate::kube_api::Uid;
use crate::telemetry::{SeriesSource, SeriesWriter};

const CONDITIONS: [&str; 2] = ["Ready", "AbleToScale"];

pub(super) struct StatusHalt {
    pub cause: Invalid,
    since: Timestamp,
    is_announced: bool,
}

impl StatusHalt {
    pub fn new(cause: Invalid) -> Self {
        Self { cause, since: Timestamp::now(), is_announced: false }
    }

    /// Tells of it through an Event and the series, and returns the fields of the status that say so.
    pub fn report(&mut self, context: &Context, handle: &Arc<ObjectHandle>, observes: bool) -> Value {
        let note = Reason::UnreadableStatus.note(format!(
            "nothing is changed until the status can be read; run the version that wrote it, \
             or mend it with kubectl edit --subresource=status: {}",
            self.cause
        ));
        if !std::mem::replace(&mut self.is_announced, true) {
            handle.tell(&context.api, &note, observes);
        }

        let since = format!("{:.0}", self.since);
        let conditions = CONDITIONS.map(|kind| {
            json!({"type": kind, "status": "False", "reason": note.reason, "message": note.message, "lastTransitionTime": since})
        });
        let fields = json!({"conditions": conditions, "summary": {"reason": note.reason}});

        context.telemetry.evaluated(
            Uid::parse(&handle.uid),
            handle.clone(),
            Arc::new(HaltedSeries { note, time: Timestamp::now() }),
        );
        fields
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
