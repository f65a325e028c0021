//! The ways in which connecting to the server can fail.

use std::path::PathBuf;

use crate::protocol::wire;

/// Each message names the problem, and then gives the user a hint on what to do.
#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    #[error(transparent)]
    VersionMismatch(#[from] VersionMismatch),
    #[error("Friday's background process does not answer. End the process that holds \"{}\".", lock.display())]
    NoAnswer { lock: PathBuf },
    #[error("Friday's background process did not start. See \"{}\", or run `friday serve` to watch it.", log.display())]
    NotStarted { log: PathBuf },
    #[error("Lost the connection to Friday's background process. Try again.")]
    Lost,
    #[error(transparent)]
    Other(#[from] anyhow::Error),
}

/// The running server has another version than this program, so they share only the handshake.
#[derive(Debug, thiserror::Error)]
#[error(
    "The background process is Friday {running}, and this is Friday {this}. Restart it with `friday send /kill`, or \
     end it with `friday stop`. Then start Friday again.",
    this = wire::version()
)]
pub struct VersionMismatch {
    pub(super) running: String,
}
