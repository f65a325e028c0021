//! File locks. The operating system releases such a lock when its process ends, even after a crash.

use std::fs::{File, TryLockError};
use std::io;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use rustix::process::Pid;

use super::files::{create_private_dir, open_private};

/// An exclusive lock on a file that contains the id of the locking process.
pub struct ProcessLock {
    _file: File,
}

impl ProcessLock {
    /// Takes the lock without waiting. Returns `None` if another process has it.
    pub fn try_take(path: &Path) -> Result<Option<Self>> {
        let Some(mut file) = try_lock_file(path)? else {
            return Ok(None);
        };
        // Writing the process id fails on a full disk, but the lock still works.
        if let Err(error) = file.set_len(0).and_then(|()| write!(file, "{}", std::process::id())) {
            tracing::warn!("Cannot write the process id to {path:?}: {error}");
        }
        Ok(Some(Self { _file: file }))
    }

    /// Returns the id of the process that has the lock, if there is one.
    pub fn holder(path: &Path) -> Option<Pid> {
        let file = File::open(path).ok()?;
        if !matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)) {
            return None;
        }
        Pid::from_raw(io::read_to_string(file).ok()?.parse().ok()?)
    }
}

/// Opens or creates a file, and locks it without waiting. Returns `None` if another process has the lock.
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
