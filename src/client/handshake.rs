//! Reaching a running core over its socket.

use std::io;
use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::process::{Signal, kill_process};
use tokio::net::UnixStream;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use crate::model::Paths;
use crate::protocol::wire::{Handshake, HandshakeReply, Intent, Reader, Writer};
use crate::protocol::{Channel, ClientInfo, Event, NumberedRequest, Snapshot, wire};
use crate::util::lock::ProcessLock;

pub const TIMEOUT: Duration = Duration::from_secs(20);
/// How many events may wait for the client before the core has to keep them.
const EVENT_BUFFER: usize = 256;

#[derive(Debug, thiserror::Error)]
#[error(
    "The running core is Friday {0}, and this is Friday {this}. Restart the core with `friday send /kill`, or end \
     it with `friday stop`; then start Friday again.",
    this = wire::version()
)]
pub struct VersionMismatch(String);

/// A core that has answered the handshake.
pub struct RunningCore {
    reply: HandshakeReply,
    reader: Reader,
    writer: Writer,
}

/// Tells a running core what this client wants. `None` when no core is there.
pub async fn contact(paths: &Paths, intent: Intent) -> Result<Option<RunningCore>> {
    let socket = paths.socket()?;
    let handshake = async {
        let (mut reader, mut writer) = wire::split(connect(&socket, &paths.lock()).await?);
        writer
            .write(&[Handshake {
                version: wire::version(),
                intent,
            }])
            .await?;
        io::Result::Ok(RunningCore {
            reply: reader.read().await?,
            reader,
            writer,
        })
    };
    let stuck = || {
        format!(
            "The core does not answer. End the process that holds \"{}\".",
            paths.lock().display()
        )
    };
    Ok(timeout(TIMEOUT, handshake).await.ok().with_context(stuck)?.ok())
}

/// A core whose socket was deleted listens again on SIGURG, which every other program ignores.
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

impl RunningCore {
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
            Err(VersionMismatch(self.reply.version.clone()))
        }
    }

    /// For [`Intent::Peek`]. `None` when the core left meanwhile.
    pub async fn snapshot(mut self) -> Result<Option<Snapshot>, VersionMismatch> {
        self.check_version()?;
        Ok(self.reader.read().await.ok())
    }

    /// Waits until the core has gone.
    pub async fn ended(mut self) {
        _ = self.reader.read::<()>().await;
    }

    /// For [`Intent::Attach`]. `None` when the core is leaving.
    pub(super) async fn attach(mut self, info: &ClientInfo) -> Result<Option<Channel>> {
        self.check_version()?;
        _ = self.writer.write(&[info]).await;
        let Ok(snapshot @ Event::Snapshot(_)) = self.reader.read().await else {
            return Ok(None);
        };
        let (requests, outgoing) = mpsc::unbounded_channel();
        let (incoming, events) = mpsc::channel(EVENT_BUFFER);
        incoming.try_send(snapshot)?;
        tokio::spawn(write_requests(self.writer, outgoing));
        tokio::spawn(read_events(self.reader, incoming));
        Ok(Some(Channel { requests, events }))
    }
}

async fn write_requests(mut writer: Writer, mut requests: mpsc::UnboundedReceiver<NumberedRequest>) {
    let mut batch = Vec::new();
    while requests.recv_many(&mut batch, 64).await > 0 && writer.write(&batch).await.is_ok() {
        batch.clear();
    }
}

async fn read_events(mut reader: Reader, events: mpsc::Sender<Event>) {
    while let Ok(event) = reader.read().await
        && events.send(event).await.is_ok()
    {}
}
