//! Connects and logs in, with TLS as libpq's `sslmode` has it.

use std::future::poll_fn;
use std::pin::pin;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use async_trait::async_trait;
use futures::FutureExt;
use leeboard_core::guard::ServerAddress;
use leeboard_core::{Note, Reason};
use leeboard_net::pool::Connector;
use leeboard_net::tcp::{Dialer, Stream, failure};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;
use tokio_postgres::tls::NoTlsStream;
use tokio_postgres::{Client, Config, Error, NoTls, SimpleQueryMessage};

use super::errors;
use super::settings::{ServerRole, Settings};
use super::spec::SslMode;

/// The message's length, and the code that asks for TLS.
const SSL_REQUEST: [u8; 8] = [0, 0, 0, 8, 0x04, 0xd2, 0x16, 0x2f];
/// A server that hangs must leave time for the next in the list.
const TIME_FOR_ONE_OF_SEVERAL: Duration = Duration::from_secs(2);

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Database {
    pub settings: Settings,
    pub dialer: Dialer,
}

pub struct Session {
    // Dropped before the driver, which then says goodbye to the server.
    pub client: Client,
    pub driver: Driver,
    pub server: ServerAddress,
    pub search_path: Option<String>,
    /// What a message must not repeat.
    pub secrets: Vec<String>,
}

/// Does the client's I/O, only while a request runs. A connection therefore needs no task, and closes when dropped.
pub struct Driver(tokio_postgres::Connection<Stream, NoTlsStream>);

#[derive(Clone, Copy, PartialEq)]
enum Encryption {
    Never,
    IfOffered,
    Always,
}

struct FailedLogin {
    why: Note,
    /// It might succeed with TLS if this try had none, or the other way round.
    depends_on_tls: bool,
}

impl From<Note> for FailedLogin {
    fn from(why: Note) -> Self {
        Self { why, depends_on_tls: false }
    }
}

#[async_trait]
impl Connector for Database {
    type Connection = Session;

    fn server(&self) -> String {
        self.settings.servers.iter().map(ToString::to_string).collect::<Vec<_>>().join(",")
    }

    async fn connect(&self) -> Result<Session, Note> {
        let Settings { servers, role, .. } = &self.settings;
        let (mut primary, mut first_failure) = (None, None);

        for (index, server) in servers.iter().enumerate() {
            let is_last_hope = index + 1 == servers.len() && primary.is_none();
            let limit = if is_last_hope { Duration::MAX } else { TIME_FOR_ONE_OF_SEVERAL };
            let late = |_| Err(Reason::SourceTimedOut.note(format!("{server} gave no answer in {limit:?}")));

            match timeout(limit, self.try_server(server)).await.unwrap_or_else(late) {
                Ok((session, true)) => return Ok(session),
                Ok((session, false)) if *role == ServerRole::PreferStandby => primary = primary.or(Some(session)),
                Ok(_) => {}
                Err(why) => first_failure = first_failure.or(Some(why)),
            }
        }

        let none_fits = || Reason::SourceFailed.note(format!("none of {} fits target_session_attrs", self.server()));
        primary.ok_or_else(|| first_failure.unwrap_or_else(none_fits))
    }
}

impl Database {
    /// A session, and whether its server has the role that is wanted.
    async fn try_server(&self, server: &ServerAddress) -> Result<(Session, bool), Note> {
        let (first, second) = match self.settings.ssl_mode {
            SslMode::Disable => (Encryption::Never, None),
            SslMode::Allow => (Encryption::Never, Some(Encryption::IfOffered)),
            SslMode::Prefer => (Encryption::IfOffered, Some(Encryption::Never)),
            SslMode::Require | SslMode::VerifyCa | SslMode::VerifyFull => (Encryption::Always, None),
        };
        let login = match (self.log_in(server, first).await, second) {
            (Err(failed), Some(second)) if failed.depends_on_tls => self.log_in(server, second).await,
            (login, _) => login,
        };
        let mut session = login.map_err(|failed| failed.why)?;

        let fits = match self.settings.role {
            ServerRole::Any => true,
            ServerRole::Primary => !session.is_standby().await?,
            ServerRole::Standby | ServerRole::PreferStandby => session.is_standby().await?,
        };
        Ok((session, fits))
    }

