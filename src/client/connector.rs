//! Attaches to the server, and starts a server if none is running.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep};

use super::connection::Connection;
use super::error::ConnectError;
use super::handshake::{TIMEOUT, contact};
use crate::model::Paths;
use crate::protocol::wire::Intent;
use crate::protocol::{Channel, ClientInfo, Greeting};
use crate::util::process::{own_program, without_pipe_leaks};

#[derive(Clone)]
pub struct Connector {
    paths: Paths,
    info: ClientInfo,
    /// The path of this program. The path is read at startup, because after an upgrade the operating system reports the
    /// path of the old, deleted file.
    program: PathBuf,
}

impl Connector {
    pub fn new(paths: Paths, info: ClientInfo) -> Result<Self> {
        Ok(Self {
            paths,
            info,
            program: own_program()?,
        })
    }

    /// Connects to the server, and waits for the first snapshot, which fills the client's copy of the server's state.
    pub async fn connect(&self) -> Result<(Connection, Greeting), ConnectError> {
        Connection::start(self.open_channel(Duration::ZERO).await?).await
    }

    /// Attaches to the server. If no server is running, waits up to `wait` for another process to start a server, and
    /// then starts a server itself.
    pub async fn open_channel(&self, wait: Duration) -> Result<Channel, ConnectError> {
        let began = Instant::now();
        let mut pause = Duration::from_millis(1);
        let mut started: Option<Child> = None;
        loop {
            if let Some(server) = contact(&self.paths, Intent::Attach).await?
                && let Some(channel) = server.attach(&self.info).await?
            {
                return Ok(channel);
            }
            if began.elapsed() > wait + TIMEOUT {
                return Err(ConnectError::NotStarted { log: self.paths.log() });
            }
            // The server that this client started exits without an error if another server holds the lock. That other
            // server may be about to exit too. So only an error code counts as a failure. After any other exit, the
            // loop tries to attach again, and starts a new server if necessary.
            if let Some(ended) = started.take_if(|server| !matches!(server.try_wait(), Ok(None))) {
                let output = ended
                    .wait_with_output()
                    .await
                    .context("Cannot read why Friday's background process ended")?;
                if output.status.code().is_some_and(|code| code != 0) {
                    return Err(anyhow!("{}", String::from_utf8_lossy(&output.stderr).trim()).into());
                }
            } else if started.is_none() && began.elapsed() >= wait {
                started = Some(self.start_server()?);
            }
            sleep(pause).await;
            pause = pause.mul_f32(1.15).min(Duration::from_millis(50));
        }
    }

    fn start_server(&self) -> Result<Child> {
        // The server outlives this process, so it must not inherit the files that a script has opened. For example,
        // after `flock FILE friday send …`, the server would keep holding the lock.
        close_fds::set_fds_cloexec_threadsafe(3, &[]);
        let mut command = Command::new(&self.program);
        command
            .args(["serve", "--on-demand"])
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::piped());
        without_pipe_leaks(|| command.spawn()).with_context(|| {
            format!(
                "Cannot start Friday's background process from \"{}\"",
                self.program.display()
            )
        })
    }
}
