//! How long a scale-in waits for the right pods to be the ones that go.

use jiff::{SignedDuration, Timestamp};

use crate::after;

#[derive(Clone, Debug, Default)]
pub(crate) struct ScaleInDeadline {
    since: Option<Timestamp>,
    deadline: Option<Timestamp>,
    /// Each wait that runs out doubles the next. Pods that start slowly would otherwise be removed again and again.
    doublings: u32,
}

impl ScaleInDeadline {
    /// When the wait that is under way, or starts now, runs out.
    pub fn deadline(&mut self, limit: SignedDuration, now: Timestamp) -> Timestamp {
        let since = *self.since.get_or_insert(now);
        *self.deadline.insert(after(since, limit.saturating_mul(1 << self.doublings)))
    }

    pub fn scaled_in(&mut self, now: Timestamp) {
        if self.deadline.is_some_and(|deadline| now >= deadline) {
            self.doublings = (self.doublings + 1).min(4);
        }
        self.rest(false);
    }

    /// No scale-in is due.
    pub fn rest(&mut self, all_ready: bool) {
        *self = Self { doublings: if all_ready { 0 } else { self.doublings }, ..Self::default() };
    }
}
