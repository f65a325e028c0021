//! `friday agent-hook`, which an agent runs as a hook. `agent/hooks.rs` receives what this command sends.

use std::io;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::path::Path;

use anyhow::Result;

use super::output::ExitStatus;

/// Sends the hook's input to Friday's background process, and prints the reply for the agent to read.
pub fn run(socket: &Path) -> Result<ExitStatus> {
    let mut stream = UnixStream::connect(socket)?;
    io::copy(&mut io::stdin(), &mut stream)?;
    stream.shutdown(Shutdown::Write)?;
    io::copy(&mut stream, &mut io::stdout())?;
    Ok(ExitStatus::Done)
}
