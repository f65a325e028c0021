//! The agent's child process: its pipes, its last words, and making sure that it ends.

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

use super::line_limits::{BYTE_LIMIT, Excess, has_too_many_values};
use super::lock::AgentLock;
use super::program::Program;
use super::surrogates;
use crate::util::group::ProcessGroup;

const TAIL_BYTES: usize = 2048;
const TAIL_LINES: usize = 8;
/// Agents end the commands that they started within a second of their stdin closing.
const GRACE: Duration = Duration::from_millis(1500);

pub struct Process {
    child: Child,
    group: ProcessGroup,
    handle: ProcessHandle,
}

/// What those who talk to a process know of it.
#[derive(Clone)]
pub struct ProcessHandle {
    pub pid: u32,
    pub group: u32,
    pub tail: OutputTail,
    lock: Rc<RefCell<Option<PathBuf>>>,
}

impl ProcessHandle {
    /// Makes the lock that the process holds take the place of `lock`. A lock belongs to a file, whatever its name.
    pub fn take_over(&self, lock: AgentLock) -> io::Result<()> {
        if let Some(held) = &mut *self.lock.borrow_mut() {
            fs::rename(&*held, &lock.path)?;
            *held = lock.path;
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

    /// Call this once the pipes are dropped: a closed stdin is the polite request.
    pub async fn end(mut self) {
        if timeout(GRACE, self.exited()).await.is_err() {
            self.group.signal(Signal::TERM);
            _ = timeout(GRACE, self.exited()).await;
        }
        self.group.signal(Signal::KILL);
        if let Some(lock) = self.handle.lock.take() {
            _ = fs::remove_file(lock);
        }
        _ = self.child.kill().await;
        self.group.release().await;
    }
}

impl Pipes {
    /// The JSON lines in each direction. Other output goes to the tail.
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

/// Each line has a buffer of its own, so that a very long one is held once, and not for ever.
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
            return Ok(Some(surrogates::mend(line)));
        }
        tail.push(&line);
        tail.push(b"\n");
    }
}

/// The last of what the agent printed outside the protocol.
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

    /// Notes why a line was refused, and returns the error that ends the connection.
    fn refuse_line(&self, excess: Excess) -> io::Error {
        self.lock().excess = Some(excess);
        io::ErrorKind::InvalidData.into()
    }

    /// Returns the limit that one of the agent's lines has passed, if any.
    pub fn excess(&self) -> Option<Excess> {
        self.lock().excess
    }

    /// The last lines of a process that has ended. Its exit can be seen before they are read.
    pub async fn last_words(&self) -> String {
        // Commands that it started can hold the pipe open.
        _ = timeout(Duration::from_millis(500), self.stderr_closed.cancelled()).await;
        self.last_lines()
    }

    /// Returns all of the output that is kept.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.lock().bytes.make_contiguous()).into_owned()
    }

    /// The last lines as the end of a message, or nothing when there are none.
    pub fn last_lines(&self) -> String {
        let text = self.text();
        let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
        match &lines[lines.len().saturating_sub(TAIL_LINES)..] {
            [] => String::new(),
            last => format!("\nIts last output:\n{}", last.join("\n")),
        }
    }
}
