//! The lock that makes a core the only one for its state directory.

use crate::model::Paths;
use crate::util::files::create_private_dir;
use crate::util::files::open_private;
use std::fs::File;
use std::fs::TryLockError;

use anyhow::Context;
use anyhow::Result;

/// The system releases it however the core ends.
pub struct Lock {
    _held: File,
}

impl Lock {
    /// `None` when another core holds it.
    pub fn try_take(paths: &Paths) -> Result<Option<Self>> {
        create_private_dir(&paths.state)?;
        let file = open_private(&paths.lock())?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { _held: file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).with_context(|| {
                format!("Cannot lock \"{}\" (set XDG_STATE_HOME to a local disk)", paths.lock().display())
            }),
        }
    }
}
