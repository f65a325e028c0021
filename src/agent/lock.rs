//! The lock that keeps two processes from working on one conversation, or on one install.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use tokio::time::{Instant, sleep};

use crate::util::files::{create_private_dir, open_private};

/// An agent that is told to end is gone within four seconds.
const TIMEOUT: Duration = Duration::from_secs(20);
const RETRY: Duration = Duration::from_millis(10);

/// The process's watchdog holds it, so it outlasts a core that was killed.
pub struct AgentLock {
    pub file: File,
    pub path: PathBuf,
}

impl AgentLock {
    pub fn try_take(path: &Path) -> Result<Option<Self>> {
        create_private_dir(path.parent().unwrap_or(path))?;
        let file = open_private(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self {
                file,
                path: path.to_owned(),
            })),
            Err(TryLockError::Error(error)) => Err(error.into()),
            Err(TryLockError::WouldBlock) => Ok(None),
        }
    }

    /// Waits until the conversation's last agent has ended.
    pub async fn take(path: &Path) -> Result<Self> {
        let began = Instant::now();
        loop {
            if let Some(lock) = Self::try_take(path)? {
                return Ok(lock);
            }
            ensure!(
                began.elapsed() < TIMEOUT,
                "This conversation's last agent has not ended. End the process that holds \"{}\".",
                path.display()
            );
            sleep(RETRY).await;
        }
    }
}
