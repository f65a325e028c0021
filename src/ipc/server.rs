//! The core's side of the socket.

use crate::model::Paths;
use crate::util::files::cannot_write;
use std::fs;
use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use anyhow::Result;
use tokio::net::UnixListener;
use tokio::net::UnixStream;
use tokio::time::sleep;

use super::Lock;
use super::wire;
use super::wire::Handshake;
use super::wire::HandshakeReply;
use super::wire::Intent;
use super::wire::Numbered;
use super::wire::Reader;
use super::wire::Writer;
use crate::hub::Client;
use crate::hub::Exit;
use crate::hub::Hub;
use crate::protocol::Event;
use crate::protocol::LaunchMode;

/// Lets a flood of chunks gather into fewer, larger events.
const STREAM_PACE: Duration = Duration::from_millis(4);

/// Dropping it removes the socket.
pub struct Listener {
    socket: UnixListener,
    path: PathBuf,
}

impl Listener {
    /// The lock proves that a socket already there is a dead core's.
    pub fn bind(paths: &Paths, _: &Lock) -> Result<Self> {
        let path = paths.socket()?;
        _ = fs::remove_file(&path);
        let socket = UnixListener::bind(&path).with_context(|| cannot_write(&path))?;
        fs::set_permissions(&path, Permissions::from_mode(0o600))?;
        Ok(Self { socket, path })
    }

    pub async fn serve(self, hub: &Hub) -> std::convert::Infallible {
        let owner = rustix::process::getuid().as_raw();
        loop {
            match self.socket.accept().await {
                Ok((stream, _)) if stream.peer_cred().is_ok_and(|peer| peer.uid() == owner) => {
                    tokio::task::spawn_local(greet(stream, hub.clone()));
                }
                Ok(_) => tracing::warn!("refused a client of another user"),
                Err(error) => {
                    tracing::error!("cannot accept a client: {error}");
                    sleep(Duration::from_millis(100)).await;
                }
            }
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
    }
}

async fn greet(stream: UnixStream, hub: Hub) -> io::Result<()> {
    let (mut reader, mut writer) = wire::split(stream);
    let Handshake { version, intent } = reader.read().await?;
    let on_demand = hub.lifetime() == LaunchMode::OnDemand;
    writer.write(&[HandshakeReply { version: wire::version(), pid: std::process::id(), on_demand }]).await?;
    match intent {
        Intent::Attach | Intent::Peek if version != wire::version() => return Ok(()),
        Intent::Peek => return writer.write(&[hub.snapshot()]).await,
        Intent::Attach => {
            let hello = reader.read().await?;
            // Cut off before its snapshot, the client tries again and finds the next core.
            if hub.is_leaving() {
                return Ok(());
            }
            let client = hub.attach(hello);
            return tokio::select! {
                result = take_requests(&mut reader, &client) => result,
                result = send_events(&mut writer, &client) => result,
            };
        }
        Intent::Stop => hub.exit(Exit::Stop),
        Intent::Restart => hub.restart().map_err(io::Error::other)?,
        Intent::TakeOver if on_demand => hub.make_way(),
        Intent::TakeOver => return Ok(()),
    }
    // The client learns that the core has gone when this connection closes.
    reader.read::<()>().await
}

async fn take_requests(reader: &mut Reader, client: &Client) -> io::Result<()> {
    loop {
        let Numbered { number, request } = reader.read().await?;
        client.submit(number, request);
    }
}

async fn send_events(writer: &mut Writer, client: &Client) -> io::Result<()> {
    loop {
        let events = client.events().await;
        writer.write(&events).await?;
        if events.iter().any(|event| matches!(event, Event::Bye(_))) {
            return Ok(());
        }
        if matches!(events.last(), Some(Event::Append { .. })) {
            sleep(STREAM_PACE).await;
        }
    }
}
