//! `spec.behavior`, with HPA's fields and defaults.

use jiff::SignedDuration;
use leeboard_core::replicas::{Behavior, RateLimit, RateLimitChoice, RateUnit, ScalingRules};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::NonNegative;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BehaviorSpec {
    /// Default: no window, and the larger of 4 pods and 100% every 15 seconds.
    pub scale_up: Option<RulesSpec>,
    /// Default: a window of 300 seconds, and 100% every 15 seconds.
    pub scale_down: Option<RulesSpec>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RulesSpec {
    /// The count changes only as far as every proposal of this many seconds agrees.
    #[schemars(range(max = 3600))]
    pub stabilization_window_seconds: Option<u32>,
    /// How far the ratio of reading to target may be from 1 before the count changes. Default: 0.1.
    pub tolerance: Option<NonNegative>,
    /// Which of the policies applies. Default: Max, the one that allows most.
    pub select_policy: Option<SelectPolicy>,
    /// Rate limits on the total.
    #[schemars(length(min = 1, max = 32))]
    pub policies: Option<Vec<RateSpec>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum SelectPolicy {
    Max,
    Min,
    Disabled,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RateSpec {
    pub r#type: RateType,
    #[schemars(range(min = 1))]
    pub value: u32,
    #[schemars(range(min = 1, max = 1800))]
    pub period_seconds: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum RateType {
    Pods,
    Percent,
}

impl BehaviorSpec {
    pub fn resolve(&self) -> Behavior {
        let Behavior { up, down, .. } = Behavior::default();
        Behavior { up: rules(self.scale_up.as_ref(), up), down: rules(self.scale_down.as_ref(), down), implicit: false }
    }
}

fn rules(spec: Option<&RulesSpec>, default: ScalingRules) -> ScalingRules {
    let Some(spec) = spec else { return default };
    let seconds = |seconds: u32| SignedDuration::from_secs(seconds.into());
    let rate = |rate: &RateSpec| RateLimit {
        unit: if rate.r#type == RateType::Pods { RateUnit::Pods } else { RateUnit::Percent },
        value: rate.value,
        period: seconds(rate.period_seconds),
    };
    ScalingRules {
        window: spec.stabilization_window_seconds.map_or(default.window, seconds),
        tolerance: spec.tolerance.map_or(default.tolerance, |tolerance| tolerance.0),
        select: match spec.select_policy {
            None | Some(SelectPolicy::Max) => RateLimitChoice::Max,
            Some(SelectPolicy::Min) => RateLimitChoice::Min,
            Some(SelectPolicy::Disabled) => RateLimitChoice::Disabled,
        },
        rates: spec.policies.as_ref().map_or(default.rates, |rates| rates.iter().map(rate).collect()),
    }
}
