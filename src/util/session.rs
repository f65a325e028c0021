//! Runs a program without a controlling terminal.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process_group, setsid};
use tokio::process::{Child, Command};

use super::process::without_pipe_leaks;

/// Kills a process group when the script's input closes, which happens even if this process gets `kill -9`. The pause
/// lets the program pass on its last input.
const WATCHDOG: &str = r#"read -r line; PATH=$PATH:/bin:/usr/bin; sleep 1; kill -s KILL -- "-$0""#;

/// A program in a session of its own. It cannot open the user's terminal, and Ctrl+C and Ctrl+Z do not reach it. The
/// program and its process group are killed when this value is dropped, or when this process ends.
pub struct Session {
    pub child: Child,
    group: Pid,
    watchdog: std::process::Child,
}

impl Session {
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        // SAFETY: Between `fork` and `exec`, the closure only makes one system call, which is async-signal-safe.
        unsafe { command.pre_exec(|| Ok(setsid().map(drop)?)) };
        let child = without_pipe_leaks(|| command.kill_on_drop(true).spawn())?;
        let group = child.id().and_then(|id| Pid::from_raw(id as i32));
        let group = group.ok_or(io::ErrorKind::NotFound)?;
        let mut watchdog = std::process::Command::new("/bin/sh");
        watchdog
            .args(["-c", WATCHDOG, &group.as_raw_nonzero().to_string()])
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0);
        Ok(Self {
            child,
            group,
            watchdog: without_pipe_leaks(|| watchdog.spawn())?,
        })
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // These calls fail only if the processes have already ended.
        _ = kill_process_group(self.group, Signal::KILL);
        _ = self.watchdog.kill();
        _ = self.watchdog.wait();
    }
}
