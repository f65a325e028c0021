//! Remembers the output of git commands, so that a query that many worktrees share runs only once.

use std::collections::HashMap;
use std::ffi::OsString;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::{Result, anyhow};

type Output = Result<Vec<u8>, String>;

/// The outputs of the commands that have run so far. A memo never notices a change in the repository, so keep it only
/// for one look at the repository.
#[derive(Default)]
pub struct Memo(Mutex<HashMap<Vec<OsString>, Arc<OnceLock<Output>>>>);

impl Memo {
    /// Returns the output of the command that `key` identifies. Calls `run` only if no thread has run that command.
    pub(super) fn output(&self, key: Vec<OsString>, run: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
        let mut outputs = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = outputs.entry(key).or_default().clone();
        drop(outputs);
        let output = slot.get_or_init(|| run().map_err(|error| format!("{error:#}")));
        output.clone().map_err(|message| anyhow!(message))
    }
}
