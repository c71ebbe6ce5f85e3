//! The few lines of NATS's client protocol that one request and its reply take.
//!
//! The `async-nats` crate dials by itself, also the addresses that a server announces, and reads messages of any size.
//! It could not be kept within the guards.

use async_trait::async_trait;
use data_encoding::HEXLOWER;
use leeboard_core::guard::ServerAddress;
use leeboard_core::{Note, Reason};
use leeboard_net::pool::{Connector, Failure};
use leeboard_net::quote::quoted;
use leeboard_net::scan;
use leeboard_net::tcp::{Dialer, MAX_REPLY, Stream, failure, too_large};
use ring::rand::SystemRandom;
use serde::Deserialize;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

use super::login::Login;
use crate::servers::{first_to_answer, most_telling, named};

/// The longest is INFO, which lists a cluster's servers.
const MAX_LINE: u64 = 64 << 10;

/// Servers of which any one will do, since each passes a request on to the one that can answer it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Servers {
    pub addresses: Vec<ServerAddress>,
    pub dialer: Dialer,
    pub uses_tls: bool,
    pub login: Login,
    pub inbox_prefix: String,
}

#[async_trait]
impl Connector for Servers {
    type Connection = Connection;

    fn server(&self) -> String {
        named(&self.addresses)
    }

    async fn connect(&self) -> Result<Connection, Note> {
        let attempts = self.addresses.iter().map(|address| self.connect_to(address)).collect();
        first_to_answer(attempts).await.map_err(most_telling)
    }
}

/// What a server says first, always in plain text.
#[derive(Deserialize)]
pub struct Greeting {
    #[serde(default)]
    tls_required: bool,
    nonce: Option<String>,
    server_name: Option<String>,
    cluster: Option<String>,
    #[serde(default)]
    jetstream: bool,
    domain: Option<String>,
}

impl Greeting {
    /// Whether this server is one of a JetStream cluster, and that cluster is what answers for the domain.
    pub fn is_clustered(&self, domain: Option<&str>) -> bool {
        // A leaf node that stands alone gives its own name as that of its cluster.
        let is_in_cluster = self.cluster.is_some() && self.cluster != self.server_name;
        self.jetstream && is_in_cluster && (domain.is_none() || domain == self.domain.as_deref())
    }
}

impl Servers {
    async fn connect_to(&self, server: &ServerAddress) -> Result<Connection, Note> {
        let mut stream = BufReader::new(self.dialer.connect(server, false).await?);
        let Received::Info(info) = receive(&mut stream, server).await? else { return Err(not_nats(server)) };
        let greeting: Greeting = scan::object(info.as_bytes()).ok_or_else(|| not_nats(server))?;

        if self.uses_tls {
            stream = BufReader::new(self.dialer.start_tls(stream.into_inner(), server).await?);
        } else if greeting.tls_required {
            return Err(Reason::SourceFailed.note(format!("{server} takes only TLS; set tls: true")));
        }

        let inbox = format!("{}.{}", self.inbox_prefix, random_name()?);
        let mut connection =
            Connection { stream, server: server.clone(), greeting, secrets: self.login.secrets(), inbox, requests: 0 };
        connection.log_in(&self.login).await?;
        Ok(connection)
    }
}

fn random_name() -> Result<String, Note> {
    let failed = |_| Reason::SourceFailed.note("the system gives no random numbers");
    let bytes: [u8; 12] = ring::rand::generate(&SystemRandom::new()).map_err(failed)?.expose();
    Ok(HEXLOWER.encode(&bytes))
}

pub struct Connection {
    stream: BufReader<Stream>,
    pub server: ServerAddress,
    pub greeting: Greeting,
    /// What a quoted error must not repeat.
    pub secrets: Vec<String>,
    inbox: String,
    /// Each request has its own subject under the inbox, so that a second reply to one is not taken for the next's.
    requests: u64,
}

impl Connection {
    async fn log_in(&mut self, login: &Login) -> Result<(), Note> {
        let mut fields = login.fields(self.greeting.nonce.as_deref())?;
        fields["name"] = "leeboard".into();
        fields["verbose"] = false.into();
        // With both, a request that nobody listens for is answered at once, and does not have to time out.
        fields["headers"] = true.into();
        fields["no_responders"] = true.into();

        // The server confirms nothing, so a PONG with no error before it is the sign of success.
        self.send(&format!("CONNECT {fields}\r\nSUB {}.* 1\r\nPING\r\n", self.inbox)).await?;
        loop {
            if self.next().await? == Received::Pong {
                return Ok(());
            }
        }
    }

    /// Sends an empty request.
    pub async fn request(&mut self, subject: &str) -> Result<(), Failure> {
        self.requests += 1;
        self.send(&format!("PUB {subject} {} 0\r\n\r\n", self.reply_to())).await.map_err(Failure::Broken)
    }

    fn reply_to(&self) -> String {
        format!("{}.{}", self.inbox, self.requests)
    }

    /// The next reply to the last request. It is empty if nobody listens on the subject.
    pub async fn reply(&mut self) -> Result<Vec<u8>, Failure> {
        let reply_to = self.reply_to();
        loop {
            match self.next_or_error().await.map_err(Failure::Broken)? {
                Received::Message { subject, payload } if subject == reply_to => return Ok(payload),
                // The only error after which the server keeps the connection as it was.
                Received::Error(error) if error.contains("Violation for Publish") => {
                    return Err(Failure::Answered(self.note_of(&error)));
                }
                Received::Error(error) => return Err(Failure::Broken(self.note_of(&error))),
                _ => {}
            }
        }
    }

    async fn next(&mut self) -> Result<Received, Note> {
        match self.next_or_error().await? {
            Received::Error(error) => Err(self.note_of(&error)),
            other => Ok(other),
        }
    }

