//! Notices that a PodScaler's load went unobserved, so that its stabilization windows do not run out unseen.

use std::time::{Duration, Instant};

#[derive(Default)]
pub struct StallDetector {
    /// When the load was last observed, and how long before that.
    last: Option<(Instant, Duration)>,
    has_stalled: bool,
}

impl StallDetector {
    /// Records a round that could not look at the cluster.
    pub fn miss_round(&mut self) {
        self.has_stalled = true;
    }

    /// Records an observation. A gap is measured against the one before it, since a source that is always slow is no stall.
    pub fn observe(&mut self, interval: Duration, window: Duration, now: Instant) {
        let (at, last_gap) = self.last.unwrap_or((now, interval));
        let gap = now - at;
        self.has_stalled |= gap > window + 2 * last_gap.max(interval);
        self.last = Some((now, gap));
    }

    /// Whether there was a stall since this was last asked.
    pub fn take_stall(&mut self) -> bool {
        std::mem::take(&mut self.has_stalled)
    }
}
