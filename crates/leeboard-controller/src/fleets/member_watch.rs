//! Lists and watches a member's autoscalers. A tenant chooses this server, so every reply is read within limits.

use std::time::Duration;

use bytes::Bytes;
use http_body_util::BodyExt;
use kube::client::Body;
use kube::core::params::{ListParams, WatchParams};
use kube::core::request::{self, Request};
use leeboard_core::Note;
use leeboard_net::budget::{Account, Unreceived};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout_at};

use super::failure::{connect_failure, failure};
use super::listing::{AutoscalerChange, AutoscalerList, MAX_OBJECT, MAX_PAGE, UnusableReply, WatchLine};
use super::reply_limit::StreamedReply;
use crate::watch::{ListPosition, ListWatch, WatchProgress, WatchRecovery};

pub(super) const RETRY: Duration = Duration::from_secs(2);
const PAGE_DEADLINE: Duration = Duration::from_secs(20);
const MAX_PAGES: usize = 200;
/// The server is asked to end a watch after 290 seconds.
const WATCH_DEADLINE: Duration = Duration::from_secs(300);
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

pub(super) enum MemberWatchError {
    Unusable(UnusableReply),
    Failed(Note),
}

impl From<UnusableReply> for MemberWatchError {
    fn from(why: UnusableReply) -> Self {
        Self::Unusable(why)
    }
}

pub(super) struct MemberListWatch {
    pub client: kube::Client,
    /// Makes the requests for the collection.
    pub requests: Request,
    /// For messages.
    pub doing: String,
    pub account: Account,
    pub state: watch::Sender<MemberWatchState>,
    /// Why the last list or watch was unusable, until the next list begins.
    pub doubt: Option<Note>,
}

/// A list whose last page has not come yet.
pub(super) struct UnfinishedList {
    all: AutoscalerList,
    pages: usize,
    doubt: Option<Note>,
}

impl ListWatch for MemberListWatch {
    type List = UnfinishedList;
    type Events = WatchBody;
    type Failure = MemberWatchError;

    const PAGE_ITEMS: u32 = 250;
    const SHORTEST_WATCH: Duration = Duration::from_millis(500);

    fn begin_list(&mut self) -> UnfinishedList {
        UnfinishedList { all: AutoscalerList::default(), pages: 0, doubt: self.doubt.take() }
    }

    async fn read_page(
        &mut self,
        list: &mut UnfinishedList,
        params: &ListParams,
    ) -> Result<ListPosition, MemberWatchError> {
        let end = Instant::now() + PAGE_DEADLINE;
        let body = self.send(self.requests.list(params), end).await?;
        let (page, _room) = match self.account.receive(body, MAX_PAGE, end).await {
            Ok(received) => received,
            Err(Unreceived::TooLarge) => return Err(UnusableReply::TooLarge("a page of a list", MAX_PAGE).into()),
            Err(_) => return Err(self.call_failed(None)),
        };

        let mut all = std::mem::take(&mut list.all);
        let (position, all) = self.account.parse(page.len(), move || (all.add_page(&page), all)).await;
        let position = position?;
        (list.all, list.pages) = (all, list.pages + 1);
        if list.pages >= MAX_PAGES && !position.next_page.is_empty() {
            return Err(UnusableReply::Endless(MAX_PAGES).into());
        }
        Ok(position)
    }

    fn end_list(&mut self, UnfinishedList { all, doubt, .. }: UnfinishedList) {
        let doubt = doubt.map(|why| (why, Instant::now() + 2 * RETRY));
        self.state.send_replace(MemberWatchState::Watching { all, doubt });
    }

    async fn open_watch(&mut self, version: &str) -> Result<WatchBody, MemberWatchError> {
        let began = Instant::now();
        let body = self.send(self.requests.watch(&WatchParams::default(), version), began + PAGE_DEADLINE).await?;
        Ok(WatchBody { body, unread: Bytes::new(), since_pause: 0, deadline: began + WATCH_DEADLINE })
    }

    async fn read_event(&mut self, body: &mut WatchBody) -> Result<WatchProgress, MemberWatchError> {
        timeout_at(body.deadline, self.apply_next_line(body)).await.unwrap_or(Ok(WatchProgress::Closed))
    }

