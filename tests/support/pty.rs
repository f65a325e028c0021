//! Starts a program in a pseudo-terminal (pty).
//!
//! Do not use libc's `openpty` here. It returns a file that child processes inherit. If another test starts a server at
//! that moment, the server keeps the pty open, and the pty's reader never sees the end of the output.

use std::ffi::OsStr;
use std::process::Child;
use std::sync::Arc;

use pty_process::Size;
use pty_process::blocking::{Command, Pty};

use super::Sandbox;

/// Returns a command that runs `program` in the sandbox's folder `dir`, with only the sandbox's environment.
pub fn pty_command(sandbox: &Sandbox, program: impl AsRef<OsStr>, dir: &str) -> Command {
    let command = Command::new(program)
        .current_dir(sandbox.path(dir))
        .env_clear()
        .env("PWD", sandbox.path(dir))
        .envs(sandbox.env.clone());
    // If the tests run in the background or under `nohup`, they ignore these signals. A terminal's program does not.
    // SAFETY: `signal` may be called between `fork` and `exec`.
    unsafe {
        command.pre_exec(|| {
            for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT] {
                libc::signal(signal, libc::SIG_DFL);
            }
            Ok(())
        })
    }
}

/// Starts `command` in a new pty. Read the program's output from the returned pty, and write keys to it.
pub fn start_in_pty(command: Command, (cols, rows): (u16, u16)) -> (Child, Arc<Pty>) {
    let (pty, program_side) = pty_process::blocking::open().unwrap();
    pty.resize(Size::new(rows, cols)).unwrap();
    (command.spawn(program_side).unwrap(), Arc::new(pty))
}
