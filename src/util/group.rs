//! A process group that cannot outlive this process.

use std::ffi::OsStr;
use std::io;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, Command};

use super::process::{off_thread, without_pipe_leaks};

/// Leads the group, and ends it when this process's end of its stdin closes, as after `kill -9`.
/// Its first line is the id of the child to wait for.
const WATCHDOG: &str = include_str!("watchdog.sh");

pub struct ProcessGroup {
    /// Not tokio's, which would cost a descriptor for each group.
    watchdog: std::process::Child,
}

impl ProcessGroup {
    /// Runs `command` in a new group, which keeps `held` open for as long as it lives. `path` is where to find `sleep`.
    pub fn spawn(command: &mut Command, path: Option<&OsStr>, held: Stdio) -> io::Result<(Self, Child)> {
        let mut leader = std::process::Command::new("/bin/sh");
        leader
            .args(["-c", WATCHDOG])
            .env_clear()
            .envs(path.map(|path| ("PATH", path)))
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(held)
            .stderr(Stdio::null())
            .process_group(0);
        let mut watchdog = without_pipe_leaks(|| leader.spawn())?;
        let child = without_pipe_leaks(|| command.process_group(watchdog.id() as i32).spawn())?;
        if let (Some(pipe), Some(id)) = (&mut watchdog.stdin, child.id()) {
            writeln!(pipe, "{id}")?;
        }
        Ok((Self { watchdog }, child))
    }

    pub fn id(&self) -> u32 {
        self.watchdog.id()
    }

    /// The group's id cannot have been reused, since its leader has not been waited for.
    pub fn signal(&self, signal: Signal) {
        if let Some(group) = Pid::from_raw(self.id() as i32) {
            _ = kill_process_group(group, signal);
        }
    }

    /// Leaves what still runs in the group to itself.
    pub async fn release(mut self) {
        _ = self.watchdog.kill();
        _ = off_thread(move || self.watchdog.wait()).await;
    }
}
