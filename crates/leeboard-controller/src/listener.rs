//! Opens the ports of the probes and the webhook.

use std::net::{SocketAddr, TcpListener};
use std::time::Duration;

use crate::error::Error;

/// How long a connection may stay silent on the probes' port, and during a handshake or a request's body
/// on the webhook's.
pub const IDLE: Duration = Duration::from_secs(10);

pub fn listen(flag: &str, address: SocketAddr) -> Result<TcpListener, Error> {
    let listener = TcpListener::bind(address).and_then(|listener| listener.set_nonblocking(true).map(|()| listener));
    listener.map_err(Error::during(format!("listen on {address} ({flag})")))
}
