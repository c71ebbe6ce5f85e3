//! Works out a count from other metrics, by the user's own expression.

use std::collections::HashMap;

use super::metric::{awaiting_pods, given, unread};
use crate::expression::Expression;
use crate::replicas::counted::CountedShare;
use crate::replicas::{MetricRecord, Proposal, ValueKind};
use crate::{Note, Quantity, Reason};

/// For one expression over all zones.
const MAX_STEPS: u64 = 200_000;

/// One proposal for each zone if every metric that the expression names has one, and else one in all.
pub(super) fn propose(
    expression: &Expression,
    records: &[MetricRecord],
    shares: &[CountedShare],
    replicas: u32,
) -> Vec<Proposal> {
    let named: Vec<&MetricRecord> = records.iter().filter(|record| expression.metrics.contains(&record.name)).collect();
    if named.is_empty() || !named.iter().all(|record| record.is_zonal()) {
        return vec![evaluate(expression, &named, None, replicas)];
    }
    if expression.steps.saturating_mul(shares.len() as u64) > MAX_STEPS {
        let why = format!("the expression may take over {MAX_STEPS} steps for {} zones; simplify it", shares.len());
        return vec![unread(replicas, Reason::ExpressionFailed.note(why))];
    }

    let allowed = shares.iter().filter(|share| share.max > 0);
    allowed.map(|share| evaluate(expression, &named, share.zone, share.own)).collect()
}

fn evaluate(expression: &Expression, named: &[&MetricRecord], zone: Option<&str>, current: u32) -> Proposal {
    let proposal = match values_by_name(named, zone) {
        Ok(values) => expression.count(values, current).map_or_else(|problem| unread(current, problem), given),
        Err(problem) if named.iter().any(|record| record.has_failed()) => unread(current, problem),
        Err(problem) => awaiting_pods(current, problem),
    };
    Proposal { zone: zone.map(str::to_owned), ..proposal }
}

fn values_by_name(records: &[&MetricRecord], zone: Option<&str>) -> Result<HashMap<String, f64>, Note> {
    let mut values = HashMap::new();
    for record in records {
        let Ok(value) = record.value(zone) else {
            let why = format!("the expression names {}, which has no reading", record.name);
            return Err(Reason::ExpressionFailed.note(why));
        };
        values.insert(record.name.clone(), value.to_f64());
    }
    Ok(values)
}

impl MetricRecord {
    pub fn is_zonal(&self) -> bool {
        self.proposals.iter().any(|proposal| proposal.zone.is_some())
    }

    /// The value in one zone, or in all: the sum of totals, the mean over pods, or the highest level. No pods give zero.
    pub fn value(&self, zone: Option<&str>) -> Result<Quantity, &Note> {
        let parts = || self.proposals.iter().filter(|proposal| zone.is_none() || proposal.zone.as_deref() == zone);
        if let Some(problem) = parts().find_map(|proposal| proposal.problem.as_ref()) {
            return Err(problem);
        }

        let values = || parts().filter_map(|proposal| Some((proposal.value?, i128::from(proposal.pods))));
        Ok(match self.meaning {
            ValueKind::Total | ValueKind::Count => values().map(|(value, _)| value).sum(),
            ValueKind::Value => values().map(|(value, _)| value).max().unwrap_or_default(),
            ValueKind::Mean | ValueKind::Utilization => {
                let weighted =
                    values().fold(0i128, |sum, (value, pods)| sum.saturating_add(value.nanos().saturating_mul(pods)));
                Quantity::from_nanos(weighted / values().map(|(_, pods)| pods).sum::<i128>().max(1))
            }
        })
    }
}
