//! A lock on a file, which the system releases however its holder ends.

use std::fs::{File, TryLockError};
use std::io;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use rustix::process::Pid;

use super::files::{create_private_dir, open_private};

/// The file holds its holder's process id.
pub struct ProcessLock {
    _held: File,
}

impl ProcessLock {
    /// `None` when another process holds it.
    pub fn try_take(path: &Path) -> Result<Option<Self>> {
        let Some(mut file) = try_lock_file(path)? else {
            return Ok(None);
        };
        // On a full disk the lock still works.
        _ = file.set_len(0).and_then(|()| write!(file, "{}", std::process::id()));
        Ok(Some(Self { _held: file }))
    }

    pub fn holder(path: &Path) -> Option<Pid> {
        let file = File::open(path).ok()?;
        if !matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)) {
            return None;
        }
        Pid::from_raw(io::read_to_string(file).ok()?.parse().ok()?)
    }
}

/// Makes the file if need be. `None` when another process holds it.
pub fn try_lock_file(path: &Path) -> Result<Option<File>> {
    create_private_dir(path.parent().unwrap_or(path))?;
    let file = open_private(path)?;
    match file.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => return Ok(None),
        Err(TryLockError::Error(error)) => {
            return Err(error)
                .with_context(|| format!("Cannot lock \"{}\" (it must be on a local disk)", path.display()));
        }
    }
    Ok(Some(file))
}
