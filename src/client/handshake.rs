//! Reaches a running server over its socket.

use std::io;
use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use rustix::process::{Signal, kill_process};
use tokio::net::UnixStream;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use super::error::{ConnectError, VersionMismatch};
use crate::model::Paths;
use crate::protocol::wire::{Handshake, HandshakeReply, Intent, Reader, Writer};
use crate::protocol::{Channel, ClientInfo, Event, NumberedRequest, Snapshot, wire};
use crate::util::lock::ProcessLock;

pub const TIMEOUT: Duration = Duration::from_secs(20);
/// The most events that the client buffers. When the buffer is full, further events wait in the server.
pub const EVENT_BUFFER: usize = 256;

/// A server that has answered the handshake.
pub struct RunningServer {
    reply: HandshakeReply,
    reader: Reader,
    writer: Writer,
}

/// Tells the running server what this client wants. Returns `None` if no server is running.
pub async fn contact(paths: &Paths, intent: Intent) -> Result<Option<RunningServer>, ConnectError> {
    let socket = paths.socket()?;
    let handshake = async {
        let (mut reader, mut writer) = wire::split(connect(&socket, &paths.lock()).await?);
        writer
            .write(&[Handshake {
                version: wire::version(),
                intent,
            }])
            .await?;
        io::Result::Ok(RunningServer {
            reply: reader.read().await?,
            reader,
            writer,
        })
    };
    match timeout(TIMEOUT, handshake).await {
        Ok(Ok(server)) => Ok(Some(server)),
        Ok(Err(error)) => {
            tracing::debug!("found no server: {error}");
            Ok(None)
        }
        Err(_) => Err(ConnectError::NoAnswer { lock: paths.lock() }),
    }
}

/// Connects to the socket. If the socket was deleted, sends SIGURG to the process that holds the lock. That signal
/// makes a Friday server create its socket again. Other programs ignore the signal by default.
async fn connect(socket: &Path, lock: &Path) -> io::Result<UnixStream> {
    loop {
        let error = match UnixStream::connect(socket).await {
            Err(error) if error.kind() == ErrorKind::NotFound => error,
            connected => return connected,
        };
        kill_process(ProcessLock::holder(lock).ok_or(error)?, Signal::URG)?;
        sleep(Duration::from_millis(1)).await;
    }
}

impl RunningServer {
    pub fn pid(&self) -> u32 {
        self.reply.pid
    }

    pub fn is_on_demand(&self) -> bool {
        self.reply.on_demand
    }

    fn check_version(&self) -> Result<(), VersionMismatch> {
        if self.reply.version == wire::version() {
            Ok(())
        } else {
            Err(VersionMismatch {
                running: self.reply.version.clone(),
            })
        }
    }

    /// Completes an [`Intent::Peek`]. Returns `None` if the server has exited in the meantime.
    pub async fn snapshot(mut self) -> Result<Option<Snapshot>, VersionMismatch> {
        self.check_version()?;
        Ok(self.reader.read().await.inspect_err(wire::log_end).ok())
    }

    /// Waits until the server has exited.
    pub async fn ended(mut self) {
        // The server sends nothing more, so this read ends when the connection closes.
        _ = self.reader.read::<()>().await;
    }

    /// Completes an [`Intent::Attach`]. Returns `None` if the server is exiting.
    pub(super) async fn attach(mut self, info: &ClientInfo) -> Result<Option<Channel>, VersionMismatch> {
        self.check_version()?;
        let exchange = async {
            self.writer.write(&[info]).await?;
            self.reader.read().await
        };
        let Ok(snapshot @ Event::Snapshot(_)) = exchange.await.inspect_err(wire::log_end) else {
            return Ok(None);
        };
        let (requests, outgoing) = mpsc::unbounded_channel();
        let (incoming, events) = mpsc::channel(EVENT_BUFFER);
        incoming.try_send(snapshot).expect("a new channel has room");
        tokio::spawn(write_requests(self.writer, outgoing));
        tokio::spawn(read_events(self.reader, incoming));
        Ok(Some(Channel { requests, events }))
    }
}

async fn write_requests(mut writer: Writer, mut requests: mpsc::UnboundedReceiver<NumberedRequest>) {
    let mut batch = Vec::new();
    while requests.recv_many(&mut batch, 64).await > 0 {
        if let Err(error) = writer.write(&batch).await {
            return wire::log_end(&error);
        }
        batch.clear();
    }
}

async fn read_events(mut reader: Reader, events: mpsc::Sender<Event>) {
    while let Ok(event) = reader.read().await.inspect_err(wire::log_end) {
        if events.send(event).await.is_err() {
            return;
        }
    }
}
