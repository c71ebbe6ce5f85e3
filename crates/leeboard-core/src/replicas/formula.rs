//! Works out a count from other metrics, by the user's own expression.

use std::collections::HashMap;

use super::proposal::{awaiting_pods, given, held};
use super::shares::Share;
use super::{Meaning, MetricRecord, Proposal};
use crate::expression::Expression;
use crate::{Note, Quantity, Reason};

/// For one expression over all zones.
const MAX_STEPS: u64 = 200_000;

/// One proposal for each zone if every metric that the expression names has one, and else one in all.
pub(super) fn propose(
    expression: &Expression,
    records: &[MetricRecord],
    shares: &[Share],
    replicas: u32,
) -> Vec<Proposal> {
    let named: Vec<&MetricRecord> = records.iter().filter(|record| expression.metrics.contains(&record.name)).collect();
    let propose = |zone: Option<&str>, current: u32| {
        let read =
            |record: &&MetricRecord| match record.value(zone) {
                Ok(value) => Ok((record.name.clone(), value.to_f64())),
                Err(_) => Err(Reason::ExpressionFailed
                    .note(format!("the expression names {}, which has no reading", record.name))),
            };
        let values = named.iter().map(read).collect::<Result<HashMap<_, _>, Note>>();
        let proposal = match values {
            Ok(values) => expression.count(values, current).map_or_else(|problem| held(current, problem), given),
            Err(problem) if named.iter().any(|record| record.has_failed()) => held(current, problem),
            Err(problem) => awaiting_pods(current, problem),
        };
        Proposal { zone: zone.map(str::to_owned), ..proposal }
    };
    if named.is_empty() || !named.iter().all(|record| record.is_zonal()) {
        return vec![propose(None, replicas)];
    }
    if expression.steps.saturating_mul(shares.len() as u64) > MAX_STEPS {
        let why = format!("the expression may take over {MAX_STEPS} steps for {} zones; simplify it", shares.len());
        return vec![held(replicas, Reason::ExpressionFailed.note(why))];
    }
    shares.iter().filter(|share| share.max > 0).map(|share| propose(share.zone, share.own)).collect()
}

impl MetricRecord {
    pub fn is_zonal(&self) -> bool {
        self.proposals.iter().any(|proposal| proposal.zone.is_some())
    }

    /// The value in one zone, or in all: the sum of totals, the mean over pods, or the highest level. No pods give zero.
    pub fn value(&self, zone: Option<&str>) -> Result<Quantity, &Note> {
        let parts = || self.proposals.iter().filter(|proposal| zone.is_none() || proposal.zone.as_deref() == zone);
        parts().find_map(|proposal| proposal.problem.as_ref()).map_or(Ok(()), Err)?;
        let values = || parts().filter_map(|proposal| Some((proposal.value?, i128::from(proposal.pods))));
        Ok(match self.meaning {
            Meaning::Total | Meaning::Count => values().map(|(value, _)| value).sum(),
            Meaning::Value => values().map(|(value, _)| value).max().unwrap_or_default(),
            Meaning::Mean | Meaning::Utilization => {
                let weighted =
                    values().fold(0i128, |sum, (value, pods)| sum.saturating_add(value.nanos().saturating_mul(pods)));
                Quantity::from_nanos(weighted / values().map(|(_, pods)| pods).sum::<i128>().max(1))
            }
        })
    }
}
