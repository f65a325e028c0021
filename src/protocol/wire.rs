//! Framing, and the handshake that every version must understand.

use std::io;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};

/// The client's first line. Never change its form: it is how a new client stops an old core.
#[derive(Serialize, Deserialize)]
pub struct Handshake {
    pub version: String,
    pub intent: Intent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Intent {
    /// A `ClientInfo` follows, then requests.
    Attach,
    /// One snapshot, without counting as a client.
    Peek,
    Stop,
    Restart,
    TakeOver,
}

/// The core's first line. Never change its form either.
#[derive(Debug, Serialize, Deserialize)]
pub struct HandshakeReply {
    pub version: String,
    pub pid: u32,
    pub on_demand: bool,
}

/// Raise this with every change to the types of `protocol`, or to those of `model` that they hold.
const REVISION: u32 = 8;

pub fn version() -> String {
    format!("{}+{REVISION}", env!("CARGO_PKG_VERSION"))
}

pub struct Reader(Lines<BufReader<OwnedReadHalf>>);
pub struct Writer(OwnedWriteHalf);

pub fn split(stream: UnixStream) -> (Reader, Writer) {
    let (reader, writer) = stream.into_split();
    (
        Reader(BufReader::with_capacity(1 << 16, reader).lines()),
        Writer(writer),
    )
}

impl Reader {
    /// Safe to cancel: a line that was half read stays for the next call.
    pub async fn read<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let line = self.0.next_line().await?.ok_or(io::ErrorKind::UnexpectedEof)?;
        Ok(serde_json::from_str(&line)?)
    }
}

impl Writer {
    pub async fn write<T: Serialize>(&mut self, messages: &[T]) -> io::Result<()> {
        let mut bytes = Vec::new();
        for message in messages {
            serde_json::to_writer(&mut bytes, message)?;
            bytes.push(b'\n');
        }
        self.0.write_all(&bytes).await
    }
}
