//! Runs a command line that the user wrote, and streams its output.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use rustix::process::Signal;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};
use tokio::time::timeout;

use super::group::ProcessGroup;
use super::process::without_pipe_leaks;

/// The time that a command gets to clean up after SIGTERM, before it is killed.
const GRACE: Duration = Duration::from_secs(1);
const READ_BYTES: usize = 64 << 10;
/// The most bytes of output that are read after the command has exited. This is more than a pipe can buffer, so any
/// further output comes from a process that the command left running.
const LEFTOVER_BYTES: usize = 2 << 20;

pub type Environment = [(OsString, OsString)];

/// A shell, and the arguments that make it run a command line.
pub struct Invocation {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    /// What the shell reads from its standard input, before it runs the command.
    pub input: Option<Arc<[u8]>>,
}

impl Invocation {
    pub fn of_line(shell: impl Into<OsString>, line: &str) -> Self {
        Self {
            program: shell.into(),
            arguments: vec!["-c".into(), line.into()],
            input: None,
        }
    }
}

pub struct ShellCommand {
    group: ProcessGroup,
    child: Child,
    /// Standard output and standard error, in the order that they were written.
    output: pipe::Receiver,
    /// Output that has not been returned yet. It can end in the middle of a UTF-8 character.
    unread: Vec<u8>,
}

impl ShellCommand {
    /// Starts a command. The command gets no input, and its output goes to a pipe instead of a terminal.
    pub fn spawn(invocation: &Invocation, dir: &Path, env: &Environment) -> io::Result<Self> {
        let (reader, writer) = without_pipe_leaks(io::pipe)?;
        let mut command = Command::new(&invocation.program);
        command
            .args(&invocation.arguments)
            .env_clear()
            .envs(env.iter().cloned())
            .env("PWD", dir)
            .current_dir(dir)
            .stdin(invocation.input.as_ref().map_or_else(Stdio::null, |_| Stdio::piped()))
            .stdout(writer.try_clone()?)
            .stderr(writer);
        let (group, mut child) = ProcessGroup::spawn(&mut command, variable(env, "PATH"), Stdio::null())?;
        if let (Some(mut pipe), Some(input)) = (child.stdin.take(), invocation.input.clone()) {
            // The write fails only if the shell has ended, and its exit status reports that.
            tokio::spawn(async move { pipe.write_all(&input).await });
        }
        Ok(Self {
            group,
            child,
            output: pipe::Receiver::from_owned_fd(reader.into())?,
            unread: Vec::new(),
        })
    }

    /// Waits for more output. Returns `None` once the command has exited. Cancelling the call loses no output.
    pub async fn read(&mut self) -> Option<String> {
        self.unread.reserve(READ_BYTES);
        tokio::select! {
            biased;
            _ = self.child.wait() => return None,
            Ok(1..) = self.output.read_buf(&mut self.unread) => {}
        }
        let unfinished = self
            .unread
            .utf8_chunks()
            .last()
            .map_or(0, |chunk| chunk.invalid().len());
        let rest = self.unread.split_off(self.unread.len() - unfinished);
        Some(String::from_utf8_lossy(&std::mem::replace(&mut self.unread, rest)).into_owned())
    }

    /// Stops the command and every process in its group.
    pub async fn stop(&mut self) {
        self.group.signal(Signal::TERM);
        _ = timeout(GRACE, self.child.wait()).await;
        self.group.signal(Signal::KILL);
    }

    /// Waits for the command to exit. Returns its status and the output that has not been read yet.
    pub async fn finish(mut self) -> io::Result<(ExitStatus, String)> {
        let status = self.child.wait().await?;
        self.group.release().await;
        let pipe = std::fs::File::from(self.output.into_nonblocking_fd()?);
        // This read fails with `WouldBlock` if a process that the command left running still has the pipe open. All
        // available output has been read at that point.
        let read = io::Read::read_to_end(&mut io::Read::take(&pipe, LEFTOVER_BYTES as u64), &mut self.unread);
        if !read.is_ok_and(|bytes| bytes < LEFTOVER_BYTES)
            && let Err(error) = discard_later_output(pipe)
        {
            tracing::warn!("Cannot keep reading the output of a background process: {error}");
        }
        Ok((status, String::from_utf8_lossy(&self.unread).into_owned()))
    }
}

/// Gives the pipe to a `cat` process, which ends when the last writer has ended. If nobody read the pipe, SIGPIPE would
/// kill a background process at its next output. Friday cannot be the reader, because that process may outlive Friday.
fn discard_later_output(pipe: std::fs::File) -> io::Result<()> {
    rustix::io::ioctl_fionbio(&pipe, false)?;
    let mut cat = Command::new("/bin/sh");
    cat.args(["-c", "exec cat"])
        .current_dir("/")
        .stdin(pipe)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0);
    without_pipe_leaks(|| cat.spawn()).map(drop)
}

pub fn variable<'a>(env: &'a Environment, name: &str) -> Option<&'a OsStr> {
    let (_, value) = env.iter().find(|(known, value)| known == name && !value.is_empty())?;
    Some(value)
}

pub fn find_on_path(env: &Environment, name: &str) -> Option<PathBuf> {
    // Relative entries of PATH are skipped, because they would run a file from the project.
    which::which_in_all(name, variable(env, "PATH"), "/")
        .ok()?
        .find(|path| path.is_absolute())
}
