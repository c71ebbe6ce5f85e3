//! A connection to Redis: logging in, sending a command, and what an error in reply means.
//!
//! The `redis` crate only encodes and parses here. Its own clients would dial addresses that the guards have not seen.

use async_trait::async_trait;
use leeboard_core::guard::ServerAddress;
use leeboard_core::{Note, Reason};
use leeboard_net::pool::{Connector, Failure};
use leeboard_net::quote::quoted;
use leeboard_net::tcp::{Dialer, MAX_REPLY, Stream, failure, too_large};
use redis::{Cmd, ServerError, Value};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

use crate::servers::{first_to_answer, most_telling, named};

/// Servers of which any one will do.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Servers {
    pub addresses: Vec<ServerAddress>,
    pub dialer: Dialer,
    pub uses_tls: bool,
    pub login: Login,
}

/// It has no `Debug`, so that it cannot be logged.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Login {
    pub username: Option<String>,
    pub password: Option<String>,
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

impl Servers {
    pub async fn connect_to(&self, address: &ServerAddress) -> Result<Connection, Note> {
        let stream = self.dialer.connect(address, self.uses_tls).await?;
        let secrets = self.login.password.iter().cloned().collect();
        let mut connection = Connection { stream, server: address.clone(), secrets, database: 0, last_reply_size: 0 };
        connection.log_in(&self.login).await?;
        Ok(connection)
    }
}

pub struct Connection {
    stream: Stream,
    pub server: ServerAddress,
    /// What a quoted error must not repeat.
    secrets: Vec<String>,
    database: u16,
    /// In bytes.
    pub last_reply_size: usize,
}

impl Connection {
    async fn log_in(&mut self, login: &Login) -> Result<(), Note> {
        let mut command = Cmd::new();
        match (login.username.as_deref(), login.password.as_deref()) {
            // Only an answer tells a server that works from one that hangs.
            (None, None) => command.arg("PING"),
            (None, Some(password)) => command.arg("AUTH").arg(password),
            (Some(username), password) => command.arg("AUTH").arg(username).arg(password.unwrap_or_default()),
        };
        let Value::ServerError(error) = self.send(&command).await? else { return Ok(()) };

        let details = error.details().unwrap_or_default();
        let needs_no_password = details.contains("without any password") || details.contains("no password is set");
        let may_not_ping = error.code() == "NOPERM";
        if needs_no_password || may_not_ping { Ok(()) } else { Err(self.note_of(&error)) }
    }

    /// Scalers with different databases share a connection, so each selects its own.
    pub async fn select(&mut self, database: u16) -> Result<(), Failure> {
        if database != self.database {
            self.call(redis::cmd("SELECT").arg(database)).await?;
            self.database = database;
        }
        Ok(())
    }

    /// The reply, unless it is an error.
    pub async fn call(&mut self, command: &Cmd) -> Result<Value, Failure> {
        match self.send(command).await.map_err(Failure::Broken)? {
            Value::ServerError(error) => Err(self.failure_of(&error)),
            reply => Ok(reply),
        }
    }

    /// The reply, even if it is an error.
    pub async fn send(&mut self, command: &Cmd) -> Result<Value, Note> {
        let broken = |error: std::io::Error| failure(&self.server, &error);
        self.stream.write_all(&command.get_packed_command()).await.map_err(broken)?;
        self.stream.flush().await.map_err(broken)?;

        let (reply, size) = receive(&mut self.stream, &self.server).await?;
        self.last_reply_size = size;
        Ok(reply)
    }

    pub fn failure_of(&self, error: &ServerError) -> Failure {
        match error.code() {
            // A new connection may reach a server that is in better shape, or that takes the login.
            "LOADING" | "MASTERDOWN" | "CLUSTERDOWN" | "NOAUTH" => Failure::Broken(self.note_of(error)),
            _ => Failure::Answered(self.note_of(error)),
        }
    }

    fn note_of(&self, error: &ServerError) -> Note {
        let details = error.details().unwrap_or_default();
        let wrong_login = (Reason::SourceRefused, "check the user and the password in authSecretRef");
        let (reason, fix) = match error.code() {
            "NOAUTH" | "WRONGPASS" | "DENIED" => wrong_login,
            // Before Redis 6 it had no code of its own.
            "ERR" if details.starts_with("invalid password") => wrong_login,
            "NOPERM" => (Reason::SourceRefused, "allow the user this command and this key"),
            "WRONGTYPE" => (Reason::BadReply, "check key"),
            _ => (Reason::SourceFailed, "check the server and the metric's fields"),
        };
        let quote = quoted(Some(&format!("{} {details}", error.code())), &self.secrets);
        reason.note(format!("{} answered with an error{quote}; {fix}", self.server))
    }

    pub fn odd_reply(&self) -> Failure {
        Failure::Broken(not_redis(&self.server))
    }
}

/// One reply and its size. The parser's own messages repeat what it received, so none of them is passed on.
async fn receive(stream: impl AsyncRead + Unpin, server: &ServerAddress) -> Result<(Value, usize), Note> {
    let mut limited = stream.take(MAX_REPLY as u64);
    let mut decoder = Default::default();
    match redis::parse_redis_value_async(&mut decoder, &mut limited).await {
        Ok(reply) => Ok((reply, MAX_REPLY - limited.limit() as usize)),
        Err(_) if limited.limit() == 0 => Err(too_large()),
        Err(error) if error.is_io_error() => {
            Err(Reason::SourceFailed.note(format!("{server} closed the connection; check the server, and tls")))
        }
        Err(_) => Err(not_redis(server)),
    }
}

fn not_redis(server: &ServerAddress) -> Note {
    Reason::BadReply.note(format!("{server} does not answer as Redis does; check the address, and tls"))
}

/// The text of a reply that is a string.
pub fn text(reply: &Value) -> Option<&str> {
    match reply {
        Value::SimpleString(text) => Some(text),
        Value::BulkString(bytes) => str::from_utf8(bytes).ok(),
        _ => None,
    }
}

/// The number in a reply that is a count.
pub fn count(reply: &Value) -> Option<i64> {
    match reply {
        Value::Int(count @ 0..) => Some(*count),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_reply_that_is_endless_or_not_from_redis_is_refused_and_not_repeated() {
        let server = ServerAddress::new("redis", 6379).unwrap();
        let endless = [b"$999999999999\r\n".as_slice(), &vec![b'x'; MAX_REPLY]].concat();
        let nested = b"*1\r\n".repeat(1000);

        for (sent, reason) in [
            (b"HTTP/1.1 400 private\r\n".as_slice(), Reason::BadReply),
            (b":private\r\n", Reason::BadReply),
            (&endless, Reason::BadReply),
            (&nested, Reason::BadReply),
            (b"*999999999999\r\n:1\r\n", Reason::SourceFailed),
            (b"", Reason::SourceFailed),
        ] {
            let note = receive(sent, &server).await.unwrap_err();
            assert_eq!(note.reason, reason, "{note:?}");
            assert!(!note.message.contains("private"), "{note:?}");
        }
    }
}
