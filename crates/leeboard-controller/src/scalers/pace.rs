//! Keeps a decision with costly expressions off the async runtime, and within its scaler's share of the CPU.

use leeboard_core::replicas::{MetricTarget, Policy};
use leeboard_metrics::{Reader, Scope};
use leeboard_net::budget::Account;

/// What it takes to set up one evaluation, in the steps that an expression's cost is counted in.
const SET_UP: u64 = 1_000;
/// About a millisecond.
const CHEAP: u64 = 20_000;

pub(super) enum DecisionRunner {
    AtOnce,
    OnBudget(Account),
}

impl DecisionRunner {
    pub fn of(reader: &Reader, policy: &Policy, scope: &Scope<'_>) -> Self {
        let steps = policy.metrics.iter().filter_map(|metric| match &metric.target {
            MetricTarget::Expression(expression) => Some(SET_UP + expression.steps),
            _ => None,
        });
        let in_all_zones = steps.sum::<u64>() * scope.zones.len().max(1) as u64;
        if in_all_zones <= CHEAP { Self::AtOnce } else { Self::OnBudget(reader.account_of(scope)) }
    }

    pub async fn run<T>(&self, decide: impl FnOnce() -> T) -> T {
        match self {
            Self::AtOnce => decide(),
            Self::OnBudget(account) => account.compute_in_place(decide).await,
        }
    }
}
