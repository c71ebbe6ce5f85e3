//! The Schedule source: a floor for the total at certain times. Core works it out, so nothing is read.

use async_trait::async_trait;
use leeboard_core::Note;
use leeboard_core::replicas::{MetricTarget, Reading};
use leeboard_fields::{Invalid, WindowSpec};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::reader::ReadContext;
use crate::source::{Description, Source};

/// A floor for the total at certain times.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ScheduleSpec {
    #[serde(flatten)]
    pub window: WindowSpec,
    /// The lowest total between start and end.
    #[schemars(range(min = 1))]
    pub replicas: u32,
}

#[async_trait]
impl Source for ScheduleSpec {
    fn describe(&self, _has_placeholder: bool) -> Result<Description, Invalid> {
        let schedule = self.window.resolve()?;
        Ok(Description::with_target("schedule", MetricTarget::Schedule(schedule.into(), self.replicas)))
    }

    async fn read(&self, _context: &ReadContext<'_>) -> Result<Reading, Note> {
        Ok(Reading::None)
    }
}
