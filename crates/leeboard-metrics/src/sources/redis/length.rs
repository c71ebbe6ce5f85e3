//! Reads the length of one key from one server. It uses no script, so that a user who may only read can run it.

use async_trait::async_trait;
use jiff::Timestamp;
use leeboard_core::guard::ServerAddress;
use leeboard_core::replicas::Sample;
use leeboard_core::{Quantity, Reason};
use leeboard_net::pool::{Failure, Query};
use leeboard_net::quote::quoted;
use redis::{Cmd, Value};

use super::connection::{Connection, Servers, count, text};
use super::spec::StreamSpec;
use super::stream;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Length {
    pub database: u16,
    pub key: String,
    pub stream: Option<StreamSpec>,
    /// An ASK redirection led here.
    pub is_asking: bool,
}

#[derive(Clone)]
pub enum Found {
    Here(Sample),
    Elsewhere(Redirection),
}

/// A cluster's answer for a key that another node has.
#[derive(Clone, Debug, PartialEq)]
pub struct Redirection {
    pub to: ServerAddress,
    /// The key's slot is on its way there, and that node answers only a command that follows ASKING.
    pub is_ask: bool,
}

#[async_trait]
impl Query<Servers> for Length {
    type Answer = Found;

    async fn run(&self, connection: &mut Connection) -> Result<Found, Failure> {
        let at = Timestamp::now();
        connection.select(self.database).await?;

        let mut key = Key { connection, name: &self.key, is_asking: self.is_asking };
        match length_of(&mut key, self.stream.as_ref()).await {
            Ok(length) => Ok(Found::Here(Sample::instant(Quantity::whole(length), at))),
            Err(Interrupted::KeyIsGone) => Ok(Found::Here(Sample::instant(Quantity::whole(0), at))),
            Err(Interrupted::Redirected(redirection)) => Ok(Found::Elsewhere(redirection)),
            Err(Interrupted::Failed(failure)) => Err(failure),
        }
    }
}

async fn length_of(key: &mut Key<'_>, stream: Option<&StreamSpec>) -> Result<i64, Interrupted> {
    let reply = key.call(redis::cmd("TYPE").arg(key.name)).await?;
    let key_type = text(&reply).ok_or_else(|| key.odd_reply())?;

    let fix = match (key_type, stream) {
        // Redis deletes a list when its last item is taken.
        ("none", _) => return Ok(0),
        ("list", None) => return key.count("LLEN").await,
        ("zset", None) => return key.count("ZCARD").await,
        ("set", None) => return key.count("SCARD").await,
        ("hash", None) => return key.count("HLEN").await,
        ("stream", Some(stream)) => return stream::backlog(key, stream).await,
        ("stream", None) => "set stream.group, or stream: {} for its length",
        (_, None) => "name a list, a set, a sorted set or a hash",
        (_, Some(_)) => "name a stream, or remove the field stream",
    };
    let message = format!("the key {} has the wrong type{}; {fix}", key.name, quoted(Some(key_type), &[]));
    Err(Interrupted::Failed(Failure::Answered(Reason::BadReply.note(message))))
}

/// A key, and the connection to the server that should have it.
pub struct Key<'a> {
    pub connection: &'a mut Connection,
    pub name: &'a str,
    is_asking: bool,
}

/// Why a read ended early. A key can move or go between any two commands.
pub enum Interrupted {
    KeyIsGone,
    Redirected(Redirection),
    Failed(Failure),
}

impl Key<'_> {
    pub async fn call(&mut self, command: &Cmd) -> Result<Value, Interrupted> {
        if self.is_asking {
            self.connection.call(&redis::cmd("ASKING")).await.map_err(Interrupted::Failed)?;
        }
        let reply = self.connection.send(command).await.map_err(|note| Interrupted::Failed(Failure::Broken(note)))?;
        let Value::ServerError(error) = reply else { return Ok(reply) };

        Err(match (error.code(), error.details().unwrap_or_default()) {
            (code @ ("MOVED" | "ASK"), details) => match redirected_to(details, &self.connection.server) {
                Some(to) => Interrupted::Redirected(Redirection { to, is_ask: code == "ASK" }),
                None => self.odd_reply(),
            },
            ("ERR", "no such key") => Interrupted::KeyIsGone,
            _ => Interrupted::Failed(self.connection.failure_of(&error)),
        })
    }

    /// Runs a command that takes only the key and gives a count.
    pub async fn count(&mut self, command: &str) -> Result<i64, Interrupted> {
        let reply = self.call(redis::cmd(command).arg(self.name)).await?;
        count(&reply).ok_or_else(|| self.odd_reply())
    }

    pub fn odd_reply(&self) -> Interrupted {
        Interrupted::Failed(self.connection.odd_reply())
    }
}

/// Reads `SLOT HOST:PORT`. An IPv6 address has no brackets there, and an empty host is that of the node that answered.
fn redirected_to(details: &str, from: &ServerAddress) -> Option<ServerAddress> {
    let (_slot, address) = details.split_once(' ')?;
    let (host, port) = address.rsplit_once(':')?;
    let host = if host.is_empty() { from.host() } else { host.to_owned() };
    ServerAddress::new(&host, port.parse().ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirection_names_a_tcp_server_or_nothing() {
        let from = ServerAddress::new("redis-0", 6379).unwrap();
        for (details, expected) in [
            ("3999 10.0.0.7:6381", Some("10.0.0.7:6381")),
            ("3999 redis-1.redis:6379", Some("redis-1.redis:6379")),
            ("3999 fd12::7:6381", Some("[fd12::7]:6381")),
            ("3999 :6380", Some("redis-0:6380")),
            ("3999 ?:6380", None),
            ("3999 /run/redis.sock:0", None),
            ("3999", None),
        ] {
            let address = redirected_to(details, &from).map(|address| address.to_string());
            assert_eq!(address.as_deref(), expected, "{details}");
        }
    }
}
