//! The server's side of the socket.

use std::convert::Infallible;
use std::fs::Permissions;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, Result};
use tokio::net::{UnixListener, UnixStream};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Notify;
use tokio::task::spawn_local;
use tokio::time::sleep;

use super::attach::{AttachedClient, attach_from_outside};
use super::effects::failures::log_expected_failure;
use super::effects::handle::Server;
use super::handlers::restart;
use super::links::Links;
use super::state::lifecycle::Exit;
use crate::model::Paths;
use crate::protocol::wire::{Handshake, HandshakeReply, Intent, Reader};
use crate::protocol::{ClientInfo, Event, Greeting, LaunchMode, wire};
use crate::util::files::cannot_write;
use crate::util::lock::ProcessLock;

/// The listening socket. Dropping it removes the socket's file.
pub struct Listener {
    socket: UnixListener,
    path: PathBuf,
    inode: u64,
}

impl Listener {
    /// Creates the socket, replacing any existing socket. The caller holds the process lock, so an existing socket can
    /// only belong to a server that has ended.
    pub fn bind(paths: &Paths, _: &ProcessLock) -> Result<Self> {
        let path = paths.socket()?;
        _ = fs::remove_file(&path);
        Self::bind_at(path)
    }

    fn bind_at(path: PathBuf) -> Result<Self> {
        let socket = UnixListener::bind(&path).with_context(|| cannot_write(&path))?;
        fs::set_permissions(&path, Permissions::from_mode(0o600))?;
        Ok(Self {
            socket,
            inode: path.metadata()?.ino(),
            path,
        })
    }

    /// Accepts clients for ever. Returns only if it cannot install its signal handler.
    pub async fn serve(mut self, server: &Server) -> Result<Infallible> {
        // SIGURG asks this server to create its socket again. A client sends the signal if a server holds the process
        // lock but the socket file is missing.
        let mut socket_missed = signal(SignalKind::from_raw(rustix::process::Signal::URG.as_raw()))?;
        let links = Rc::new(Links::default());
        loop {
            tokio::select! {
                accepted = self.socket.accept() => admit(accepted.map(|(stream, _)| stream), server, &links).await,
                _ = socket_missed.recv() => {
                    let bound = server.paths().socket().and_then(Self::bind_at);
                    if let Some(listener) = log_expected_failure("make the socket again", bound) {
                        self = listener;
                    }
                }
            }
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        // Remove the socket file only if this server created it. If the state folder was deleted and created again, the
        // file can belong to another server.
        if self.path.metadata().is_ok_and(|found| found.ino() == self.inode) {
            _ = fs::remove_file(&self.path);
        }
    }
}

async fn admit(accepted: io::Result<UnixStream>, server: &Server, links: &Rc<Links>) {
    let owner = rustix::process::getuid().as_raw();
    match accepted {
        Ok(stream) if stream.peer_cred().is_ok_and(|peer| peer.uid() == owner) => {
            let serve = serve_client(stream, server.clone(), links.clone());
            spawn_local(async { serve.await.inspect_err(wire::log_end) });
        }
        Ok(_) => tracing::warn!("refused a client of another user"),
        Err(error) => {
            tracing::error!("cannot accept a client: {error}");
            sleep(Duration::from_millis(100)).await;
        }
    }
}

async fn serve_client(stream: UnixStream, server: Server, links: Rc<Links>) -> io::Result<()> {
    let (mut reader, mut writer) = wire::split(stream);
    let Handshake { version, intent } = reader.read().await?;
    let on_demand = server.state().lifecycle.launch_mode() == LaunchMode::OnDemand;
    writer
        .write(&[HandshakeReply {
            version: wire::version(),
            pid: std::process::id(),
            on_demand,
        }])
        .await?;
    match intent {
        Intent::Attach | Intent::Peek if version != wire::version() => return Ok(()),
        Intent::Peek => {
            let snapshot = server.state().snapshot(Greeting::default());
            return writer.write(&[snapshot]).await;
        }
        Intent::Attach => {
            let info: ClientInfo = reader.read().await?;
            let Some(replaced) = links.admit(info.link) else {
                // Without a snapshot, the proxy of this abandoned link would keep trying to attach.
                let snapshot = server.state().snapshot(Greeting::default());
                return writer.write(&[Event::Snapshot(snapshot.into())]).await;
            };
            let client = attach_from_outside(&server, info).await;
            // This server is exiting, so disconnect before sending the initial state. The client then connects again,
            // and reaches the next server.
            if server.state().lifecycle.is_leaving() {
                return Ok(());
            }
            let send_events = client.send_events(async |events| {
                writer.write(&events).await.inspect_err(wire::log_end).ok()?;
                events
                    .iter()
                    .all(|event| !matches!(event, Event::Shutdown(_)))
                    .then_some(())
            });
            tokio::select! {
                () = take_requests(&mut reader, &client, &replaced) => return Ok(()),
                () = send_events => {}
            }
            // The client has disconnected. Its last requests, such as a cancel, may still be unread, so read them now.
            if !server.state().lifecycle.is_leaving() {
                take_requests(&mut reader, &client, &replaced).await;
            }
            return Ok(());
        }
        Intent::Stop => server.change(|state| state.lifecycle.leave(Exit::Stop)),
        Intent::Restart => {
            // The reason is not logged, because an error in the settings can quote a secret.
            if restart(&server).await.is_err() {
                tracing::warn!(
                    "refused to restart, because the settings are invalid or the newest text cannot be saved"
                );
                return Ok(());
            }
        }
        Intent::TakeOver if on_demand => server.change(|state| state.lifecycle.make_way()),
        Intent::TakeOver => return Ok(()),
    }
    // Keep the connection open, because the client detects the server's exit by the closing of this connection.
    reader.read::<()>().await
}

/// Submits the client's requests, until the connection ends or a newer link of the same client replaces it.
async fn take_requests(reader: &mut Reader, client: &AttachedClient, replaced: &Notify) {
    loop {
        tokio::select! {
            biased;
            () = replaced.notified() => return,
            read = reader.read() => match read {
                Ok(request) => client.submit(request),
                Err(error) => return wire::log_end(&error),
            },
        }
    }
}
