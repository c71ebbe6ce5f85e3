//! How far one watch can be relied on.

use std::time::Duration;

use tokio::time::Instant;

const RETRY: Duration = Duration::from_secs(1);
/// A missing right or kind seldom returns at once, and each try is a line in the API server's audit log.
const LONGEST_RETRY: Duration = Duration::from_secs(8);
/// A watch that resumes says nothing, but one that still fails does so again within this time of its next try.
const FAILS_AGAIN_WITHIN: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum WatchState {
    FirstList,
    /// It lists again after its watch expired, which is routine.
    Relisting,
    Current,
    Failing(String),
}

#[derive(Default)]
pub(super) struct WatchHealth {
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
    pub fn state(&self) -> WatchState {
        match self.lasting_failure() {
            Some(failure) => WatchState::Failing(failure.cause.clone()),
            None if !self.has_listed => WatchState::FirstList,
            None if self.is_listing => WatchState::Relisting,
            None => WatchState::Current,
        }
    }

    /// A failed list lasts until one succeeds, and a failed watch for as long as it goes on failing.
    fn lasting_failure(&self) -> Option<&WatchFailure> {
        let lasts =
            |failure: &&WatchFailure| self.is_listing || failure.at.elapsed() < failure.pause + FAILS_AGAIN_WITHIN;
        self.failure.as_ref().filter(lasts)
    }

    pub fn is_listing(&self) -> bool {
        self.is_listing
    }

    pub fn is_failing(&self) -> bool {
        self.lasting_failure().is_some()
    }

    pub fn list_began(&mut self) {
        if !self.is_failing() {
            self.failure = None;
        }
        self.is_listing = true;
    }

    pub fn list_ended(&mut self) {
        *self = Self { has_listed: true, is_listing: false, failure: None };
    }

    /// Returns the pause before the next try. It grows while the API server answers with a refusal.
    pub fn failed(&mut self, cause: String, is_refusal: bool) -> Duration {
        let pause = match self.lasting_failure() {
            Some(last) if is_refusal => (last.pause * 2).min(LONGEST_RETRY),
            _ => RETRY,
        };
        self.failure = Some(WatchFailure { cause, at: Instant::now(), pause });
        pause
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::sleep;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_failed_list_lasts_until_one_succeeds_and_a_failed_watch_only_while_it_recurs() {
        let (mut health, failing) = (WatchHealth::default(), WatchState::Failing("refused".into()));
        health.list_began();
        assert_eq!(health.state(), WatchState::FirstList);
        let pauses = [true, true, true, true, true, false].map(|refusal| health.failed("refused".into(), refusal));
        assert_eq!(pauses.map(|pause| pause.as_secs()), [1, 2, 4, 8, 8, 1]);
        sleep(Duration::from_hours(1)).await;
        health.list_began();
        assert_eq!(health.state(), failing);
        health.list_ended();
        assert_eq!(health.state(), WatchState::Current);

        let pause = health.failed("refused".into(), true);
        sleep(pause).await;
        assert_eq!(health.state(), failing);
        sleep(FAILS_AGAIN_WITHIN).await;
        assert_eq!(health.state(), WatchState::Current);
        health.list_began();
        assert_eq!(health.state(), WatchState::Relisting);
    }
}
