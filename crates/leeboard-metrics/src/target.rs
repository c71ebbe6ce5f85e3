//! A metric's `target`.

use jiff::SignedDuration;
use leeboard_core::replicas::{BacklogTarget, MetricTarget, ResourceRequest};
use leeboard_fields::{Invalid, Positive, Span};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const DEFAULT_DRAIN_WITHIN: SignedDuration = SignedDuration::from_mins(2);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("anyOf" = [{"required": ["averageUtilization"]}, {"required": ["averageValue"]}, {"required": ["value"]}, {"required": ["podRate"]}]))]
pub struct TargetSpec {
    pub r#type: TargetType,
    /// A percentage of the pods' requests.
    #[schemars(range(min = 1))]
    pub average_utilization: Option<u32>,
    /// An amount for each pod.
    pub average_value: Option<Positive>,
    /// An amount that the reading is compared with as it is.
    pub value: Option<Positive>,
    /// For a Backlog: about what one pod works off in a second.
    pub pod_rate: Option<Positive>,
    /// How soon a Backlog should be gone. Default: 2m.
    pub drain_within: Option<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum TargetType {
    Utilization,
    AverageValue,
    Value,
    Backlog,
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
    /// `request` is what a utilization would be of. A reading for each pod cannot have a `Value` or `Backlog` target.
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
            (TargetType::Backlog, _) if per_pod => {
                Err(invalid("Backlog needs one total for the queue; a reading for each pod takes averageValue"))
            }
            (TargetType::Backlog, _) => self.backlog().map_err(|invalid| invalid.within("target")),
            _ => Err(invalid("give the amount that type names: averageUtilization, averageValue or value")),
        }
    }

    fn backlog(&self) -> Result<MetricTarget, Invalid> {
        let Some(Positive(pod_rate)) = self.pod_rate else {
            return Err(Invalid::new("podRate", "is missing; give about what one pod works off in a second"));
        };
        let drain_within = self.drain_within.map_or(DEFAULT_DRAIN_WITHIN, |span| span.0);
        if drain_within < SignedDuration::from_secs(1) {
            return Err(Invalid::new("drainWithin", "must be at least 1s"));
        }
        Ok(MetricTarget::Backlog(BacklogTarget { pod_rate, drain_within }))
    }

    /// Like an HPA, this goes by the amount that is given. `type` chooses only among several.
    fn type_in_effect(&self) -> TargetType {
        match (self.average_utilization, self.average_value, self.value) {
            _ if self.r#type == TargetType::Backlog => TargetType::Backlog,
            (None, None, None) if self.pod_rate.is_some() => TargetType::Backlog,
            (Some(_), None, None) => TargetType::Utilization,
            (None, Some(_), None) => TargetType::AverageValue,
            (None, None, Some(_)) => TargetType::Value,
            _ => self.r#type,
        }
    }
}
