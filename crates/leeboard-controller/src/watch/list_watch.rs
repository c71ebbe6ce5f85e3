//! The one loop that lists a collection and then watches it, in this cluster or in a fleet's member.
//!
//! kube's watcher would serve for this cluster. But it holds a page or a line of any size, parses it on the runtime and
//! quotes it in the log, and a member is a server that a tenant chose.

use std::convert::Infallible;
use std::time::Duration;

use kube::core::params::ListParams;
use serde::Deserialize;
use tokio::time::{Instant, sleep, sleep_until};

/// Where a list or a watch goes on.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ListPosition {
    pub resource_version: String,
    /// Empty after the last page.
    #[serde(rename = "continue")]
    pub next_page: String,
}

/// What came of waiting for one event.
pub enum WatchProgress {
    /// The event has been applied, and this is the version to go on from.
    At(String),
    /// The connection ended.
    Closed,
    /// The version is too old to watch from, which is routine.
    Expired,
}

/// How to go on after a failure, and after which pause. A list that failed is always begun again.
pub enum WatchRecovery {
    Relist(Duration),
    Resume(Duration),
}

/// How one server's replies are read, and where their objects go.
pub trait ListWatch {
    /// What is kept from one page of a list to the next.
    type List: Send;
    /// An open watch.
    type Events: Send;
    type Failure: Send;

    const PAGE_ITEMS: u32;
    /// A server that ends or expires each watch at once is not called more often than this.
    const SHORTEST_WATCH: Duration;

    fn begin_list(&mut self) -> Self::List;

    fn read_page(
        &mut self,
        list: &mut Self::List,
        params: &ListParams,
    ) -> impl Future<Output = Result<ListPosition, Self::Failure>> + Send;

    fn end_list(&mut self, list: Self::List);

    fn open_watch(&mut self, version: &str) -> impl Future<Output = Result<Self::Events, Self::Failure>> + Send;

    fn read_event(
        &mut self,
        events: &mut Self::Events,
    ) -> impl Future<Output = Result<WatchProgress, Self::Failure>> + Send;

    /// Records the failure.
    fn failed(&mut self, failure: Self::Failure) -> WatchRecovery;
}

pub async fn list_and_watch<S: ListWatch>(source: &mut S) -> Infallible {
    loop {
        let began = Instant::now();
        let pause = match list(source).await {
            Ok(version) => watch(source, version).await,
            Err(failure) => match source.failed(failure) {
                WatchRecovery::Relist(pause) | WatchRecovery::Resume(pause) => pause,
            },
        };
        sleep_until((Instant::now() + pause).max(began + S::SHORTEST_WATCH)).await;
    }
}

/// Returns the version to watch from.
async fn list<S: ListWatch>(source: &mut S) -> Result<String, S::Failure> {
    let mut list = source.begin_list();
    let mut params = ListParams::default().limit(S::PAGE_ITEMS);
    loop {
        let position = source.read_page(&mut list, &params).await?;
        if position.next_page.is_empty() {
            source.end_list(list);
            return Ok(position.resource_version);
        }
        params.continue_token = Some(position.next_page);
    }
}

/// Opens one watch after another until a new list is needed, and returns the pause before that.
async fn watch<S: ListWatch>(source: &mut S, mut version: String) -> Duration {
    loop {
        let began = Instant::now();
        let mut events = match source.open_watch(&version).await {
            Ok(events) => events,
            Err(failure) => match source.failed(failure) {
                WatchRecovery::Relist(pause) => return pause,
                WatchRecovery::Resume(pause) => {
                    sleep(pause).await;
                    continue;
                }
            },
        };

        loop {
            match source.read_event(&mut events).await {
                Ok(WatchProgress::At(next)) => version = next,
                Ok(WatchProgress::Closed) => break,
                Ok(WatchProgress::Expired) => return Duration::ZERO,
                Err(failure) => match source.failed(failure) {
                    WatchRecovery::Relist(pause) => return pause,
                    // On the same connection, since a new one would bring the same bad event again.
                    WatchRecovery::Resume(pause) => sleep(pause).await,
                },
            }
        }
        drop(events);
        sleep_until(began + S::SHORTEST_WATCH).await;
    }
}
