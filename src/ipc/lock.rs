//! The lock that makes a core the only one for its state directory.

use std::fs::{File, TryLockError};

use anyhow::{Context, Result};

use crate::paths::{self, Paths};

/// The system releases it however the core ends.
pub struct Lock {
    _held: File,
}

impl Lock {
    /// `None` when another core holds it.
    pub fn try_take(paths: &Paths) -> Result<Option<Self>> {
        paths::create_private_dir(&paths.state)?;
        let file = paths::open_private(&paths.lock())?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { _held: file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).with_context(|| {
                format!("Cannot lock \"{}\" (set XDG_STATE_HOME to a local disk)", paths.lock().display())
            }),
        }
    }
}
