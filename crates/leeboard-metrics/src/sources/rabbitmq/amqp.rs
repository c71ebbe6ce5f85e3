//! Counts a queue's ready messages with a passive declare, which neither creates the queue nor takes from it.

use amq_protocol::frame::{AMQPFrame, ProtocolVersion};
use amq_protocol::protocol::channel::AMQPMethod as ChannelMethod;
use amq_protocol::protocol::connection::AMQPMethod as ConnectionMethod;
use amq_protocol::protocol::queue::AMQPMethod as QueueMethod;
use amq_protocol::protocol::{AMQPClass, channel, connection, queue};
use amq_protocol::types::{AMQPValue, FieldTable, ShortString};
use async_trait::async_trait;
use futures::FutureExt;
use jiff::Timestamp;
use leeboard_core::guard::ServerAddress;
use leeboard_core::replicas::Sample;
use leeboard_core::{Note, Quantity, Reason};
use leeboard_fields::Invalid;
use leeboard_net::pool::{Connector, Failure, Query};
use leeboard_net::quote::quoted;
use leeboard_net::tcp::Dialer;

use super::frames::{Frames, MAX_FRAME};

const CHANNEL: u16 = 1;

const SUCCESS: u16 = 200;
const ACCESS_REFUSED: u16 = 403;
const NOT_FOUND: u16 = 404;
const RESOURCE_LOCKED: u16 = 405;
const NOT_ALLOWED: u16 = 530;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Broker {
    pub server: ServerAddress,
    pub use_tls: bool,
    pub vhost: String,
    pub login: Login,
    pub dialer: Dialer,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Login {
    Password {
        username: String,
        password: String,
    },
    /// The broker takes the user's name from the client certificate.
    Certificate,
}

impl Login {
    /// AMQP has no anonymous login, so clients fill in RabbitMQ's default one.
    pub fn new(username: Option<String>, password: Option<String>, has_certificate: bool) -> Self {
        if has_certificate && password.is_none() {
            return Self::Certificate;
        }
        let or_guest = |given: Option<String>| given.unwrap_or_else(|| "guest".into());
        Self::Password { username: or_guest(username), password: or_guest(password) }
    }
}

pub struct Session {
    frames: Frames,
    is_open: bool,
    /// The broker closes the channel whenever it refuses a request on it.
    has_channel: bool,
    /// What a message must not repeat.
    secrets: Vec<String>,
}

#[async_trait]
impl Connector for Broker {
    type Connection = Session;

    fn server(&self) -> String {
        self.server.to_string()
    }

    async fn connect(&self) -> Result<Session, Note> {
        let virtual_host = short("vhost", &self.vhost)?;
        let (mechanism, response, secrets) = match &self.login {
            Login::Password { username, password } => {
                ("PLAIN", format!("\0{username}\0{password}"), vec![password.clone()])
            }
            Login::Certificate => ("EXTERNAL", String::new(), Vec::new()),
        };

        let stream = self.dialer.connect(&self.server, self.use_tls).await?;
        let frames = Frames { stream, server: self.server.clone() };
        let mut session = Session { frames, is_open: false, has_channel: false, secrets };

        let greeting = session.call(AMQPFrame::ProtocolHeader(ProtocolVersion::amqp_0_9_1())).await?;
        let AMQPClass::Connection(ConnectionMethod::Start(start)) = greeting else {
            return Err(session.frames.unexpected());
        };
        if !start.mechanisms.as_bytes().split(|byte| *byte == b' ').any(|offered| offered == mechanism.as_bytes()) {
            let problem = format!("{} offers no {mechanism} login; check the Secret's password", self.server);
            return Err(Reason::SourceRefused.note(problem));
        }

        let login = connection::StartOk {
            client_properties: client_properties(),
            mechanism: mechanism.into(),
            response: response.into(),
            locale: "en_US".into(),
        };
        let limits = session.call(on_connection(ConnectionMethod::StartOk(login))).await?;
        let AMQPClass::Connection(ConnectionMethod::Tune(limits)) = limits else {
            return Err(session.frames.unexpected());
        };

        // No heartbeats: nothing runs between reads, and a read finds out soon enough that the connection is dead.
        let frame_max = if limits.frame_max == 0 { MAX_FRAME } else { limits.frame_max.min(MAX_FRAME) };
        let tune = connection::TuneOk { channel_max: CHANNEL, frame_max, heartbeat: 0 };
        session.frames.send(on_connection(ConnectionMethod::TuneOk(tune))).await?;

        let opened = session.call(on_connection(ConnectionMethod::Open(connection::Open { virtual_host }))).await?;
        session.is_open = matches!(opened, AMQPClass::Connection(ConnectionMethod::OpenOk(_)));
        if session.is_open { Ok(session) } else { Err(session.frames.unexpected()) }
    }
}

fn client_properties() -> FieldTable {
    // Without this, the broker answers a wrong password by hanging up, which looks like an outage.
    let mut capabilities = FieldTable::default();
    capabilities.insert("authentication_failure_close".into(), AMQPValue::Boolean(true));

    let mut properties = FieldTable::default();
    properties.insert("capabilities".into(), AMQPValue::FieldTable(capabilities));
    properties.insert("connection_name".into(), AMQPValue::LongString("leeboard".into()));
    properties
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ReadyMessages {
    pub queue: String,
}

#[async_trait]
impl Query<Broker> for ReadyMessages {
    type Answer = Sample;

    async fn run(&self, session: &mut Session) -> Result<Sample, Failure> {
        let queue = short("queue", &self.queue).map_err(Failure::Answered)?;
        session.open_channel().await.map_err(Failure::Broken)?;

        let at = Timestamp::now();
        let declare = QueueMethod::Declare(queue::Declare { queue, passive: true, ..queue::Declare::default() });
        let reply = session.call(AMQPFrame::Method(CHANNEL, AMQPClass::Queue(declare))).await;

        match reply.map_err(Failure::Broken)? {
            AMQPClass::Queue(QueueMethod::DeclareOk(declared)) => {
                Ok(Sample::instant(Quantity::whole(declared.message_count.into()), at))
            }
            AMQPClass::Channel(ChannelMethod::Close(close)) => {
                session.has_channel = false;
                let closed = on_channel(ChannelMethod::CloseOk(channel::CloseOk {}));
                session.frames.send(closed).await.map_err(Failure::Broken)?;
                Err(Failure::Answered(session.refusal(close.reply_code, close.reply_text.as_str())))
            }
            _ => Err(Failure::Broken(session.frames.unexpected())),
        }
    }
}

impl Session {
    /// The broker's reply, unless that closes the connection.
    async fn call(&mut self, request: AMQPFrame) -> Result<AMQPClass, Note> {
        self.frames.send(request).await?;
        match self.frames.receive().await? {
            AMQPClass::Connection(ConnectionMethod::Close(close)) => {
                self.is_open = false;
                let _ = self.frames.send(on_connection(ConnectionMethod::CloseOk(connection::CloseOk {}))).await;
                Err(self.refusal(close.reply_code, close.reply_text.as_str()))
            }
            reply => Ok(reply),
        }
    }

    async fn open_channel(&mut self) -> Result<(), Note> {
        if !self.has_channel {
            let reply = self.call(on_channel(ChannelMethod::Open(channel::Open {}))).await?;
            self.has_channel = matches!(reply, AMQPClass::Channel(ChannelMethod::OpenOk(_)));
        }
        if self.has_channel { Ok(()) } else { Err(self.frames.unexpected()) }
    }

    fn refusal(&self, code: u16, text: &str) -> Note {
        let (reason, fix) = match code {
            NOT_FOUND => (Reason::QueueNotFound, "check queue and vhost"),
            NOT_ALLOWED if text.ends_with("not found") => (Reason::QueueNotFound, "check vhost"),
            ACCESS_REFUSED | NOT_ALLOWED => (Reason::SourceRefused, "check the login and its permissions in the vhost"),
            RESOURCE_LOCKED => (Reason::SourceFailed, "read an exclusive queue through the management API"),
            _ => (Reason::SourceFailed, "check the broker"),
        };
        reason.note(format!("{} answered {code}{}; {fix}", self.frames.server, quoted(Some(text), &self.secrets)))
    }
}

impl Drop for Session {
    /// Says goodbye if that takes no waiting, which spares the broker's log a warning.
    fn drop(&mut self) {
        if self.is_open {
            let close = connection::Close { reply_code: SUCCESS, ..connection::Close::default() };
            let _ = self.frames.send(on_connection(ConnectionMethod::Close(close))).now_or_never();
        }
    }
}

fn on_connection(method: ConnectionMethod) -> AMQPFrame {
    AMQPFrame::Method(0, AMQPClass::Connection(method))
}

fn on_channel(method: ChannelMethod) -> AMQPFrame {
    AMQPFrame::Method(CHANNEL, AMQPClass::Channel(method))
}

fn short(field: &str, name: &str) -> Result<ShortString, Note> {
    ShortString::try_new(name).map_err(|_| Invalid::new(field, "is over AMQP's 255 bytes; check it").into())
}
