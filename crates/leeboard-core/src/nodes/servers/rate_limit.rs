//! Slows calls down when a cloud says that its rate limit, which the cluster's other controllers share, is nearly used up.

use jiff::{SignedDuration, Timestamp};

use crate::after;

/// Enough for an order and all its look-ups.
const MOST_CALLS: u32 = 20;
/// With nothing left, this many calls are to refill before the next.
const LEAST_REFILL: u32 = 10;
const LONGEST_WAIT: SignedDuration = SignedDuration::from_mins(1);

/// What a reply says of a limit that refills evenly over an hour.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RateLimitReport {
    pub calls_an_hour: u32,
    pub remaining: u32,
    /// When all of it will have refilled, which can be an hour away.
    pub full_at: Option<Timestamp>,
}

/// The few calls that may be made until a time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CallAllowance {
    calls: u32,
    until: Timestamp,
}

impl CallAllowance {
    /// The allowance after a reply. There is none while a twentieth of the limit is left.
    pub fn after_reply(last: Option<Self>, report: RateLimitReport, now: Timestamp) -> Option<Self> {
        if report.remaining >= (report.calls_an_hour / 20).max(1) {
            return None;
        }
        if let Some(last) = last.filter(|last| now < last.until) {
            return Some(Self { calls: last.calls.min(report.remaining), ..last });
        }

        // Half of what is left, and half of what refills, stay for the others.
        let calls = (report.remaining / 2).min(MOST_CALLS);
        let refill = i64::from((2 * calls).max(LEAST_REFILL));
        let wait = SignedDuration::from_secs(refill * 3_600 / i64::from(report.calls_an_hour.max(1)));
        let until = after(now, wait.min(LONGEST_WAIT));
        let full_at = report.full_at.filter(|full_at| *full_at > now);
        Some(Self { calls, until: full_at.map_or(until, |full_at| full_at.min(until)) })
    }

    /// Takes one call, if one may be made.
    pub fn take_call(&mut self, now: Timestamp) -> bool {
        let is_allowed = self.calls > 0 || now >= self.until;
        self.calls = self.calls.saturating_sub(1);
        is_allowed
    }
}
