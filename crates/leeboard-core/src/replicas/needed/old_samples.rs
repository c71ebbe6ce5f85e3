//! Finds the samples that a share's pods gave before Leeboard last changed their number.
//!
//! Those show the load as it was divided among other pods. After a scale-in the remaining pods look as idle as they
//! were among many, and more would go. A scale-down window prevents that only if it reaches back as far as they do.

use jiff::Timestamp;

use crate::after;
use crate::replicas::behavior::DEFAULT_SCALE_DOWN_WINDOW;
use crate::replicas::counted::CountedShare;
use crate::replicas::snapshot::RoundInputs;
use crate::replicas::{Metric, Reading, Sample};

/// Whether one of the share's ready pods has a sample that began before both `resized` and a short scale-down window.
pub(super) fn has_old_sample(round: RoundInputs, share: &CountedShare, resized: Timestamp) -> bool {
    let RoundInputs { policy, snapshot, now } = round;
    let window = policy.behavior.down.window;
    // prometheus-adapter's samples span five minutes, and would slow each scale-in under the default.
    if window >= DEFAULT_SCALE_DOWN_WINDOW {
        return false;
    }
    let cutoff = resized.min(after(now, -window));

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
