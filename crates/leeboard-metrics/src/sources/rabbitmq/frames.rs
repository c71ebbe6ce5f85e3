//! Sends and receives AMQP 0-9-1 methods, with a limit on the size of a frame.

use amq_protocol::frame::{AMQPFrame, WriteContext, frame_len, gen_frame, parse_frame};
use amq_protocol::protocol::AMQPClass;
use leeboard_core::guard::ServerAddress;
use leeboard_core::{Note, Reason};
use leeboard_net::tcp::{Stream, failure};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

/// The largest method that a broker sends here is its greeting, of under 1 KiB.
pub const MAX_FRAME: u32 = 32 << 10;
/// A frame's type, channel and length.
const HEADER: usize = 7;

pub struct Frames {
    pub stream: Stream,
    pub server: ServerAddress,
}

impl Frames {
    pub async fn send(&mut self, frame: AMQPFrame) -> Result<(), Note> {
        let unsendable = |_| Reason::InvalidSpec.note("a name cannot be sent over AMQP; check queue and vhost");
        let bytes = gen_frame(&frame)(WriteContext::from(Vec::new())).map_err(unsendable)?.write;

        self.stream.write_all(&bytes).await.map_err(|error| failure(&self.server, &error))?;
        self.stream.flush().await.map_err(|error| failure(&self.server, &error))
    }

    /// The next method, on whichever channel.
    pub async fn receive(&mut self) -> Result<AMQPClass, Note> {
        loop {
            let mut bytes = vec![0; HEADER];
            self.stream.read_exact(&mut bytes).await.map_err(|error| failure(&self.server, &error))?;

            let length = frame_len(&bytes[..]).ok().filter(|length| *length <= u64::from(MAX_FRAME));
            bytes.resize(length.ok_or_else(|| self.unexpected())? as usize, 0);
            self.stream.read_exact(&mut bytes[HEADER..]).await.map_err(|error| failure(&self.server, &error))?;

            match parse_frame(&bytes[..]) {
                Ok((_, AMQPFrame::Method(_, method))) => return Ok(method),
                Ok((_, AMQPFrame::Heartbeat)) => {}
                _ => return Err(self.unexpected()),
            }
        }
    }

    pub fn unexpected(&self) -> Note {
        Reason::BadReply.note(format!("{} does not answer in AMQP 0-9-1; check the URL's scheme and port", self.server))
    }
}
