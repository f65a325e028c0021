//! Makes an agent wait for Friday, by using the agent's hooks. Each hook runs `friday agent-hook`, which sends the
//! hook's input to Friday through a Unix socket.
//!
//! The agent delays its request to the model until the hook ends. The delay gives Friday time to take a checkpoint
//! first.

use std::time::Duration;

use anyhow::{Context, Result};
use tempfile::TempDir;
use tokio::io::AsyncReadExt;
use tokio::net::{UnixListener, UnixStream};
use tokio::time::timeout;

use crate::util::process::own_program;

/// The subcommand that a hook runs.
pub const HOOK_SUBCOMMAND: &str = "agent-hook";
const INPUT_LIMIT: u64 = 64 << 20;
const INPUT_TIMEOUT: Duration = Duration::from_secs(10);

pub struct HookListener {
    listener: UnixListener,
    command: String,
    /// The folder that contains the socket. Only the user has access to the folder, so nobody else can connect to the
    /// socket.
    _dir: TempDir,
}

/// A hook process that is waiting for Friday. If this value is dropped, the hook ends without a reply.
pub struct WaitingHook(UnixStream);

impl HookListener {
    pub fn new() -> Result<Self> {
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let dir = tempfile::Builder::new()
            .prefix("friday-hook")
            .permissions(private)
            .tempdir()?;
        let socket = dir.path().join("socket");
        let program = own_program()?;
        let words = [program.to_str(), Some(HOOK_SUBCOMMAND), socket.to_str()];
        let words = words
            .into_iter()
            .collect::<Option<Vec<_>>>()
            .context("A path is not UTF-8")?;
        Ok(Self {
            listener: UnixListener::bind(&socket)?,
            // Always exit with status 0, because a hook that exits with status 2 would block the user's prompt.
            command: format!("{} || true", shell_words::join(words)),
            _dir: dir,
        })
    }

    /// Returns the shell command that the hook has to run.
    pub fn command(&self) -> &str {
        &self.command
    }

    /// Waits for the next hook, and returns its input.
    pub async fn next(&self) -> Result<(Vec<u8>, WaitingHook)> {
        loop {
            let (mut stream, _) = self.listener.accept().await?;
            let mut input = Vec::new();
            let read = timeout(INPUT_TIMEOUT, (&mut stream).take(INPUT_LIMIT).read_to_end(&mut input)).await;
            if let Ok(Ok(_)) = read {
                return Ok((input, WaitingHook(stream)));
            }
            tracing::warn!("The input from a hook of the agent was incomplete");
        }
    }
}

impl WaitingHook {
    /// Ends the hook, which prints `reply` to the agent. The reply must be short enough to fit in the socket's buffer.
    pub fn reply(self, reply: &str) -> Result<()> {
        let mut stream = self.0.into_std()?;
        Ok(std::io::Write::write_all(&mut stream, reply.as_bytes())?)
    }
}
