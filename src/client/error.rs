//! The ways in which connecting to the server can fail.

use std::path::PathBuf;

use crate::protocol::wire;

/// Each message names the problem, and then gives the user a hint on what to do.
#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    #[error(transparent)]
    VersionMismatch(#[from] VersionMismatch),
    #[error(
        "Friday's background process does not answer. Stop that process, then try again. \
         Its process id is in the file \"{}\".",
        lock.display()
    )]
    NoAnswer { lock: PathBuf },
    #[error(
        "Friday's background process did not start. Read the log \"{}\", or run `friday serve` to see the error.",
        log.display()
    )]
    NotStarted { log: PathBuf },
    #[error("Lost the connection to Friday's background process. Try again.")]
    Lost,
    #[error(transparent)]
    Other(#[from] anyhow::Error),
}

/// The running server's version differs from this program's version, so the two can only exchange the handshake.
#[derive(Debug, thiserror::Error)]
#[error(
    "The background process is Friday {running}, but this program is Friday {this}. Restart the background process \
     with `friday send /kill`, or stop it with `friday stop`. Then start Friday again.",
    this = wire::version()
)]
pub struct VersionMismatch {
    pub(super) running: String,
}