    /// A PING that came between two requests is answered here too. The server allows minutes for that.
    async fn next_or_error(&mut self) -> Result<Received, Note> {
        let received = receive(&mut self.stream, &self.server).await?;
        if received == Received::Ping {
            self.send("PONG\r\n").await?;
        }
        Ok(received)
    }

    async fn send(&mut self, lines: &str) -> Result<(), Note> {
        let broken = |error: std::io::Error| failure(&self.server, &error);
        self.stream.write_all(lines.as_bytes()).await.map_err(broken)?;
        self.stream.flush().await.map_err(broken)
    }

    fn note_of(&self, error: &str) -> Note {
        let lower = error.to_ascii_lowercase();
        let (reason, fix) = if lower.contains("permissions violation") {
            (Reason::SourceRefused, "allow the user this subject")
        } else if lower.contains("authorization") || lower.contains("authentication") {
            (Reason::SourceRefused, "check authSecretRef")
        } else {
            (Reason::SourceFailed, "check the server")
        };
        reason.note(format!("{} answered with an error{}; {fix}", self.server, quoted(Some(error), &self.secrets)))
    }
}

#[derive(Debug, PartialEq)]
enum Received {
    Info(String),
    Message { subject: String, payload: Vec<u8> },
    Error(String),
    Ping,
    Pong,
    Ok,
}

async fn receive(stream: &mut (impl AsyncBufRead + Unpin), server: &ServerAddress) -> Result<Received, Note> {
    let broken = |error: std::io::Error| failure(server, &error);
    let mut line = Vec::new();
    if stream.take(MAX_LINE).read_until(b'\n', &mut line).await.map_err(broken)? == 0 {
        return Err(Reason::SourceFailed.note(format!("{server} closed the connection; check the server")));
    }
    let line = str::from_utf8(&line).ok().and_then(|line| line.strip_suffix("\r\n")).ok_or_else(|| not_nats(server))?;

    let (operation, rest) = line.split_once(' ').unwrap_or((line, ""));
    match operation {
        "INFO" => Ok(Received::Info(rest.to_owned())),
        "-ERR" => Ok(Received::Error(rest.trim_matches('\'').to_owned())),
        "PING" => Ok(Received::Ping),
        "PONG" => Ok(Received::Pong),
        "+OK" => Ok(Received::Ok),
        "MSG" | "HMSG" => {
            let (subject, headers, total) = sizes(operation, rest).ok_or_else(|| not_nats(server))?;
            if total > MAX_REPLY {
                return Err(too_large());
            }
            let mut body = vec![0; total + "\r\n".len()];
            stream.read_exact(&mut body).await.map_err(broken)?;
            Ok(Received::Message { subject: subject.to_owned(), payload: body[headers..total].to_vec() })
        }
        _ => Err(not_nats(server)),
    }
}

/// A message's subject, the size of its headers, and its size with them. The sizes are the last words of its line.
fn sizes<'a>(operation: &str, arguments: &'a str) -> Option<(&'a str, usize, usize)> {
    let mut words = arguments.split_ascii_whitespace();
    let subject = words.next()?;
    let total = words.next_back()?.parse().ok()?;
    let headers = if operation == "HMSG" { words.next_back()?.parse().ok()? } else { 0 };
    (headers <= total).then_some((subject, headers, total))
}

fn not_nats(server: &ServerAddress) -> Note {
    Reason::BadReply.note(format!("{server} does not answer as the client port of NATS does; check the address"))
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn parse(mut sent: &[u8]) -> Result<Received, Note> {
        receive(&mut sent, &ServerAddress::new("nats", 4222).unwrap()).await
    }

    #[test]
    fn a_greeting_tells_whether_a_cluster_will_answer() {
        let member = r#"{"server_name": "n0", "cluster": "c", "jetstream": true, "domain": "hub"}"#;
        for (greeting, domain, expected) in [
            (member, None, true),
            (member, Some("hub"), true),
            (member, Some("leaf"), false),
            (r#"{"server_name": "n0", "cluster": "c"}"#, None, false),
            (r#"{"server_name": "leaf", "cluster": "leaf", "jetstream": true}"#, None, false),
            (r#"{"server_name": "n0", "jetstream": true}"#, None, false),
        ] {
            let parsed: Greeting = scan::object(greeting.as_bytes()).unwrap();
            assert_eq!(parsed.is_clustered(domain), expected, "{greeting} {domain:?}");
        }
    }

    #[tokio::test]
    async fn a_message_is_read_by_its_size_and_without_its_headers() {
        for (sent, payload) in [
            ("MSG inbox 1 4\r\na\r\nb\r\n", "a\r\nb"),
            ("MSG inbox 1 reply  2\r\n{}\r\n", "{}"),
            ("HMSG inbox 1 12 14\r\nNATS/1.0\r\n\r\n{}\r\n", "{}"),
            ("HMSG inbox 1 16 16\r\nNATS/1.0 503\r\n\r\n\r\n", ""),
        ] {
            let expected = Received::Message { subject: "inbox".into(), payload: payload.into() };
            assert_eq!(parse(sent.as_bytes()).await, Ok(expected));
        }
    }

    #[tokio::test]
    async fn what_is_endless_or_not_from_nats_is_refused_and_not_repeated() {
        let endless = "INFO private".repeat(10_000);
        for sent in ["220 private\r\n", "MSG private 1 99999999999\r\n", "HMSG private 1 9 2\r\n", "MSG\r\n", &endless]
        {
            let note = parse(sent.as_bytes()).await.unwrap_err();
            assert!(note.reason == Reason::BadReply && !note.message.contains("private"), "{note:?}");
        }
    }
}
