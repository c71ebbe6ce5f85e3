//! Finds the samples of pods that were taken before the count last changed.
//!
//! They show the load as it was divided among other pods. After a scale-in the remaining pods look as idle as they
//! were among many, and more would go. A scale-down window prevents that only if it reaches back as far as they do.

use jiff::Timestamp;

use crate::after;
use crate::replicas::counted::CountedShare;
use crate::replicas::snapshot::RoundInputs;
use crate::replicas::{Metric, Reading, Sample};

/// Whether one of the share's ready pods has a sample that began before both `count_changed` and the scale-down window.
pub(super) fn has_old_sample(round: RoundInputs, share: &CountedShare, count_changed: Timestamp) -> bool {
    let RoundInputs { policy, snapshot, now } = round;
    let cutoff = count_changed.min(after(now, -policy.behavior.down.window));

    // A stale sample counts as missing, and so lowers no count.
    let is_old = |metric: &Metric, sample: &Sample| {
        after(sample.at, -sample.window) < cutoff && now <= after(sample.at, metric.max_age)
    };
    policy.metrics.iter().zip(snapshot.readings).any(|(metric, reading)| {
        let Reading::Pods(samples) = reading else { return false };
        let ready = share.pods.iter().filter(|index| snapshot.pods[**index].pod.is_ready());
        ready.filter_map(|index| samples.get(*index)?.as_ref()).any(|sample| is_old(metric, sample))
    })
}
