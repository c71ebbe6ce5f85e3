//! Finds the threshold with which HPA's and KEDA's rule, backlog ÷ threshold, would have done best.

use crate::{Error, Outcome};

/// In seconds of one pod's work. The result does not move steadily with the threshold, so each is tried.
const THRESHOLDS: [f64; 16] =
    [1.0, 2.0, 3.0, 4.0, 5.0, 7.0, 10.0, 15.0, 20.0, 30.0, 45.0, 60.0, 120.0, 300.0, 900.0, 3600.0];

/// Of the thresholds that keep the wait as short as Leeboard does, the one with the fewest pods.
/// If there is none, the same of those with the shortest wait.
pub(crate) fn best_threshold(
    leeboard: &Outcome,
    replay: impl Fn(f64) -> Result<Outcome, Error>,
) -> Result<Outcome, Error> {
    let wait = |outcome: &Outcome| outcome.queue.as_ref().map_or(0.0, |queue| queue.wait_seconds_p99);
    let cost = |outcome: &Outcome| (wait(outcome).max(wait(leeboard)), outcome.mean_pods);

    let mut best = replay(THRESHOLDS[0]);
    for threshold in &THRESHOLDS[1..] {
        // A threshold fails if it takes more pods than can be replayed.
        if let Ok(outcome) = replay(*threshold)
            && best.as_ref().ok().is_none_or(|best| cost(&outcome) < cost(best))
        {
            best = Ok(outcome);
        }
    }
    best
}
