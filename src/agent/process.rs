//! Runs the agent's child process. This covers its pipes, its last output, and making sure that it ends.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::rc::Rc;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use std::{fs, io};

use futures::{Sink, Stream, sink, stream};
use rustix::process::Signal;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::job_processes;
use super::line_limits::{BYTE_LIMIT, Excess, has_too_many_values};
use super::lock::AgentLock;
use super::program::Program;
use super::surrogates;
use crate::util::group::{OtherGroups, ProcessGroup};

const TAIL_BYTES: usize = 2048;
const TAIL_LINES: usize = 8;
/// How long an agent gets to exit before Friday sends it the next, stronger signal. Agents stop their commands within a
/// second after their stdin closes.
const GRACE: Duration = Duration::from_millis(1500);

pub struct Process {
    child: Child,
    group: ProcessGroup,
    handle: ProcessHandle,
}

/// The information about a process that is shared with the code that talks to it.
#[derive(Clone)]
pub struct ProcessHandle {
    pub pid: u32,
    pub group: u32,
    /// The process groups of the agent's background jobs. They are ended together with the agent.
    pub job_groups: OtherGroups,
    pub tail: OutputTail,
    lock: Rc<RefCell<Option<PathBuf>>>,
}

impl ProcessHandle {
    /// Makes this process the holder of `lock`, by renaming the process's own lock file to the path of `lock`.
    ///
    /// This works because a lock belongs to the file, and stays with it when the file is renamed.
    pub fn take_over(&self, lock: AgentLock) -> io::Result<()> {
        if let Some(path) = &mut *self.lock.borrow_mut() {
            fs::rename(&*path, &lock.path)?;
            *path = lock.path;
        }
        Ok(())
    }
}

pub struct Pipes {
    stdin: ChildStdin,
    stdout: ChildStdout,
    tail: OutputTail,
}

