//! What JetStream says about a consumer, and the request for it. Only the answer of the consumer's leader counts.

use std::fmt;

use async_trait::async_trait;
use jiff::Timestamp;
use leeboard_core::replicas::Sample;
use leeboard_core::{Note, Quantity, Reason};
use leeboard_net::pool::{Failure, Query};
use leeboard_net::quote::quoted;
use leeboard_net::scan;
use serde::Deserialize;

use super::connection::{Connection, Servers};

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Consumer {
    pub stream: String,
    pub name: String,
}

impl fmt::Display for Consumer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "consumer {} of stream {}", self.name, self.stream)
    }
}

/// The client port and the monitoring port give it in the same form.
#[derive(Clone, Deserialize)]
pub struct ConsumerInfo {
    num_pending: u64,
    num_ack_pending: u64,
    cluster: Option<Cluster>,
}

#[derive(Clone, Deserialize)]
struct Cluster {
    #[serde(default)]
    leader: String,
}

impl ConsumerInfo {
    pub fn backlog(&self, at: Timestamp) -> Result<Sample, Note> {
        let messages = self.num_pending.saturating_add(self.num_ack_pending);
        let messages = i64::try_from(messages).map_err(|_| scan::malformed())?;
        Ok(Sample::instant(Quantity::whole(messages), at))
    }

    /// The name of a server. It is empty during an election, and absent outside a cluster.
    pub fn leader(&self) -> Option<&str> {
        self.cluster.as_ref().map(|cluster| cluster.leader.as_str())
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct InfoRequest {
    pub domain: Option<String>,
    pub consumer: Consumer,
}

#[async_trait]
impl Query<Servers> for InfoRequest {
    type Answer = Sample;

    async fn run(&self, connection: &mut Connection) -> Result<Sample, Failure> {
        let api = self.domain.as_ref().map_or_else(|| "$JS.API".to_owned(), |domain| format!("$JS.{domain}.API"));
        let subject = format!("{api}.CONSUMER.INFO.{}.{}", self.consumer.stream, self.consumer.name);

        let at = Timestamp::now();
        let is_clustered = connection.greeting.is_clustered(self.domain.as_deref());
        connection.request(&subject).await?;
        loop {
            let reply = connection.reply().await?;
            if reply.is_empty() {
                let message = format!("no JetStream answers at {}; check that it is on, and domain", connection.server);
                return Err(Failure::Answered(Reason::SourceFailed.note(message)));
            }
            let info = self.info_in(&reply, &connection.secrets).map_err(Failure::Answered)?;

            // A member that has yet to start its replica answers too, with counts of zero and nothing on its cluster.
            let is_placeholder = is_clustered && info.leader().is_none();
            if !is_placeholder {
                return info.backlog(at).map_err(Failure::Answered);
            }
        }
    }
}

#[derive(Deserialize)]
struct Refusal {
    error: ApiError,
}

#[derive(Deserialize)]
struct ApiError {
    code: u16,
    description: Option<String>,
}

impl InfoRequest {
    fn info_in(&self, reply: &[u8], secrets: &[String]) -> Result<ConsumerInfo, Note> {
        let consumer = &self.consumer;
        if let Some(Refusal { error }) = scan::object(reply) {
            let (reason, fix) = match error.code {
                404 => (Reason::QueueNotFound, "check the names, and the user's account"),
                _ => (Reason::SourceFailed, "check the servers, and the user's account"),
            };
            let quote = quoted(error.description.as_deref(), secrets);
            return Err(reason.note(format!("JetStream cannot report on {consumer}{quote}; {fix}")));
        }

        let info: ConsumerInfo = scan::object(reply).ok_or_else(scan::malformed)?;
        if info.leader() == Some("") {
            return Err(Reason::SourceFailed.note(format!("{consumer} has no leader; check the servers")));
        }
        Ok(info)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_answer_from_a_leader_is_a_backlog() {
        let request =
            InfoRequest { domain: None, consumer: Consumer { stream: "jobs".into(), name: "workers".into() } };
        for (reply, expected) in [
            (r#"{"num_pending": 4, "num_ack_pending": 3}"#, Ok(7)),
            (r#"{"num_pending": 4, "num_ack_pending": 3, "cluster": {"leader": "n1"}}"#, Ok(7)),
            (r#"{"num_pending": 0, "num_ack_pending": 0, "cluster": {"name": "c"}}"#, Err(Reason::SourceFailed)),
            (r#"{"num_pending": 18446744073709551615, "num_ack_pending": 3}"#, Err(Reason::BadReply)),
            (r#"{"num_pending": 4}"#, Err(Reason::BadReply)),
            (r#"{"error": {"code": 404}}"#, Err(Reason::QueueNotFound)),
            (r#"{"error": {"code": 503}, "num_pending": 0, "num_ack_pending": 0}"#, Err(Reason::SourceFailed)),
        ] {
            let backlog = request.info_in(reply.as_bytes(), &[]).and_then(|info| info.backlog(Timestamp::UNIX_EPOCH));
            let backlog = backlog.map(|sample| sample.value).map_err(|note| note.reason);
            assert_eq!(backlog, expected.map(Quantity::whole), "{reply}");
        }
    }
}