    fn failed(&mut self, failure: MemberWatchError) -> WatchRecovery {
        let why = match failure {
            MemberWatchError::Unusable(why) => self.doubt.insert(why.note(&self.doing)).clone(),
            MemberWatchError::Failed(why) => why,
        };
        self.state.send_replace(MemberWatchState::Failed(why));
        WatchRecovery::Relist(RETRY)
    }
}

impl MemberListWatch {
    async fn apply_next_line(&self, body: &mut WatchBody) -> Result<WatchProgress, MemberWatchError> {
        // If the member is gone, the next call says so.
        let Some(line) = body.next_line().await? else { return Ok(WatchProgress::Closed) };
        let (change, version) = match self.account.parse(line.len(), move || WatchLine::parse(&line)).await? {
            WatchLine::Change(change, version) => (change, version),
            WatchLine::Error(410) => return Ok(WatchProgress::Expired),
            WatchLine::Error(code) => return Err(self.call_failed(Some(code))),
        };

        let mut applied = Ok(());
        self.state.send_modify(|state| match (state, change) {
            (MemberWatchState::Watching { all, .. }, AutoscalerChange::Put(object)) => applied = all.put(object),
            (MemberWatchState::Watching { all, .. }, AutoscalerChange::Remove(name)) => all.remove(&name),
            _ => {}
        });
        applied?;
        Ok(WatchProgress::At(version))
    }

    /// The body of a successful reply. No other is read.
    async fn send(
        &self,
        request: Result<http::Request<Vec<u8>>, request::Error>,
        end: Instant,
    ) -> Result<Body, MemberWatchError> {
        let mut request = request.map_err(|_| self.call_failed(None))?.map(|_| Body::empty());
        request.extensions_mut().insert(StreamedReply);
        request.headers_mut().insert(http::header::ACCEPT_ENCODING, http::HeaderValue::from_static("identity"));

        match timeout_at(end, self.client.send(request)).await {
            Ok(Ok(response)) if response.status().is_success() => Ok(response.into_body()),
            Ok(Ok(response)) => Err(self.call_failed(Some(response.status().as_u16()))),
            Ok(Err(error)) => {
                Err(connect_failure(&error).map_or_else(|| self.call_failed(None), MemberWatchError::Failed))
            }
            Err(_) => Err(self.call_failed(None)),
        }
    }

    fn call_failed(&self, code: Option<u16>) -> MemberWatchError {
        MemberWatchError::Failed(failure(code, &self.doing))
    }
}

/// The body of a watch, read a line at a time.
pub(super) struct WatchBody {
    body: Body,
    /// The rest of the last chunk.
    unread: Bytes,
    since_pause: usize,
    deadline: Instant,
}

impl WatchBody {
    /// `None` when the connection ends.
    async fn next_line(&mut self) -> Result<Option<Vec<u8>>, UnusableReply> {
        let mut line = Vec::new();
        loop {
            let line_end = self.unread.iter().position(|byte| *byte == b'\n');
            let part = self.unread.split_to(line_end.map_or(self.unread.len(), |at| at + 1));
            if line.len() + part.len() > MAX_OBJECT {
                return Err(UnusableReply::TooLarge("a line of a watch", MAX_OBJECT));
            }
            line.extend_from_slice(&part);
            if line_end.is_some() {
                return Ok(Some(line));
            }

            if self.since_pause > BURST {
                self.since_pause -= BURST;
                sleep(PAUSE).await;
            }
            let Some(Ok(frame)) = self.body.frame().await else { return Ok(None) };
            self.unread = frame.into_data().unwrap_or_default();
            self.since_pause += self.unread.len();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn body(text: String) -> WatchBody {
        WatchBody { body: text.into_bytes().into(), unread: Bytes::new(), since_pause: 0, deadline: Instant::now() }
    }

    #[tokio::test]
    async fn a_watch_yields_whole_lines_up_to_the_limit() {
        let mut short = body("one\ntwo\ncut sh".into());
        for expected in [Some("one\n"), Some("two\n"), None] {
            assert_eq!(short.next_line().await, Ok(expected.map(Vec::from)));
        }
        let too_long = body("x".repeat(MAX_OBJECT) + "\n").next_line().await;
        assert_eq!(too_long, Err(UnusableReply::TooLarge("a line of a watch", MAX_OBJECT)));
    }
}
