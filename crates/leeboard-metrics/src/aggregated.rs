//! Calls the API server, and the metrics APIs that it passes on to an adapter.

use std::time::Duration;

use http::StatusCode;
use jiff::Timestamp;
use kube::client::Body;
use leeboard_core::{Note, Reason};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, timeout_at};

use leeboard_net::budget::{Account, Unreceived, no_permit};
use leeboard_net::http::Reply;
use leeboard_net::quote::quoted;
use leeboard_net::scan::{self, Text};

const DEADLINE: Duration = Duration::from_secs(10);
/// The metrics of some 40,000 pods, since these APIs have no pages.
const MAX_REPLY: usize = 32 << 20;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct MetricsApi {
    pub name: &'static str,
    /// What usually serves it.
    pub server: &'static str,
}

/// A list, with its items still as text, so that an odd one can be set aside.
#[derive(Deserialize)]
pub(crate) struct List<'a> {
    #[serde(borrow)]
    pub metadata: Option<&'a RawValue>,
    pub items: Option<&'a RawValue>,
}

impl MetricsApi {
    pub fn missing(self) -> Note {
        Reason::MetricsApiMissing.note(format!("the cluster does not serve {}; install {}", self.name, self.server))
    }

    fn note(self, reason: Reason, why: &str) -> Note {
        reason.note(format!("{} {why}; check {}", self.name, self.server))
    }

    /// The reply to a GET of a whole path, whatever its status. `BadReply` means that it was too large.
    pub async fn fetch(self, client: kube::Client, path: String, account: Account) -> Result<Reply, Note> {
        let request = http::Request::get(path).body(Body::empty());
        let request = request.map_err(|_| self.note(Reason::SourceFailed, "cannot be asked for this name"))?;
        let late = || self.note(Reason::SourceTimedOut, &format!("gave no answer in {DEADLINE:?}"));
        let broken = |error: kube::Error| self.note(Reason::SourceFailed, &format!("could not be reached ({error})"));

        let (at, end) = (Timestamp::now(), Instant::now() + DEADLINE);
        let (head, body) =
            timeout_at(end, client.send(request)).await.map_err(|_| late())?.map_err(broken)?.into_parts();
        let (body, reservation) = account.receive(body, MAX_REPLY, end).await.map_err(|why| match why {
            Unreceived::TooLarge => self.note(Reason::BadReply, &format!("sent over {} MiB", MAX_REPLY >> 20)),
            Unreceived::TimedOut => late(),
            Unreceived::NoPermit => no_permit(),
            Unreceived::Broken(error) => broken(error),
        })?;
        Ok(Reply { status: head.status, headers: head.headers, body, at, reservation })
    }

    /// The object in a reply. `None` is a 404.
    pub fn parse<'a, T: Deserialize<'a>>(self, reply: &'a Reply) -> Result<Option<T>, Note> {
        if reply.status == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        if !reply.status.is_success() {
            let why = format!("answered HTTP {}{}", reply.status.as_u16(), quote_status(reply));
            return Err(self.note(Reason::SourceFailed, &why));
        }
        let wrong = || self.note(Reason::SourceFailed, "sent a reply of the wrong shape");
        scan::object(&reply.body).map(Some).ok_or_else(wrong)
    }
}

/// The message of a Kubernetes `Status`. Any other body may be a proxy's page, and is not shown.
pub(crate) fn quote_status(reply: &Reply) -> String {
    #[derive(Deserialize)]
    struct Status<'a> {
        #[serde(borrow)]
        kind: Text<'a>,
        message: Text<'a>,
    }
    let status = scan::object::<Status>(&reply.body).filter(|status| status.kind.0 == "Status");
    quoted(status.as_ref().map(|status| &*status.message.0), &[])
}
