//! Estimates how many pods it takes to keep up with what arrives at a queue.
//!
//! Arrivals show only while the pods are busy: they are then what the pods work off, plus the backlog's growth.
//! An empty queue looks the same whether the pods just keep up or the load has stopped. The estimate is then lowered
//! until a backlog appears.

use super::Workers;
use super::measuring::{MeasuredSpan, QueueLevel};

/// How long the estimate takes to follow a measurement.
const SMOOTHING_TIME: f64 = 0.5;
/// The part of the estimate that is taken off in each `drainWithin` while arrivals cannot be seen.
const SLOW_DECLINE: f64 = 0.024;
/// The same once the load is known to have fallen.
const FAST_DECLINE: f64 = 0.4;
/// While the queue is quiet, a small estimate declines by as many pods as one of this size, so that it reaches zero.
const SLOW_DECLINE_OF_AT_LEAST: f64 = 10.0;
const FAST_DECLINE_OF_AT_LEAST: f64 = 2.5;
/// A queue counts as quiet after this long, since a busy one can be empty for a moment.
const QUIET_AFTER: f64 = 0.5;
/// Pods that are short of the arrivals by this much would soon leave a backlog.
const CLEAR_SHORTFALL: f64 = 0.25;

#[derive(Clone, Debug)]
pub(super) struct ArrivalEstimate {
    pods: f64,
    /// The estimate when arrivals could last be seen.
    last_seen: f64,
    /// The arrivals in the last span, before any smoothing.
    last_measured: f64,
    quiet_for: f64,
    /// Fewer pods than `last_seen` leave the queue quiet.
    has_load_fallen: bool,
}

impl ArrivalEstimate {
    /// The estimate that asks for the count that there is, so that a lack of history never lowers it.
    pub fn keeping(workers: Workers, level: QueueLevel) -> Self {
        let current = f64::from(workers.current);
        let busy_pods = if level.is_busy { f64::from(workers.ready) } else { 0.0 };
        let pods = (current - level.backlog).max(busy_pods);
        Self { pods, last_seen: current, last_measured: 0.0, quiet_for: 0.0, has_load_fallen: false }
    }

    /// Goes on after a time without readings, in which the load may have risen.
    pub fn resume(&mut self, workers: Workers, level: QueueLevel) {
        let fresh = Self::keeping(workers, level);
        *self = Self { pods: fresh.pods.max(self.pods), ..fresh };
    }

    pub fn pods(&self) -> f64 {
        self.pods
    }

    pub fn update(&mut self, span: &MeasuredSpan, workers: Workers) {
        let (measured, ready) = ((span.pods + span.growth).max(0.0), f64::from(workers.ready));
        let was_quiet = self.quiet_for >= QUIET_AFTER;
        self.quiet_for = if span.is_quiet { self.quiet_for + span.length } else { 0.0 };

        if span.was_busy && span.is_busy {
            // A burst reads as a huge rate for one span. A rate that far up counts only once a second span shows it.
            let believed = measured.min(2.0 * self.pods.max(self.last_measured) + 1.0);
            // An error in `podRate` grows with the pods beyond the arrivals. If they are faster than it says, a backlog
            // that they work off reads as arrivals that have stopped, and the count would then swing.
            let trust = if believed < self.pods { (self.pods / span.pods.max(1.0)).min(1.0) } else { 1.0 };
            self.seen(self.pods + (believed - self.pods) * trust * (span.length / SMOOTHING_TIME).min(1.0));
        } else if span.is_busy {
            // The scale-down window lets a declining estimate run ahead of the pods, which have just proved too few.
            self.seen(if was_quiet { self.pods.max(measured.min(ready)) } else { self.pods });
        } else if self.has_load_fallen && !span.is_quiet {
            // At the fast decline, more pods would be gone before the backlog is large enough to count as busy.
            self.seen(self.pods.max(ready));
        } else {
            self.decline(span.length, workers);
        }
        self.last_measured = measured;
    }

    fn seen(&mut self, pods: f64) {
        (self.pods, self.last_seen, self.has_load_fallen) = (pods, pods, false);
    }

    fn decline(&mut self, length: f64, workers: Workers) {
        let is_quiet = self.quiet_for >= QUIET_AFTER;
        self.has_load_fallen = is_quiet && f64::from(workers.ready) < self.last_seen - CLEAR_SHORTFALL;

        // The pods keep up, so no more arrives than they can do.
        let pods = self.pods.min(workers.current.into());
        let decline = if self.has_load_fallen {
            FAST_DECLINE * pods.max(FAST_DECLINE_OF_AT_LEAST)
        } else if is_quiet {
            SLOW_DECLINE * pods.max(SLOW_DECLINE_OF_AT_LEAST)
        } else {
            SLOW_DECLINE * pods
        };
        self.pods = (pods - decline * length.min(1.0)).max(0.0);
    }
}
