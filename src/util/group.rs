//! A process group that cannot outlive this process.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{ChildStdin, Stdio};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, Command};

use super::process::{off_thread, without_pipe_leaks};

/// The shell script that leads the process group.
///
/// The script kills the group when its stdin closes, which happens even if this process gets `kill -9`. The first line
/// of its input is the id of the child process, which gets a moment to exit by itself. Each later line lists the
/// [`OtherGroups`], and the script also kills the groups in the last such line.
const WATCHDOG: &str = include_str!("watchdog.sh");

pub struct ProcessGroup {
    /// The process that runs [`WATCHDOG`]. A tokio `Child` would use one more file descriptor for each group.
    watchdog: std::process::Child,
    watchdog_input: Arc<ChildStdin>,
}

/// The process groups of processes that have left a [`ProcessGroup`]. The watchdog kills these groups too when this
/// process ends.
#[derive(Clone, Default)]
pub struct OtherGroups {
    ids: Arc<Mutex<BTreeSet<u32>>>,
    watchdog_input: Weak<ChildStdin>,
}

impl OtherGroups {
    pub fn get(&self) -> BTreeSet<u32> {
        self.ids.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Replaces the list of group ids. Call this soon after a group has ended, because the system can reuse that
    /// group's id for an unrelated process.
    pub fn set(&self, ids: BTreeSet<u32>) {
        let mut known = self.ids.lock().unwrap_or_else(PoisonError::into_inner);
        if *known == ids {
            return;
        }
        let words: Vec<_> = ids.iter().map(u32::to_string).collect();
        if let Some(input) = self.watchdog_input.upgrade()
            && let Err(error) = writeln!(&*input, "{}", words.join(" "))
        {
            tracing::warn!("Cannot write to the watchdog of a process group: {error}");
        }
        *known = ids;
    }
}

impl ProcessGroup {
    /// Runs `command` in a new process group.
    ///
    /// The file `keep_open` stays open for as long as the group lives, so it can carry a lock. `path` is the `PATH` in
    /// which the watchdog looks for `sleep`.
    pub fn spawn(command: &mut Command, path: Option<&OsStr>, keep_open: Stdio) -> io::Result<(Self, Child)> {
        let mut leader = std::process::Command::new("/bin/sh");
        leader
            .args(["-c", WATCHDOG])
            .env_clear()
            .envs(path.map(|path| ("PATH", path)))
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(keep_open)
            .stderr(Stdio::null())
            .process_group(0);
        let mut watchdog = without_pipe_leaks(|| leader.spawn())?;
        let child = without_pipe_leaks(|| command.process_group(watchdog.id() as i32).spawn())?;
        let watchdog_input = Arc::new(watchdog.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?);
        if let Some(id) = child.id() {
            writeln!(&*watchdog_input, "{id}")?;
        }
        Ok((
            Self {
                watchdog,
                watchdog_input,
            },
            child,
        ))
    }

    /// Returns an empty list of further groups for the watchdog to kill. Use only one such list for each group.
    pub fn other_groups(&self) -> OtherGroups {
        OtherGroups {
            ids: Arc::default(),
            watchdog_input: Arc::downgrade(&self.watchdog_input),
        }
    }

    pub fn id(&self) -> u32 {
        self.watchdog.id()
    }

    /// Sends a signal to every process in the group.
    ///
    /// The group's id cannot have been reused for another group, because nothing has called `wait` on its leader yet.
    pub fn signal(&self, signal: Signal) {
        if let Some(group) = Pid::from_raw(self.id() as i32) {
            // This fails if every process of the group has already exited, which is harmless.
            _ = kill_process_group(group, signal);
        }
    }

    /// Stops the watchdog, so that the remaining processes of the group can keep running.
    pub async fn release(mut self) {
        if let Err(error) = self.watchdog.kill() {
            tracing::warn!("Cannot stop the watchdog of a process group: {error}");
        }
        // The exit status is not needed. Waiting only removes the process from the process table.
        _ = off_thread(move || self.watchdog.wait()).await;
    }
}
