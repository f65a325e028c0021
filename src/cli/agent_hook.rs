//! `friday agent-hook`, which an agent runs as a hook. See `agent/hooks.rs` for the other end.

use std::io;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::path::Path;

use anyhow::Result;

use super::output::ExitStatus;

/// Sends the hook's input to Friday's background process, waits for its reply, and prints that for the agent.
pub fn run(socket: &Path) -> Result<ExitStatus> {
    let mut stream = UnixStream::connect(socket)?;
    io::copy(&mut io::stdin(), &mut stream)?;
    stream.shutdown(Shutdown::Write)?;
    io::copy(&mut stream, &mut io::stdout())?;
    Ok(ExitStatus::Done)
}
