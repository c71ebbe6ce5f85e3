//! A span of time that recurs.

use leeboard_core::schedule::Schedule;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Invalid;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WindowSpec {
    /// Five cron fields, such as "0 8 * * 1-5".
    #[schemars(length(min = 1, max = 256))]
    pub start: String,
    #[schemars(length(min = 1, max = 256))]
    pub end: String,
    /// Such as Europe/Berlin. Default: UTC.
    #[schemars(length(min = 1, max = 64))]
    pub time_zone: Option<String>,
}

impl WindowSpec {
    pub fn resolve(&self) -> Result<Schedule, Invalid> {
        let schedule = Schedule::new(&self.start, &self.end, self.time_zone.as_deref().unwrap_or("UTC"));
        schedule.map_err(|(field, problem)| Invalid::new(field, problem))
    }
}