    async fn log_in(&self, server: &ServerAddress, encryption: Encryption) -> Result<Session, FailedLogin> {
        let Settings { user, password, database, search_path, verification, .. } = &self.settings;

        let mut stream = self.dialer.connect(server, false).await?;
        if encryption != Encryption::Never && offers_tls(&mut stream, server).await? {
            let secured = self.dialer.start_tls_with(stream, server, *verification).await;
            // Unusable PEM in the Secret is no reason to go on in plain text.
            stream = secured.map_err(|why| FailedLogin { depends_on_tls: why.reason == Reason::SourceFailed, why })?;
        } else if encryption == Encryption::Always {
            return Err(Reason::SourceFailed.note(format!("{server} offers no TLS; check it, or sslMode")).into());
        }

        // A pooler refuses most other startup parameters.
        let mut config = Config::new();
        config.user(user).dbname(database).application_name("leeboard");
        config.ssl_mode(tokio_postgres::config::SslMode::Disable);
        // With none at all, the client would hang up with an error of its own instead of the server's refusal.
        config.password(password.as_deref().unwrap_or_default());

        let secrets = Vec::from_iter(password.clone());
        let (client, connection) = config.connect_raw(stream, NoTls).await.map_err(|error| FailedLogin {
            why: errors::describe(&error, server, &secrets),
            depends_on_tls: errors::may_depend_on_tls(&error),
        })?;
        let (server, search_path) = (server.clone(), search_path.clone());
        Ok(Session { client, driver: Driver(connection), server, search_path, secrets })
    }
}

/// Reads exactly one byte, so that nothing which was sent in plain text can pass for encrypted.
async fn offers_tls(stream: &mut Stream, server: &ServerAddress) -> Result<bool, Note> {
    stream.write_all(&SSL_REQUEST).await.map_err(|error| failure(server, &error))?;
    match stream.read_u8().await.map_err(|error| failure(server, &error))? {
        b'S' => Ok(true),
        b'N' => Ok(false),
        b'E' => Err(Reason::SourceFailed.note(format!("{server} takes no connection now; see its log"))),
        _ => Err(Reason::BadReply.note(format!("{server} does not answer as PostgreSQL does; check the port"))),
    }
}

impl Session {
    async fn is_standby(&mut self) -> Result<bool, Note> {
        let reply = self.driver.run(self.client.simple_query("SELECT pg_catalog.pg_is_in_recovery()")).await;
        let reply = reply.map_err(|error| errors::describe(&error, &self.server, &self.secrets))?;

        let is_true = |message: &SimpleQueryMessage| match message {
            SimpleQueryMessage::Row(row) => matches!(row.try_get(0), Ok(Some("t"))),
            _ => false,
        };
        Ok(reply.iter().any(is_true))
    }
}

impl Driver {
    pub async fn run<T>(&mut self, request: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let mut request = pin!(request);
        tokio::select! {
            biased;
            reply = &mut request => reply,
            // A server that hangs up often says why first.
            error = poll_fn(|cx| self.poll_until_broken(cx)) => request.now_or_never().unwrap_or(Err(error)),
        }
    }

    fn poll_until_broken(&mut self, cx: &mut Context<'_>) -> Poll<Error> {
        loop {
            match ready!(self.0.poll_message(cx)) {
                // A notice can quote data, so it is not logged.
                Some(Ok(_notice)) => {}
                Some(Err(error)) => return Poll::Ready(error),
                // It ends without an error only once the client is gone, and with it any request.
                None => return Poll::Pending,
            }
        }
    }
}

impl Drop for Driver {
    /// Sends Terminate if that takes no waiting, which spares the server's log a complaint.
    fn drop(&mut self) {
        let _ = self.0.poll_message(&mut Context::from_waker(Waker::noop()));
    }
}
