//! A client's side of the socket, and starting a core when there is none.

use crate::model::AgentCommand;
use crate::model::Origin;
use crate::model::Paths;
use crate::model::TOKEN_VARIABLE;
use crate::project;
use crate::util::files::shell_dir;
use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::Context;
use anyhow::Result;
use anyhow::bail;
use tokio::net::UnixStream;
use tokio::process::Child;
use tokio::process::Command;
use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio::time::sleep;
use tokio::time::timeout;

use super::wire;
use super::wire::Handshake;
use super::wire::HandshakeReply;
use super::wire::Intent;
use super::wire::Numbered;
use super::wire::Reader;
use super::wire::Writer;
use crate::protocol::ClientInfo;
use crate::protocol::Event;
use crate::protocol::Request;
use crate::protocol::Snapshot;

const TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Debug, thiserror::Error)]
#[error(
    "The running core is Friday {0}, and this is Friday {this}. Restart the core with `friday send /kill`, or end \
     it with `friday stop`; then start Friday again.",
    this = wire::version()
)]
pub struct VersionMismatch(String);

/// Describes this process to the core.
pub fn hello(origin: Origin, agent: Option<AgentCommand>, paths: &Paths) -> ClientInfo {
    let dir = shell_dir().unwrap_or_else(|_| paths.home.clone());
    ClientInfo {
        origin,
        env: std::env::vars_os().filter(|(name, _)| name != TOKEN_VARIABLE).collect(),
        agent: agent.map(|agent| agent.anchored(&dir, &paths.home)),
        dir: project::at(&dir).ok(),
        enclosing: project::enclosing(&dir, &paths.home),
    }
}

/// A connection that has passed the handshake.
pub struct Control {
    welcome: HandshakeReply,
    reader: Reader,
    writer: Writer,
}

/// Tells a running core what this client wants. `None` when no core is there.
pub async fn knock(paths: &Paths, intent: Intent) -> Result<Option<Control>> {
    let socket = paths.socket()?;
    let handshake = async {
        let (mut reader, mut writer) = wire::split(UnixStream::connect(&socket).await?);
        writer.write(&[Handshake { version: wire::version(), intent }]).await?;
        io::Result::Ok(Control { welcome: reader.read().await?, reader, writer })
    };
    let stuck = || format!("The core does not answer. End the process that holds \"{}\".", paths.lock().display());
    Ok(timeout(TIMEOUT, handshake).await.ok().with_context(stuck)?.ok())
}

impl Control {
    pub fn pid(&self) -> u32 {
        self.welcome.pid
    }

    pub fn is_on_demand(&self) -> bool {
        self.welcome.on_demand
    }

    fn check_version(&self) -> Result<(), VersionMismatch> {
        if self.welcome.version == wire::version() {
            Ok(())
        } else {
            Err(VersionMismatch(self.welcome.version.clone()))
        }
    }

    /// For [`Intent::Peek`]. `None` when the core left meanwhile.
    pub async fn snapshot(mut self) -> Result<Option<Snapshot>> {
        self.check_version()?;
        Ok(self.reader.read().await.ok())
    }

    /// Waits until the core has gone.
    pub async fn ended(mut self) {
        _ = self.reader.read::<()>().await;
    }

    async fn attach(mut self, hello: &ClientInfo) -> Result<Option<(Connection, Snapshot)>> {
        self.check_version()?;
        _ = self.writer.write(&[hello]).await;
        let Ok(Event::Snapshot(snapshot)) = self.reader.read().await else { return Ok(None) };
        let (requests, mut queued) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            let mut batch = Vec::new();
            while queued.recv_many(&mut batch, 64).await > 0 && self.writer.write(&batch).await.is_ok() {
                batch.clear();
            }
        });
        Ok(Some((Connection { reader: self.reader, requests }, *snapshot)))
    }
}

/// An attached client.
pub struct Connection {
    reader: Reader,
    requests: mpsc::UnboundedSender<Numbered>,
}

impl Connection {
    /// Never waits. If the core has gone, [`Self::event`] says so.
    pub fn send(&self, number: u64, request: Request) {
        _ = self.requests.send(Numbered { number, request });
    }

    /// `None` once the core has gone. Safe to cancel.
    pub async fn event(&mut self) -> Option<Event> {
        self.reader.read().await.ok()
    }
}

/// Attaches to the core, and starts one if need be.
#[derive(Clone)]
pub struct Starter {
    paths: Paths,
    hello: ClientInfo,
    /// Noted at the start, because after an upgrade the system names the deleted file.
    program: PathBuf,
}

impl Starter {
    pub fn new(paths: Paths, hello: ClientInfo) -> Result<Self> {
        Ok(Self { paths, hello, program: std::env::current_exe().context("Cannot find Friday's own program")? })
    }

    /// `wait` is how long a core that somebody else is starting may take to appear.
    pub async fn attach(&self, wait: Duration) -> Result<(Connection, Snapshot)> {
        let (began, mut pause) = (Instant::now(), Duration::from_millis(1));
        let mut started: Option<Child> = None;
        loop {
            if let Some(control) = knock(&self.paths, Intent::Attach).await?
                && let Some(attached) = control.attach(&self.hello).await?
            {
                return Ok(attached);
            }
            if began.elapsed() > wait + TIMEOUT {
                bail!(
                    "The core did not start. See \"{}\", or run `friday serve` to watch it.",
                    self.paths.log().display()
                );
            }
            // A core that lost the lock to another leaves quietly; the winner may be about to leave too.
            if let Some(ended) = started.take_if(|core| !matches!(core.try_wait(), Ok(None))) {
                let output = ended.wait_with_output().await?;
                if output.status.code().is_some_and(|code| code != 0) {
                    bail!("{}", String::from_utf8_lossy(&output.stderr).trim());
                }
            } else if started.is_none() && began.elapsed() >= wait {
                started = Some(self.start_core()?);
            }
            sleep(pause).await;
            pause = pause.mul_f32(1.15).min(Duration::from_millis(50));
        }
    }

    fn start_core(&self) -> Result<Child> {
        let mut command = Command::new(&self.program);
        command.args(["serve", "--on-demand"]).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
        command.spawn().with_context(|| format!("Cannot start the core from \"{}\"", self.program.display()))
    }
}
