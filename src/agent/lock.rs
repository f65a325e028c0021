//! The lock that keeps two processes from working on one conversation, or on one install.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use tokio::time::{Instant, sleep};

use crate::util::lock::try_lock_file;

/// How long to wait for the lock. This is more than enough, because an agent that is told to stop exits within four
/// seconds.
const TIMEOUT: Duration = Duration::from_secs(20);
const RETRY: Duration = Duration::from_millis(10);

/// A locked file. The watchdog process that supervises the agent also holds the file open, so the file stays locked
/// even if the server is killed.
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

    /// Takes the lock. Waits until the conversation's previous agent has ended, and fails after [`TIMEOUT`].
    pub async fn take(path: &Path) -> Result<Self> {
        let began = Instant::now();
        loop {
            if let Some(lock) = Self::try_take(path)? {
                return Ok(lock);
            }
            ensure!(
                began.elapsed() < TIMEOUT,
                "This conversation's previous agent is still running. Stop the process that has locked \"{}\".",
                path.display()
            );
            sleep(RETRY).await;
        }
    }
}
