//! Sets up the server's log file.

use std::path::Path;
use std::sync::Mutex;
use std::{env, fs};

use anyhow::{Context, Result};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;

use crate::util::files::{cannot_write, open_private};

/// The environment variable that sets the log level. Friday does not use `RUST_LOG`, because agents and the user's own
/// programs inherit Friday's environment, and `RUST_LOG` would change their logging too.
pub const LOG_VARIABLE: &str = "FRIDAY_LOG";
/// The size limit of the log file. If the file is larger when the server starts, the file is renamed and a new log file
/// is created.
const LOG_LIMIT: u64 = 4 << 20;

/// Sends this process's log lines to `file`.
pub fn start(file: &Path) -> Result<()> {
    if file.metadata().is_ok_and(|found| found.len() > LOG_LIMIT) {
        fs::rename(file, file.with_extension("old.log")).with_context(|| cannot_write(file))?;
    }
    let chosen = match env::var(LOG_VARIABLE).unwrap_or_default().trim() {
        "" => Ok(Level::INFO),
        name => name.parse(),
    };
    let level = *chosen.as_ref().unwrap_or(&Level::INFO);
    // Log messages from libraries are dropped at every level, because they can contain prompts and the bot's token.
    let only_friday = Targets::new().with_target("friday", level);
    let lines = tracing_subscriber::fmt()
        .with_max_level(level)
        .with_writer(Mutex::new(open_private(file)?))
        .log_internal_errors(false)
        .finish();
    tracing::subscriber::set_global_default(lines.with(only_friday))?;
    if chosen.is_err() {
        tracing::warn!("{LOG_VARIABLE} is not a log level, so it is ignored. Set it to error, warn, info or debug.");
    }
    Ok(())
}
