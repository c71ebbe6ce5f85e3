//! Asks Sentinel which server is the master.

use async_trait::async_trait;
use leeboard_core::guard::ServerAddress;
use leeboard_core::{Note, Reason};
use leeboard_net::pool::{Connector, Failure, Query};
use redis::Value;

use super::connection::{Connection, Servers, text};
use crate::servers::{first_to_answer, most_telling};

/// Sentinels, of which any one that knows the master will do.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Sentinels {
    pub servers: Servers,
    pub master: String,
}

#[async_trait]
impl Connector for Sentinels {
    type Connection = Connection;

    fn server(&self) -> String {
        self.servers.server()
    }

    async fn connect(&self) -> Result<Connection, Note> {
        let attempts = self.servers.addresses.iter().map(|address| self.connect_to(address)).collect();
        first_to_answer(attempts).await.map_err(most_telling)
    }
}

impl Sentinels {
    async fn connect_to(&self, address: &ServerAddress) -> Result<Connection, Note> {
        let mut connection = self.servers.connect_to(address).await?;
        match MasterAddress(self.master.clone()).run(&mut connection).await {
            Ok(_) => Ok(connection),
            Err(Failure::Answered(note) | Failure::Broken(note)) => Err(note),
        }
    }
}

/// Where the master of this name is.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct MasterAddress(pub String);

#[async_trait]
impl Query<Sentinels> for MasterAddress {
    type Answer = ServerAddress;

    async fn run(&self, connection: &mut Connection) -> Result<ServerAddress, Failure> {
        match connection.call(redis::cmd("SENTINEL").arg("get-master-addr-by-name").arg(&self.0)).await? {
            // Another Sentinel may know it, so this connection is given up.
            Value::Nil => {
                let message = format!("the Sentinel {} has no such master; check sentinel.master", connection.server);
                Err(Failure::Broken(Reason::SourceFailed.note(message)))
            }
            reply => address_in(&reply).ok_or_else(|| connection.odd_reply()),
        }
    }
}

fn address_in(reply: &Value) -> Option<ServerAddress> {
    let [host, port] = reply.as_sequence()? else { return None };
    ServerAddress::new(text(host)?, text(port)?.parse().ok()?).ok()
}
