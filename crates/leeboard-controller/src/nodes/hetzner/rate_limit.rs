//! Reads the `RateLimit-*` headers, which count the calls of all of a project's clients.

use std::collections::BTreeMap;
use std::str::FromStr;

use http::HeaderMap;
use jiff::Timestamp;
use leeboard_core::nodes::servers::{CallAllowance, RateLimitReport};
use leeboard_core::{Note, Reason};
use parking_lot::Mutex;

/// For each project whose limit is nearly used up. All NodeScalers with the same endpoint and token share one.
static ALLOWANCES: Mutex<BTreeMap<String, CallAllowance>> = Mutex::new(BTreeMap::new());

pub(super) fn take_call(project: &str) -> Result<(), Note> {
    if ALLOWANCES.lock().get_mut(project).is_none_or(|allowance| allowance.take_call(Timestamp::now())) {
        return Ok(());
    }
    let message = "Hetzner says that the project's rate limit is nearly used up; other clients share it";
    Err(Reason::RateLimited.note(message))
}

/// A reply without the headers changes nothing.
pub(super) fn note_reply(project: String, headers: &HeaderMap) {
    let Some(remaining) = number(headers, "ratelimit-remaining") else { return };
    let calls_an_hour = number(headers, "ratelimit-limit").unwrap_or(3_600);
    let full_at = number(headers, "ratelimit-reset").and_then(|second| Timestamp::from_second(second).ok());
    let report = RateLimitReport { calls_an_hour, remaining, full_at };

    let mut allowances = ALLOWANCES.lock();
    let last = allowances.remove(&project);
    if let Some(allowance) = CallAllowance::after_reply(last, report, Timestamp::now()) {
        allowances.insert(project, allowance);
    }
}

fn number<T: FromStr>(headers: &HeaderMap, name: &str) -> Option<T> {
    headers.get(name)?.to_str().ok()?.parse().ok()
}
