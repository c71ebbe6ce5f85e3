//! Keeps a decision with costly expressions off the async runtime, and within its scaler's share of the CPU.

use leeboard_core::replicas::ReplicaPolicy;
use leeboard_core::round::is_costly_to_decide;
use leeboard_metrics::{Reader, Scope};
use leeboard_net::budget::Account;

pub(super) enum DecisionRunner {
    AtOnce,
    OnBudget(Account),
}

impl DecisionRunner {
    pub fn of(reader: &Reader, policy: &ReplicaPolicy, scope: &Scope<'_>) -> Self {
        if is_costly_to_decide(policy, scope.zones.len()) {
            Self::OnBudget(reader.account_of(scope))
        } else {
            Self::AtOnce
        }
    }

    pub async fn run<T>(&self, decide: impl FnOnce() -> T) -> T {
        match self {
            Self::AtOnce => decide(),
            Self::OnBudget(account) => account.compute_in_place(decide).await,
        }
    }
}
