//! A metric's `target`.

use leeboard_core::replicas::{MetricTarget, ResourceRequest};
use leeboard_fields::{Invalid, Positive};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("anyOf" = [{"required": ["averageUtilization"]}, {"required": ["averageValue"]}, {"required": ["value"]}]))]
pub struct TargetSpec {
    pub r#type: TargetType,
    /// A percentage of the pods' requests.
    #[schemars(range(min = 1))]
    pub average_utilization: Option<u32>,
    /// An amount for each pod.
    pub average_value: Option<Positive>,
    /// An amount that the reading is compared with as it is.
    pub value: Option<Positive>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum TargetType {
    Utilization,
    AverageValue,
    Value,
}

/// Says that a reading is an amount of a resource, so that it can be compared with the pods' requests.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Measures {
    /// Such as cpu or memory.
    #[schemars(length(min = 1, max = 317))]
    pub resource: String,
    /// What 1 in the reading is, such as 1m for millicores. Default: 1.
    pub unit: Option<Positive>,
    /// Compare with this container's request only.
    #[schemars(length(min = 1, max = 63))]
    pub container: Option<String>,
}

impl Measures {
    pub(crate) fn request(&self) -> ResourceRequest {
        ResourceRequest { resource: self.resource.clone(), container: self.container.clone() }
    }
}

/// With no target, a metric is only an input to expressions and webhooks.
pub(crate) fn resolve(
    spec: &Option<TargetSpec>,
    request: Option<ResourceRequest>,
    per_pod: bool,
) -> Result<MetricTarget, Invalid> {
    spec.as_ref().map_or(Ok(MetricTarget::Input), |spec| spec.resolve(request, per_pod))
}

impl TargetSpec {
    /// `request` is what a utilization would be of. A reading for each pod cannot have a `Value` target.
    fn resolve(&self, request: Option<ResourceRequest>, per_pod: bool) -> Result<MetricTarget, Invalid> {
        let invalid = |problem| Invalid::new("target", problem);

        match (self.type_in_effect(), self) {
            (TargetType::Utilization, Self { average_utilization: Some(percent), .. }) => {
                let fix = "Utilization needs measures, to say which request it is of; or use AverageValue";
                Ok(MetricTarget::Utilization { percent: *percent, of: request.ok_or_else(|| invalid(fix))? })
            }
            (TargetType::AverageValue, Self { average_value: Some(amount), .. }) => {
                Ok(MetricTarget::AverageValue(amount.0))
            }
            (TargetType::Value, _) if per_pod => Err(invalid("a reading for each pod takes averageValue, not value")),
            (TargetType::Value, Self { value: Some(amount), .. }) => Ok(MetricTarget::Value(amount.0)),
            _ => Err(invalid("give the amount that type names: averageUtilization, averageValue or value")),
        }
    }

    /// Like an HPA, this goes by the amount that is given. `type` chooses only among several.
    fn type_in_effect(&self) -> TargetType {
        match (self.average_utilization, self.average_value, self.value) {
            (Some(_), None, None) => TargetType::Utilization,
            (None, Some(_), None) => TargetType::AverageValue,
            (None, None, Some(_)) => TargetType::Value,
            _ => self.r#type,
        }
    }
}
