//! Starts a program in a pseudo-terminal (pty).
//!
//! Do not use libc's `openpty` here. It returns a file that child processes inherit. If another test starts a server at
//! that moment, the server keeps the pty open, and the pty's reader never sees the end of the output.

use std::ffi::OsStr;
use std::io;
use std::sync::Arc;

use pty_process::Size;
use pty_process::blocking::{Command, Pts, Pty};

use super::Sandbox;

/// Returns a command that runs `program` in the sandbox's folder `dir`, with only the sandbox's environment.
pub fn pty_command(sandbox: &Sandbox, program: impl AsRef<OsStr>, dir: &str) -> Command {
    let command = Command::new(program)
        .current_dir(sandbox.path(dir))
        .env_clear()
        .env("PWD", sandbox.path(dir))
        .envs(sandbox.env.clone());
    // SAFETY: The function may be called between `fork` and `exec`.
    unsafe { command.pre_exec(reset_signals) }
}

/// Stops ignoring the signals that the tests ignore if they run in the background or under `nohup`. This function is
/// async-signal-safe, so a child process may call it between `fork` and `exec`.
pub fn reset_signals() -> io::Result<()> {
    for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT] {
        // SAFETY: The default action runs no code in this process.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
    Ok(())
}

/// Opens a pty, and returns its two sides. The test reads output from the first side, and writes keys to it. The second
/// side is for the program.
pub fn open_pty((cols, rows): (u16, u16)) -> (Arc<Pty>, Pts) {
    let (pty, program_side) = pty_process::blocking::open().unwrap();
    pty.resize(Size::new(rows, cols)).unwrap();
    (Arc::new(pty), program_side)
}
