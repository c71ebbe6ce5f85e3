//! How far a bound may move in one round.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use leeboard_core::fleet::ReplicaBounds;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use crate::Invalid;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct MaxStep {
    /// A count, or a percentage of the fleet's minReplicas. It comes to at least 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "count_or_percentage")]
    of_min: Option<IntOrString>,
    /// A count, or a percentage of the fleet's maxReplicas. It comes to at least 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "count_or_percentage")]
    of_max: Option<IntOrString>,
}

fn count_or_percentage(_: &mut SchemaGenerator) -> Schema {
    json_schema!({
        "x-kubernetes-int-or-string": true,
        "pattern": "^(100|[1-9][0-9]?)%$",
        "minimum": 1,
        "maximum": i32::MAX,
    })
}

impl MaxStep {
    pub(super) fn resolve(&self, fleet: ReplicaBounds) -> Result<ReplicaBounds, Invalid> {
        let step = |field: &str, step: &Option<IntOrString>, whole: u32| {
            let count = match step {
                None => Some(u32::MAX),
                Some(IntOrString::Int(count)) => u32::try_from(*count).ok().filter(|count| *count > 0),
                Some(IntOrString::String(text)) => {
                    let percent = text.strip_suffix('%').and_then(|digits| digits.parse::<u64>().ok());
                    let percent = percent.filter(|percent| (1..=100).contains(percent));
                    percent.map(|percent| (u64::from(whole) * percent / 100).max(1) as u32)
                }
            };
            count
                .ok_or_else(|| Invalid::new(field, "write a count of at least 1, or 1% to 100%").within("spec.maxStep"))
        };
        Ok(ReplicaBounds { min: step("ofMin", &self.of_min, fleet.min)?, max: step("ofMax", &self.of_max, fleet.max)? })
    }
}