impl Process {
    pub fn spawn(
        program: &Program,
        env: BTreeMap<OsString, OsString>,
        dir: &Path,
        lock: Option<AgentLock>,
    ) -> anyhow::Result<(Self, Pipes)> {
        let (lock_holder, lock) = match lock {
            Some(AgentLock { file, path }) => (file.into(), Some(path)),
            None => (Stdio::null(), None),
        };
        let path = env.get(OsStr::new("PATH")).cloned();
        let mut command = Command::new(&program.path);
        command
            .args(&program.arguments)
            .env_clear()
            .envs(env)
            .env("PWD", dir)
            .current_dir(dir)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let (group, mut child) = ProcessGroup::spawn(&mut command, path.as_deref(), lock_holder)?;
        let (Some(stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("all three were piped");
        };
        let tail = OutputTail::default();
        tokio::spawn(tail.clone().follow(stderr));
        let handle = ProcessHandle {
            pid: child.id().unwrap_or_default(),
            group: group.id(),
            job_groups: group.other_groups(),
            tail: tail.clone(),
            lock: Rc::new(lock.into()),
        };
        Ok((Self { child, group, handle }, Pipes { stdin, stdout, tail }))
    }

    pub fn handle(&self) -> ProcessHandle {
        self.handle.clone()
    }

    pub async fn exited(&mut self) -> io::Result<ExitStatus> {
        self.child.wait().await
    }

    /// Waits for the process to exit. If the process does not exit in time, kills the process and its process group.
    ///
    /// Drop the pipes first, because closing stdin is what asks an agent to exit.
    pub async fn end(mut self) {
        if timeout(GRACE, self.exited()).await.is_err() {
            self.group.signal(Signal::TERM);
            _ = timeout(GRACE, self.exited()).await;
        }
        let job_groups = self.handle.job_groups.get();
        if !job_groups.is_empty() && !job_processes::end(|row| job_groups.contains(&row.group)).await {
            tracing::warn!("Cannot end every process of a stopped agent's background jobs");
        }
        self.group.signal(Signal::KILL);
        if let Some(lock) = self.handle.lock.take()
            && let Err(error) = fs::remove_file(&lock)
        {
            tracing::debug!("Cannot remove the lock file {lock:?}: {error}");
        }
        // Kill the process directly too, in case it has left its process group. The call can fail if the process has
        // already exited.
        _ = self.child.kill().await;
        self.group.release().await;
    }
}

impl Pipes {
    /// Returns a sink and a stream for the JSON lines in each direction. Output that is not JSON goes to the
    /// [`OutputTail`].
    pub fn lines(
        self,
    ) -> (
        impl Sink<String, Error = io::Error> + Send,
        impl Stream<Item = io::Result<String>> + Send,
    ) {
        let Self { stdin, stdout, tail } = self;
        let outgoing = sink::unfold(stdin, async |mut stdin, line: String| {
            stdin.write_all((line + "\n").as_bytes()).await.map(|()| stdin)
        });
        let incoming = stream::unfold(
            (BufReader::with_capacity(1 << 16, stdout), tail),
            async |(mut stdout, tail)| {
                let line = next_json_line(&mut stdout, &tail).await.transpose()?;
                Some((line, (stdout, tail)))
            },
        );
        (outgoing, incoming)
    }
}

/// Reads the next line that looks like JSON. Returns `None` at the end of the output.
///
/// Each line gets a new buffer, so a very long line is never copied and its memory is freed afterwards.
async fn next_json_line(stdout: &mut BufReader<ChildStdout>, tail: &OutputTail) -> io::Result<Option<String>> {
    loop {
        let mut line = Vec::new();
        if stdout.take(BYTE_LIMIT as u64 + 1).read_until(b'\n', &mut line).await? == 0 {
            return Ok(None);
        }
        if line.pop_if(|last| *last == b'\n').is_none() && line.len() > BYTE_LIMIT {
            return Err(tail.refuse_line(Excess::Bytes));
        }
        if line.trim_ascii_start().starts_with(b"{") {
            if has_too_many_values(&line) {
                return Err(tail.refuse_line(Excess::Values));
            }
            let line =
                String::from_utf8(line).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
            return Ok(Some(surrogates::replace_unpaired(line)));
        }
        tail.push(&line);
        tail.push(b"\n");
    }
}

/// The most recent output of the agent that was not part of the protocol. Error messages quote it.
#[derive(Clone, Default)]
pub struct OutputTail {
    printed: Arc<Mutex<Printed>>,
    stderr_closed: CancellationToken,
}

#[derive(Default)]
struct Printed {
    bytes: VecDeque<u8>,
    excess: Option<Excess>,
}

impl OutputTail {
    fn lock(&self) -> std::sync::MutexGuard<'_, Printed> {
        self.printed.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn follow(self, mut stderr: ChildStderr) {
        let mut buffer = vec![0; 1 << 13];
        while let Ok(read @ 1..) = stderr.read(&mut buffer).await {
            self.push(&buffer[..read]);
        }
        self.stderr_closed.cancel();
    }

    fn push(&self, new: &[u8]) {
        let bytes = &mut self.lock().bytes;
        bytes.extend(&new[new.len().saturating_sub(TAIL_BYTES)..]);
        bytes.drain(..bytes.len().saturating_sub(TAIL_BYTES));
    }

    /// Records why a line was refused, and returns the error that ends the connection.
    fn refuse_line(&self, excess: Excess) -> io::Error {
        self.lock().excess = Some(excess);
        io::ErrorKind::InvalidData.into()
    }

    /// Returns the limit that one of the agent's lines has exceeded, if any.
    pub fn excess(&self) -> Option<Excess> {
        self.lock().excess
    }

    /// Returns [`Self::last_lines`] for a process that has ended. It first waits briefly for stderr to close, because
    /// the exit can be noticed before the last lines are read.
    pub async fn last_words(&self) -> String {
        // The wait needs a limit, because commands that the process started can keep the pipe open.
        _ = timeout(Duration::from_millis(500), self.stderr_closed.cancelled()).await;
        self.last_lines()
    }

    /// Returns all of the output that is kept.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.lock().bytes.make_contiguous()).into_owned()
    }

    /// Formats the last lines so that they can be appended to a message. The result is empty if there are none.
    pub fn last_lines(&self) -> String {
        let text = self.text();
        let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
        match &lines[lines.len().saturating_sub(TAIL_LINES)..] {
            [] => String::new(),
            last => format!("\nIts last output:\n{}", last.join("\n")),
        }
    }
}
