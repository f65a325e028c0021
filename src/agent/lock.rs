//! The lock that keeps two processes from working on one conversation, or on one install.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use tokio::time::{Instant, sleep};

use crate::util::lock::try_lock_file;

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
        Ok(try_lock_file(path)?.map(|file| Self {
            file,
            path: path.to_owned(),
        }))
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
