//! One connection to one broker: framing, and the choice of each request's version.

use std::io;

use bytes::Bytes;
use kafka_protocol::error::ParseResponseErrorCode;
use kafka_protocol::messages::{ApiVersionsRequest, RequestHeader};
use kafka_protocol::protocol::{Decodable, Encodable, StrBytes};
use leeboard_core::guard::ServerAddress;
use leeboard_core::{Note, Reason};
use leeboard_net::pool::Failure;
use leeboard_net::tcp::{self, MAX_REPLY, Stream};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::layout::{self, KnownRequest, MAX_ITEMS};

pub(super) struct Broker {
    pub address: ServerAddress,
    stream: Stream,
    /// The key of each type of request that it serves, with the lowest and the highest version.
    offered: Vec<(i16, i16, i16)>,
    correlation_id: i32,
}

impl Broker {
    pub async fn greet(address: ServerAddress, stream: Stream) -> Result<Self, Failure> {
        let mut broker = Self { address, stream, offered: Vec::new(), correlation_id: 0 };

        let reply = broker.call_in_version(&ApiVersionsRequest::default(), 0).await?;
        broker.check(reply.error_code, "its versions")?;
        broker.offered = reply.api_keys.iter().map(|api| (api.api_key, api.min_version, api.max_version)).collect();
        Ok(broker)
    }

    /// Sends a request in the highest version that both sides speak.
    pub async fn call<R: KnownRequest>(&mut self, request: &R) -> Result<R::Response, Failure> {
        let is_offered = |version: &i16| {
            self.offered.iter().any(|(key, lowest, highest)| *key == R::KEY && (lowest..=highest).contains(&version))
        };
        let Some(version) = R::SPOKEN.rev().find(is_offered) else {
            let (address, name, lowest, highest) = (&self.address, R::NAME, *R::SPOKEN.start(), *R::SPOKEN.end());
            let why = format!("{address} serves no {name} request of version {lowest} to {highest}; use Kafka 2 to 4");
            return Err(Failure::Broken(Reason::BadReply.note(why)));
        };
        self.call_in_version(request, version).await
    }

    /// Fails on any of Kafka's error codes. `subject` is what was asked about, such as "topic orders".
    pub fn check(&self, error_code: i16, subject: &str) -> Result<(), Failure> {
        use kafka_protocol::ResponseError::{GroupAuthorizationFailed, TopicAuthorizationFailed};

        let address = &self.address;
        let note = match error_code.err() {
            None => return Ok(()),
            Some(TopicAuthorizationFailed | GroupAuthorizationFailed) => {
                Reason::SourceRefused.note(format!("{address} denies access to {subject}; allow Describe on it"))
            }
            Some(error) => Reason::SourceFailed.note(format!("{address} answered {error:?} about {subject}")),
        };
        Err(Failure::Answered(note))
    }

    async fn call_in_version<R: KnownRequest>(&mut self, request: &R, version: i16) -> Result<R::Response, Failure> {
        self.correlation_id = self.correlation_id.wrapping_add(1);
        let header = RequestHeader::default()
            .with_request_api_key(R::KEY)
            .with_request_api_version(version)
            .with_correlation_id(self.correlation_id)
            .with_client_id(Some(StrBytes::from_static_str("leeboard")));

        let mut message = Vec::new();
        if header.encode(&mut message, R::header_version(version)).and(request.encode(&mut message, version)).is_err() {
            return Err(Failure::Answered(Reason::SourceFailed.note(format!("a name is too long for {}", R::NAME))));
        }

        let mut reply = self.exchange(&message).await.map_err(Failure::Broken)?;
        let fits = layout::fits(R::REPLY, version, &reply);
        let decoded = fits.then(|| R::Response::decode(&mut reply, version).ok()).flatten();
        decoded.ok_or_else(|| {
            let (address, name) = (&self.address, R::NAME);
            let why = format!("the {name} reply of {address} is malformed, or has over {MAX_ITEMS} partitions");
            Failure::Broken(Reason::BadReply.note(why))
        })
    }

    /// Returns the reply without its header.
    async fn exchange(&mut self, message: &[u8]) -> Result<Bytes, Note> {
        let Self { address, stream, .. } = self;
        let failed = |error: io::Error| match error.kind() {
            // That is all that a broker does about a client that lacks TLS or has not logged in.
            io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset => Reason::SourceFailed
                .note(format!("{address} closed the connection; if that goes on, check tls, sasl and the Secret")),
            _ => tcp::failure(address, &error),
        };

        let framed = [&(message.len() as u32).to_be_bytes(), message].concat();
        stream.write_all(&framed).await.map_err(failed)?;
        stream.flush().await.map_err(failed)?;

        let length = stream.read_u32().await.map_err(failed)? as usize;
        let correlation_id = stream.read_i32().await;
        let Some(length) = length.checked_sub(4).filter(|_| correlation_id.ok() == Some(self.correlation_id)) else {
            return Err(Reason::BadReply.note(format!("{address} does not answer as Kafka; check the port, and tls")));
        };
        if length > MAX_REPLY {
            return Err(tcp::too_large());
        }

        let mut reply = vec![0; length];
        stream.read_exact(&mut reply).await.map_err(failed)?;
        Ok(reply.into())
    }
}
