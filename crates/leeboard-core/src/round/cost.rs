//! Tells which work is too costly to do at once on the async runtime, where it would delay other scalers.

use crate::replicas::{MetricTarget, ReplicaPolicy};

/// This many bytes of CEL compile in a few milliseconds at worst. A long spec can take seconds.
const SHORT_CEL: usize = 256;
/// What it takes to set up one evaluation, in the steps that an expression's cost is counted in.
const SET_UP_STEPS: u64 = 1_000;
/// About a millisecond.
const CHEAP_STEPS: u64 = 20_000;

pub fn is_costly_to_compile(cel_length: usize) -> bool {
    cel_length > SHORT_CEL
}

/// Each expression is evaluated once for each zone.
pub fn is_costly_to_decide(policy: &ReplicaPolicy, zones: usize) -> bool {
    let steps = policy.metrics.iter().filter_map(|metric| match &metric.target {
        MetricTarget::Expression(expression) => Some(SET_UP_STEPS + expression.steps),
        _ => None,
    });
    steps.sum::<u64>() * zones.max(1) as u64 > CHEAP_STEPS
}
