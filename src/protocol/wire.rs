//! Sends messages as lines of JSON, and defines the handshake that every version must understand.

use std::io;

use futures::StreamExt;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio_util::bytes::BytesMut;
use tokio_util::codec::{Decoder, FramedRead, LinesCodec, LinesCodecError};

/// The client's first message. Never change its form, because a new client uses it to stop an old server.
#[derive(Serialize, Deserialize)]
pub struct Handshake {
    pub version: String,
    pub intent: Intent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Intent {
    /// The client sends a `ClientInfo` next, and then its requests.
    Attach,
    /// The client wants only one snapshot. The server does not count the client as attached.
    Peek,
    Stop,
    Restart,
    TakeOver,
}

/// The server's first message. Never change its form, because every version must be able to read it.
#[derive(Debug, Serialize, Deserialize)]
pub struct HandshakeReply {
    pub version: String,
    pub pid: u32,
    pub on_demand: bool,
}

/// The version of the message format. Increase it whenever a message type changes. `tests/wire` checks this rule.
const REVISION: u32 = 29;

pub fn version() -> String {
    format!("{}+{REVISION}", env!("CARGO_PKG_VERSION"))
}

/// The longest line that a reader accepts, so that a broken peer cannot fill the memory.
///
/// The largest real message contains one line of an agent's output, which is at most 64 MiB. A control character takes
/// six bytes in JSON, so the limit is enough even for a line that has only control characters.
const MESSAGE_LIMIT: usize = 512 << 20;
const BUFFER_BYTES: usize = 64 << 10;
/// The size above which a message counts as large. After reading a large message, the reader frees its buffer.
const LARGE_MESSAGE_BYTES: usize = 1 << 20;

/// Reads messages from any stream. Each message is one line of JSON.
pub struct Reader(FramedRead<Box<dyn AsyncRead + Send + Unpin>, WholeLines>);

/// Splits a stream into lines, and drops an unfinished last line. Such a line means that the connection was cut, and
/// not that the peer sent an invalid message.
struct WholeLines(LinesCodec);

impl Decoder for WholeLines {
    type Item = String;
    type Error = LinesCodecError;

    fn decode(&mut self, buffer: &mut BytesMut) -> Result<Option<String>, LinesCodecError> {
        self.0.decode(buffer)
    }

    fn decode_eof(&mut self, buffer: &mut BytesMut) -> Result<Option<String>, LinesCodecError> {
        self.decode(buffer)
    }
}

/// Writes messages to any stream, in the form that [`Reader`] reads.
pub struct Writer(Box<dyn AsyncWrite + Send + Unpin>);

/// Splits a socket. Dropping the writer tells the peer that no more messages will come.
pub fn split(stream: UnixStream) -> (Reader, Writer) {
    let (reader, writer) = stream.into_split();
    (Reader::new(reader), Writer::new(writer))
}

impl Reader {
    pub fn new(stream: impl AsyncRead + Send + Unpin + 'static) -> Self {
        Self::with_limit(stream, MESSAGE_LIMIT)
    }

    pub fn with_limit(stream: impl AsyncRead + Send + Unpin + 'static, limit: usize) -> Self {
        let codec = WholeLines(LinesCodec::new_with_max_length(limit));
        Self(FramedRead::with_capacity(Box::new(stream), codec, BUFFER_BYTES))
    }

    /// Reads the next message. The error is `UnexpectedEof` if the stream has ended, and `InvalidData` if the line is
    /// too long or is not a `T`. No error quotes the line, so errors can be logged.
    ///
    /// This is safe to cancel: a line that was partly read is kept for the next call.
    pub async fn read<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let line = match self.0.next().await {
            Some(Ok(line)) => line,
            Some(Err(LinesCodecError::Io(error))) => return Err(error),
            Some(Err(LinesCodecError::MaxLineLengthExceeded)) => {
                return Err(io::Error::new(io::ErrorKind::InvalidData, "a message is too long"));
            }
            None => return Err(io::ErrorKind::UnexpectedEof.into()),
        };
        if line.len() > LARGE_MESSAGE_BYTES {
            let buffer = self.0.read_buffer_mut();
            *buffer = buffer[..].into();
            buffer.reserve(BUFFER_BYTES);
        }
        serde_json::from_str(&line).map_err(|error| {
            let problem = format!(
                "a received message could not be parsed (the error is at column {} of its JSON)",
                error.column()
            );
            io::Error::new(io::ErrorKind::InvalidData, problem)
        })
    }
}

impl Writer {
    pub fn new(stream: impl AsyncWrite + Send + Unpin + 'static) -> Self {
        Self(Box::new(stream))
    }

    /// Sends the messages in one write.
    pub async fn write<T: Serialize>(&mut self, messages: &[T]) -> io::Result<()> {
        let mut bytes = Vec::new();
        for message in messages {
            serde_json::to_writer(&mut bytes, message)?;
            bytes.push(b'\n');
        }
        self.0.write_all(&bytes).await?;
        self.0.flush().await
    }
}

/// Logs why a connection has ended. Only an unreadable message is logged as a warning, because it is normal for a peer
/// to disconnect at any time.
pub fn log_end(error: &io::Error) {
    if error.kind() == io::ErrorKind::InvalidData {
        tracing::warn!("closed a connection, because {error}");
    } else {
        tracing::debug!("a connection has ended: {error}");
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn messages_arrive_whole_and_in_order_around_a_large_one() {
        let (near, far) = tokio::io::duplex(BUFFER_BYTES);
        let sent = [
            "two\nlines".to_owned(),
            "é".repeat(LARGE_MESSAGE_BYTES),
            "last".to_owned(),
        ];
        let write = async { Writer::new(near).write(&sent).await.unwrap() };
        let read = async {
            let mut reader = Reader::new(far);
            for message in &sent {
                assert!(reader.read::<String>().await.unwrap() == *message);
            }
            assert_eq!(
                reader.read::<String>().await.unwrap_err().kind(),
                io::ErrorKind::UnexpectedEof
            );
        };
        tokio::join!(write, read);
    }

    #[tokio::test]
    async fn a_line_that_never_ends_is_refused() {
        let mut reader = Reader::with_limit(tokio::io::repeat(b'x'), 1000);
        assert_eq!(
            reader.read::<String>().await.unwrap_err().to_string(),
            "a message is too long"
        );
    }

    #[tokio::test]
    async fn a_line_that_is_cut_off_is_the_end_of_the_stream() {
        let error = Reader::new(&b"\"hel"[..]).read::<String>().await.unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::UnexpectedEof);
    }

    #[tokio::test]
    async fn a_cancelled_read_loses_nothing() {
        let (mut near, far) = tokio::io::duplex(64);
        let mut reader = Reader::new(far);
        near.write_all(b"\"hel").await.unwrap();
        assert!(reader.read::<String>().now_or_never().is_none());
        near.write_all(b"lo\"\n").await.unwrap();
        assert_eq!(reader.read::<String>().await.unwrap(), "hello");
    }

    #[tokio::test]
    async fn an_error_does_not_quote_the_message() {
        let error = Reader::new(&b"\"secret\"\n"[..]).read::<u32>().await.unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::InvalidData);
        assert!(!error.to_string().contains("secret"));
    }
}
