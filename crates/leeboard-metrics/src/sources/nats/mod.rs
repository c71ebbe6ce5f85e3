//! The Nats source: a JetStream consumer's backlog, from the client port or from the monitoring port.

mod connection;
mod consumer;
mod login;
mod monitoring;
mod nkey;
mod reports;
mod spec;

use async_trait::async_trait;
use leeboard_core::replicas::{Reading, Sample};
use leeboard_core::{Note, Reason};
use leeboard_fields::Invalid;
use leeboard_net::tcp::Credentials;

use self::connection::Servers;
use self::consumer::{Consumer, InfoRequest};
use self::login::Login;
use self::monitoring::Monitoring;
pub use self::spec::NatsSpec;
use self::spec::is_name;
use crate::placeholder::fill;
use crate::reader::ReadContext;
use crate::servers::{in_time, listed};
use crate::source::{Description, Source};

const DEFAULT_PORT: u16 = 4222;
/// The account of a server that has no others.
const GLOBAL_ACCOUNT: &str = "$G";

#[async_trait]
impl Source for NatsSpec {
    fn describe(&self, _has_placeholder: bool) -> Result<Description, Invalid> {
        self.check()?;
        Description::of_total("nats", &self.target, &None)
    }

    async fn read(&self, context: &ReadContext<'_>) -> Result<Reading, Note> {
        let credentials = context.credentials(&self.auth_secret_ref).await?;
        context.each_zone(|zone| self.read_one(context, &credentials, zone)).await
    }
}

impl NatsSpec {
    async fn read_one(
        &self,
        context: &ReadContext<'_>,
        credentials: &Credentials<'_>,
        zone: Option<&str>,
    ) -> Result<Sample, Note> {
        let consumer = Consumer { stream: name_in(&self.stream, zone)?, name: name_in(&self.consumer, zone)? };
        let uses_tls = self.tls.unwrap_or(false);

        if let Some(monitoring) = &self.monitoring {
            let account = match &monitoring.account {
                Some(account) => fill(account, zone, str::to_owned),
                None => credentials.get("account")?.unwrap_or(GLOBAL_ACCOUNT).to_owned(),
            };
            let addresses = listed(&self.addresses, credentials, zone, |_| if uses_tls { 443 } else { 80 })?;
            let monitoring = Monitoring { context, credentials, uses_tls, timeout: self.timeout, account, consumer };
            return in_time(self.timeout, monitoring.read(&addresses)).await;
        }

        let servers = Servers {
            addresses: listed(&self.addresses, credentials, zone, |_| DEFAULT_PORT)?,
            dialer: credentials.dialer(&context.reader.net)?,
            uses_tls,
            login: Login::from(credentials, self.username.as_deref())?,
            inbox_prefix: self.inbox_prefix.clone().unwrap_or_else(|| "_INBOX".into()),
        };
        let domain = self.domain.as_ref().map(|domain| name_in(domain, zone)).transpose()?;
        context.query(&servers, InfoRequest { domain, consumer }, self.timeout).await
    }
}

/// A zone's name may have a dot, which would be read as the end of this name.
fn name_in(template: &str, zone: Option<&str>) -> Result<String, Note> {
    let name = fill(template, zone, str::to_owned);
    if !is_name(&name) {
        return Err(Reason::QueueNotFound.note(format!("{name:?} cannot be a name in NATS; check the zone's name")));
    }
    Ok(name)
}
