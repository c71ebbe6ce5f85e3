//! Lists and watches a member's autoscalers.
//!
//! kube's watcher holds a page or a line of any size, and parses it on the runtime. A tenant chooses this server.

use std::time::Duration;

use http_body_util::BodyExt;
use kube::client::Body;
use leeboard_core::Note;
use leeboard_net::budget::{Account, Unreceived};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};

use super::connection::failure;
use super::kubeconfig::connect_failure;
use super::listing::{AutoscalerChange, AutoscalerList, MAX_OBJECT, MAX_PAGE, UnusableReply, WatchLine};

pub(super) const RETRY: Duration = Duration::from_secs(2);
const PAGE_DEADLINE: Duration = Duration::from_secs(20);
const PAGE_ITEMS: &str = "250";
const MAX_PAGES: usize = 200;
/// The server is asked to end a watch before this.
const WATCH_DEADLINE: Duration = Duration::from_secs(300);
const WATCH_SECONDS: &str = "290";
/// A server that ends each watch at once is not called more often than this.
const SHORTEST_WATCH: Duration = Duration::from_millis(500);
/// A watch is read at up to 5 MiB a second, so that an endless one takes little CPU.
const BURST: usize = 256 << 10;
const PAUSE: Duration = Duration::from_millis(50);

pub(super) enum MemberWatchState {
    Listing,
    Watching {
        all: AutoscalerList,
        /// Why the last watch was unusable, and until when that stands. A list that works does not show that it is over.
        doubt: Option<(Note, Instant)>,
    },
    Failed(Note),
}

enum Stop {
    /// The version is too old to watch from, which is routine.
    Expired,
    Unusable(UnusableReply),
    Failed(Note),
}

impl From<UnusableReply> for Stop {
    fn from(why: UnusableReply) -> Self {
        Self::Unusable(why)
    }
}

pub(super) struct Follower {
    pub client: kube::Client,
    /// Of the collection.
    pub path: String,
    /// For messages.
    pub doing: String,
    pub account: Account,
    pub state: watch::Sender<MemberWatchState>,
}

impl Follower {
    /// Never ends.
    pub async fn run(&self) {
        let mut doubt = None;
        loop {
            let began = Instant::now();
            let Err(stop) = self.list_and_watch(doubt.take()).await;
            let why = match stop {
                Stop::Expired => {
                    sleep_until(began + SHORTEST_WATCH).await;
                    continue;
                }
                Stop::Unusable(why) => doubt.insert(why.note(&self.doing)).clone(),
                Stop::Failed(why) => why,
            };
            self.state.send_replace(MemberWatchState::Failed(why));
            sleep(RETRY).await;
        }
    }

    async fn list_and_watch(&self, doubt: Option<Note>) -> Result<std::convert::Infallible, Stop> {
        let (all, mut version) = self.list().await?;
        let doubt = doubt.map(|why| (why, Instant::now() + 2 * RETRY));
        self.state.send_replace(MemberWatchState::Watching { all, doubt });
        loop {
            let began = Instant::now();
            timeout(WATCH_DEADLINE, self.watch(&mut version)).await.unwrap_or(Ok(()))?;
            sleep_until(began + SHORTEST_WATCH).await;
        }
    }

    async fn list(&self) -> Result<(AutoscalerList, String), Stop> {
        let (mut all, mut token) = (AutoscalerList::default(), String::new());
        for _ in 0..MAX_PAGES {
            let end = Instant::now() + PAGE_DEADLINE;
            let body = self.get(&[("limit", PAGE_ITEMS), ("continue", &token)], end).await?;
            let (page, _room) = self.account.receive(body, MAX_PAGE, end).await.map_err(|why| match why {
                Unreceived::TooLarge => UnusableReply::TooLarge("a page of a list", MAX_PAGE).into(),
                _ => self.failed(None),
            })?;
            let position;
            (position, all) = self.account.parse(page.len(), move || (all.add_page(&page), all)).await;
            let position = position?;
            if position.next_page.is_empty() {
                return Ok((all, position.resource_version));
            }
            token = position.next_page;
        }
        Err(UnusableReply::Endless(MAX_PAGES).into())
    }

    /// Returns when the connection ends, with `version` at the last event. If the member is gone, the next call says so.
    async fn watch(&self, version: &mut String) -> Result<(), Stop> {
        let query = [
            ("watch", "true"),
            ("allowWatchBookmarks", "true"),
            ("timeoutSeconds", WATCH_SECONDS),
            ("resourceVersion", version.as_str()),
        ];
        let mut body = self.get(&query, Instant::now() + PAGE_DEADLINE).await?;
        let (mut line, mut since_pause) = (Vec::new(), 0);
        while let Some(Ok(frame)) = body.frame().await {
            let chunk = frame.into_data().unwrap_or_default();
            for part in chunk.split_inclusive(|byte| *byte == b'\n') {
                if line.len() + part.len() > MAX_OBJECT {
                    return Err(UnusableReply::TooLarge("a line of a watch", MAX_OBJECT).into());
                }
                line.extend_from_slice(part);
                if part.ends_with(b"\n") {
                    let line = std::mem::take(&mut line);
                    *version = self.apply(self.account.parse(line.len(), move || WatchLine::parse(&line)).await?)?;
                }
            }
            since_pause += chunk.len();
            if since_pause > BURST {
                since_pause -= BURST;
                sleep(PAUSE).await;
            }
        }
        Ok(())
    }

    /// Returns the version to go on from.
    fn apply(&self, event: WatchLine) -> Result<String, Stop> {
        let (change, version) = match event {
            WatchLine::Change(change, version) => (change, version),
            WatchLine::Error(410) => return Err(Stop::Expired),
            WatchLine::Error(code) => return Err(self.failed(Some(code))),
        };
        let mut outcome = Ok(version);
        self.state.send_modify(|state| match (state, change) {
            (MemberWatchState::Watching { all, .. }, AutoscalerChange::Put(object)) => {
                if let Err(why) = all.put(object) {
                    outcome = Err(why.into());
                }
            }
            (MemberWatchState::Watching { all, .. }, AutoscalerChange::Remove(name)) => all.remove(&name),
            _ => {}
        });
        outcome
    }

    /// The body of a successful reply. No other is read.
    async fn get(&self, query: &[(&str, &str)], end: Instant) -> Result<Body, Stop> {
        let given = query.iter().filter(|(_, value)| !value.is_empty());
        let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish();
        let request = http::Request::get(format!("{}?{query}", self.path)).extension(StreamedReply);
        let request = request.header(http::header::ACCEPT_ENCODING, "identity").body(Body::empty());
        match timeout_at(end, self.client.send(request.map_err(|_| self.failed(None))?)).await {
            Ok(Ok(response)) if response.status().is_success() => Ok(response.into_body()),
            Ok(Ok(response)) => Err(self.failed(Some(response.status().as_u16()))),
            Ok(Err(error)) => Err(connect_failure(&error).map_or_else(|| self.failed(None), Stop::Failed)),
            Err(_) => Err(self.failed(None)),
        }
    }

    fn failed(&self, code: Option<u16>) -> Stop {
        Stop::Failed(failure(code, &self.doing))
    }
}

/// Marks a request whose caller limits the reply itself.
#[derive(Clone, Copy)]
pub(super) struct StreamedReply;
