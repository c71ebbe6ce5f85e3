//! `spec.scaleIn`.

use std::sync::Arc;

use leeboard_core::scale_in::RankPolicy;
use leeboard_metrics::{Ranker, RankerSpec};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Invalid, Signed, Span};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ScaleInSpec {
    /// The lowest pod goes first. Later entries break ties.
    #[schemars(length(max = 8))]
    pub rank_by: Option<Vec<RankerSpec>>,
    /// A pod whose first rank is above this, or unreadable, is not removed.
    pub hold_above: Option<Signed>,
    /// The longest that one pod holds up a scale-in. Default: no limit.
    pub max_hold: Option<Span>,
}

impl ScaleInSpec {
    pub(super) fn resolve(&self) -> Result<(RankPolicy, Vec<Arc<dyn Ranker>>), Invalid> {
        let specs = self.rank_by.as_deref().unwrap_or_default();
        if self.hold_above.is_some() && specs.is_empty() {
            return Err(Invalid::new("holdAbove", "needs a rank to compare; add rankBy"));
        }
        if self.max_hold.is_some() && self.hold_above.is_none() {
            return Err(Invalid::new("maxHold", "limits a hold; add holdAbove, or remove it"));
        }
        let resolve =
            |(index, spec): (usize, &RankerSpec)| spec.resolve().map_err(|bad| bad.within(format!("rankBy[{index}]")));
        let policy = RankPolicy {
            rankers: specs.iter().map(|spec| spec.r#type.name().to_owned()).collect(),
            hold_above: self.hold_above.map(|level| level.0),
            max_hold: self.max_hold.map(|span| span.0),
        };
        Ok((policy, specs.iter().enumerate().map(resolve).collect::<Result<_, _>>()?))
    }
}
