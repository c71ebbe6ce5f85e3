//! Decides when a PodScaler's next round starts, and which earlier reads it may use.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use crate::apportion::tie;

/// The pause before a round that a conflict cut short is tried again.
const FIRST_RETRY: Duration = Duration::from_millis(100);
/// The pause doubles this often. After that the conflict is reported, and rounds keep their usual interval.
const RETRIES: u32 = 5;

/// Rounds that run back to back cost less CPU than those that each wake the process.
const START_STEP_MILLIS: i128 = 100;

/// The scalers of a namespace start their rounds together, so that they share its metric lists.
/// Namespaces are spread over the interval, in steps of [`START_STEP_MILLIS`].
pub fn until_next_round(namespace: &str, interval: SignedDuration, now: Timestamp) -> Duration {
    let period = interval.as_millis().max(1);
    let offset = i128::from(tie(namespace, "")) % period / START_STEP_MILLIS * START_STEP_MILLIS;
    let phase = offset + i128::from(now.as_millisecond());
    Duration::from_millis((period - phase % period) as u64)
}

/// How long ago a read may have begun for a round to share it.
///
/// One from before the last change of the count describes other pods. After a scale-in it would show the remaining
/// ones as idle as they were among many, and have more removed.
pub fn max_read_age(interval: SignedDuration, last_scale_time: Option<Timestamp>, now: Timestamp) -> Duration {
    let usual = interval.unsigned_abs() / 2;
    let since_scale = last_scale_time.and_then(|time| Duration::try_from(now.duration_since(time)).ok());
    since_scale.map_or(usual, |since| since.min(usual))
}

/// How many rounds in a row were cut short by a conflict.
#[derive(Default)]
pub struct ConflictRetries(u32);

impl ConflictRetries {
    /// Records how a round ended. Returns the pause before it is tried again, if it is to be.
    pub fn after_round(&mut self, had_conflict: bool) -> Option<Duration> {
        self.0 = if had_conflict { self.0.saturating_add(1) } else { 0 };
        (1..=RETRIES).contains(&self.0).then(|| FIRST_RETRY * (1 << (self.0 - 1)))
    }
}
