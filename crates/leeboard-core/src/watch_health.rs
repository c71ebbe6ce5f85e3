//! How far the watches of the API server can be relied on, and when their failures make a replica unready.

use std::time::{Duration, Instant};

const RETRY: Duration = Duration::from_secs(1);
/// A missing right or kind seldom returns at once, and each try is a line in the API server's audit log.
const LONGEST_RETRY: Duration = Duration::from_secs(8);
/// A watch that resumes says nothing, but one that still fails does so again within this time of its next try.
const FAILS_AGAIN_WITHIN: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WatchState {
    FirstList,
    /// It lists again after its watch expired, which is routine.
    Relisting,
    Current,
    Failing(String),
}

/// The recent history of one watch.
#[derive(Default)]
pub struct WatchHealth {
    has_listed: bool,
    is_listing: bool,
    failure: Option<WatchFailure>,
}

struct WatchFailure {
    cause: String,
    at: Instant,
    /// Until the next try.
    pause: Duration,
}

impl WatchHealth {
    pub fn state(&self, now: Instant) -> WatchState {
        match self.lasting_failure(now) {
            Some(failure) => WatchState::Failing(failure.cause.clone()),
            None if !self.has_listed => WatchState::FirstList,
            None if self.is_listing => WatchState::Relisting,
            None => WatchState::Current,
        }
    }

    /// A failed list lasts until one succeeds, and a failed watch for as long as it goes on failing.
    fn lasting_failure(&self, now: Instant) -> Option<&WatchFailure> {
        let failure = self.failure.as_ref()?;
        let may_recur = now.duration_since(failure.at) < failure.pause + FAILS_AGAIN_WITHIN;
        (self.is_listing || may_recur).then_some(failure)
    }

    pub fn list_began(&mut self, now: Instant) {
        if self.lasting_failure(now).is_none() {
            self.failure = None;
        }
        self.is_listing = true;
    }

    pub fn list_ended(&mut self) {
        *self = Self { has_listed: true, is_listing: false, failure: None };
    }

    /// Returns the pause before the next try. It grows while the API server answers with a refusal.
    pub fn failed(&mut self, cause: String, is_refusal: bool, now: Instant) -> Duration {
        let pause = match self.lasting_failure(now) {
            Some(last) if is_refusal => (last.pause * 2).min(LONGEST_RETRY),
            _ => RETRY,
        };
        self.failure = Some(WatchFailure { cause, at: now, pause });
        pause
    }
}

/// One watch at one moment.
#[derive(Clone, Debug)]
pub struct WatchSummary<'a> {
    pub kind: &'a str,
    /// The kind comes from one of Leeboard's CRDs.
    pub is_own_kind: bool,
    /// What it watches, for messages.
    pub description: &'a str,
    pub state: WatchState,
}

/// Why each failing watch fails.
pub fn failures(states: &[WatchState]) -> impl Iterator<Item = String> {
    states.iter().filter_map(|state| match state {
        WatchState::Failing(cause) => Some(cause.clone()),
        _ => None,
    })
}

/// The first cause, if all these watches fail.
fn total_failure(states: &[WatchState]) -> Option<String> {
    failures(states).next().filter(|_| failures(states).count() == states.len())
}

/// For a reader that needs every one of these watches. `None` if it must wait for a list.
pub fn all_current(states: &[WatchState]) -> Option<Result<(), String>> {
    if let Some(cause) = failures(states).next() {
        return Some(Err(cause));
    }
    states.iter().all(|state| *state == WatchState::Current).then_some(Ok(()))
}

/// For a reader that can do without some of these watches. `None` if it must wait for a list.
/// It is an error if all of them fail, and `Ok` says why one does if only some do.
pub fn some_current(states: &[WatchState]) -> Option<Result<Option<String>, String>> {
    if let Some(cause) = total_failure(states) {
        return Some(Err(cause));
    }
    let is_listing = states.iter().any(|state| matches!(state, WatchState::FirstList | WatchState::Relisting));
    (!is_listing).then(|| Ok(failures(states).next()))
}

/// Why this replica is of no use yet, or in any namespace. One namespace or one CRD that is lost is no such cause.
pub fn outage(watches: &[WatchSummary]) -> Option<String> {
    if let Some(watch) = watches.iter().find(|watch| watch.state == WatchState::FirstList) {
        return Some(format!("still listing {}", watch.description));
    }
    let failure_of_all = |is_chosen: &dyn Fn(&WatchSummary) -> bool| {
        let chosen = watches.iter().filter(|watch| is_chosen(watch));
        total_failure(&chosen.map(|watch| watch.state.clone()).collect::<Vec<_>>())
    };

    let mut built_in = watches.iter().filter(|watch| !watch.is_own_kind);
    let of_built_in = built_in.find_map(|one| failure_of_all(&|watch| watch.kind == one.kind));
    of_built_in.or_else(|| failure_of_all(&|watch| watch.is_own_kind))
}
