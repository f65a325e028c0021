//! The writes that have not reached the disk yet. The server adds them, the writer thread saves them, and readers can
//! include them in their results.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::{oneshot, watch};

use super::open::{explain, is_damage};
use super::write::Write;

/// The longest time that a deferred write waits, so that later writes can be saved in the same batch. This interval and
/// the time to save a batch are short enough that a crash loses at most 100 ms of streamed text.
pub const BATCH_INTERVAL: Duration = Duration::from_millis(60);
/// The size of unsaved writes at which agents are paused, if the database is working normally. This amount fits in one
/// short transaction.
const FLOWING_BYTES: usize = 512 << 10;
/// The size of unsaved writes at which agents are paused, if writing to the database is failing.
const STALLED_BYTES: usize = 32 << 20;

/// A counter that increases with each group of deferred writes. A read returns this counter to show which writes its
/// result includes.
pub type Revision = u64;
pub type Waiter = oneshot::Sender<Result<(), String>>;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum StoreStatus {
    #[default]
    Healthy,
    /// Another program holds the write lock, but has not held it for long.
    Busy,
    /// Writing fails. Deferred writes are kept and tried again.
    Failing(String),
    /// The database is damaged, so nothing more is written.
    Damaged(String),
    /// The database file was deleted or replaced, so any further writes to the open file would be lost.
    Lost(String),
}

pub struct Batch {
    pub writes: Arc<Vec<Write>>,
    /// The channel that receives the result, if a caller is waiting for this batch to be committed. If such a batch
    /// fails, its writes are discarded.
    pub waiter: Option<Waiter>,
    pub queued_at: Instant,
    bytes: usize,
}

#[derive(Default)]
pub struct Backlog {
    waiting: VecDeque<Batch>,
    revision: Revision,
    /// The callers that wait for deleted text to be erased, and for the write-ahead log to be emptied.
    pub cleanups: Vec<Waiter>,
}

impl Backlog {
    pub fn defer(&mut self, writes: Vec<Write>) -> Revision {
        if writes.is_empty() {
            return self.revision;
        }
        // Add the writes to the newest batch if possible. Start a new batch if there is none, if a caller is waiting
        // for the newest batch to be committed, or if the writer thread or a reader is using that batch.
        if !self
            .waiting
            .back()
            .is_some_and(|batch| batch.waiter.is_none() && Arc::strong_count(&batch.writes) == 1)
        {
            self.commit(Vec::new(), None);
        }
        if let Some(batch) = self.waiting.back_mut()
            && let Some(joined) = Arc::get_mut(&mut batch.writes)
        {
            for write in writes {
                batch.bytes += write.bytes();
                write.join(joined);
            }
        }
        self.revision += 1;
        self.revision
    }

    pub fn commit(&mut self, writes: Vec<Write>, waiter: Option<Waiter>) {
        self.waiting.push_back(Batch {
            writes: writes.into(),
            waiter,
            queued_at: Instant::now(),
            bytes: 0,
        });
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub fn revision(&self) -> Revision {
        self.revision
    }

    pub fn batches(&self) -> Vec<Arc<Vec<Write>>> {
        self.waiting.iter().map(|batch| batch.writes.clone()).collect()
    }

    fn bytes(&self) -> usize {
        self.waiting.iter().map(|batch| batch.bytes).sum()
    }

    /// Returns true if the backlog is small enough for agents to continue streaming.
    pub fn has_room(&self, status: &StoreStatus) -> bool {
        match status {
            StoreStatus::Healthy => self.bytes() < FLOWING_BYTES && self.age() < 2 * BATCH_INTERVAL,
            _ => self.bytes() < STALLED_BYTES,
        }
    }

    pub fn age(&self) -> Duration {
        self.waiting
            .front()
            .map_or(Duration::ZERO, |batch| batch.queued_at.elapsed())
    }

    /// Returns true if the writer should write now, instead of waiting for more writes.
    pub fn is_urgent(&self) -> bool {
        self.has_waiter() || self.bytes() >= FLOWING_BYTES
    }

    pub fn has_waiter(&self) -> bool {
        !self.cleanups.is_empty() || self.waiting.iter().any(|batch| batch.waiter.is_some())
    }

    /// Removes the first `count` batches, which are now on disk, and notifies their waiters.
    pub fn finish(&mut self, count: usize) {
        for waiter in self.waiting.drain(..count).filter_map(|batch| batch.waiter) {
            _ = waiter.send(Ok(()));
        }
    }

    /// Reports failure for each commit that has waited `age` or longer. Deferred writes remain in the backlog.
    pub fn refuse(&mut self, age: Duration, reason: &str) {
        self.waiting.retain_mut(|batch| {
            if batch.queued_at.elapsed() >= age
                && let Some(waiter) = batch.waiter.take()
            {
                _ = waiter.send(Err(reason.to_owned()));
                return false;
            }
            true
        });
    }
}

/// The state that the server, the writer thread and the readers share.
pub struct SharedBacklog {
    pub path: PathBuf,
    backlog: Mutex<Backlog>,
    pub wake_writer: Condvar,
    /// Locked while writes move from the backlog to the file, so that a reader sees each write exactly once.
    handover: Mutex<()>,
    /// The current status of the database. The status is sent after every attempt to write, even if it has not changed.
    pub status: watch::Sender<StoreStatus>,
}

impl SharedBacklog {
    pub fn new(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            backlog: Mutex::default(),
            wake_writer: Condvar::new(),
            handover: Mutex::default(),
            status: watch::Sender::default(),
        }
    }

    pub fn lock(&self) -> MutexGuard<'_, Backlog> {
        self.backlog.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Records that the database file is gone, and fails every waiting commit. Returns the message for the user.
    pub fn report_lost(&self) -> String {
        let reason = format!(
            "\"{}\" was deleted or replaced, so your latest change was not saved. Friday is restarting.",
            self.path.display()
        );
        self.lock().refuse(Duration::ZERO, &reason);
        self.status.send_replace(StoreStatus::Lost(reason.clone()));
        reason
    }

    pub fn handover(&self) -> MutexGuard<'_, ()> {
        self.handover.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns the reason if writing has stopped permanently.
    pub fn fatal_trouble(&self) -> Option<String> {
        match &*self.status.borrow() {
            StoreStatus::Damaged(reason) | StoreStatus::Lost(reason) => Some(reason.clone()),
            _ => None,
        }
    }

    /// Converts a database error to a message for the user. If the error means that the database is damaged, this
    /// function also stops all writing.
    pub fn explain(&self, error: rusqlite::Error) -> String {
        let is_damage = is_damage(&error);
        let reason = explain(error, &self.path).to_string();
        if is_damage {
            self.status.send_replace(StoreStatus::Damaged(reason.clone()));
        }
        reason
    }
}
