//! Notices that a PodScaler's load went unobserved, so that its windows do not run out unseen.

use std::time::Duration;

use tokio::time::Instant;

#[derive(Default)]
pub(super) struct StallDetector {
    /// When the load was last observed, and how long before that.
    last: Option<(Instant, Duration)>,
    lost: bool,
}

impl StallDetector {
    /// Records a round that could not look at the cluster.
    pub fn lose(&mut self) {
        self.lost = true;
    }

    /// Records an observation. A stall is measured against the pace so far, since a source that is always slow is none.
    pub fn observe(&mut self, interval: Duration, window: Duration, now: Instant) {
        let (at, pace) = self.last.unwrap_or((now, interval));
        let gap = now - at;
        self.lost |= gap > window + 2 * pace.max(interval);
        self.last = Some((now, gap));
    }

    /// Whether sight was lost since this was last asked.
    pub fn take_loss(&mut self) -> bool {
        std::mem::take(&mut self.lost)
    }
}
