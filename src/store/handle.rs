//! The server's handle to the database. After the store has been opened, no method blocks the caller's thread on disk
//! I/O.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use anyhow::{Context, Error, Result, anyhow};
use tokio::sync::{Semaphore, oneshot, watch};

use super::backlog::{Revision, SharedBacklog, StoreStatus};
use super::database::Database;
use super::open::{explain, open_for_reading, open_for_writing};
use super::transcripts;
use super::write::Write;
use super::writer::WriterThread;
use crate::model::{ConversationId, Page, PageRange};
use crate::util::process::off_thread;

/// The maximum number of read connections that are open at one time. Each connection uses two file descriptors and a
/// page cache.
const MAX_READERS: usize = 4;

/// A handle to the database. Writes reach the disk in the order in which they were made.
#[derive(Clone)]
pub struct Store {
    shared: Arc<SharedBacklog>,
    readers: Arc<Readers>,
}

struct Readers {
    permits: Semaphore,
    spare: Mutex<Option<Database>>,
}

/// A snapshot of the database, together with the writes that had not been saved at that moment.
pub struct ReadView<'a> {
    pub db: &'a Database,
    pub revision: Revision,
    unsaved: Vec<Arc<Vec<Write>>>,
}

impl Store {
    /// Opens the database and starts the writer thread. The caller must hold the server's process lock.
    pub fn open(path: &Path) -> Result<Self> {
        let shared = Arc::new(SharedBacklog::new(path));
        let writer =
            WriterThread::new(open_for_writing(path)?, shared.clone()).map_err(|error| explain(error, path))?;
        thread::Builder::new()
            .name("store".to_owned())
            .spawn(move || writer.run())?;
        Ok(Self {
            shared,
            readers: Readers {
                permits: Semaphore::new(MAX_READERS),
                spare: Mutex::default(),
            }
            .into(),
        })
    }

    /// Queues writes, and returns without waiting. The writes are saved soon, in one transaction. If the transaction
    /// fails, the writes stay in the queue and are tried again.
    pub fn defer(&self, writes: Vec<Write>) -> Revision {
        let mut backlog = self.shared.lock();
        let was_empty = backlog.is_empty();
        let revision = backlog.defer(writes);
        if was_empty != backlog.is_empty() || backlog.is_urgent() {
            self.shared.wake_writer.notify_one();
        }
        revision
    }

    /// Queues writes immediately, even before the returned future is polled. The future completes when these writes and
    /// all earlier writes are on disk. If the future returns an error, these writes are discarded.
    pub fn commit(&self, writes: Vec<Write>) -> impl Future<Output = Result<()>> + use<> {
        let (waiter, done) = oneshot::channel();
        let mut backlog = self.shared.lock();
        if writes.is_empty() && backlog.is_empty() {
            _ = waiter.send(Ok(()));
        } else {
            backlog.commit(writes, Some(waiter));
            self.shared.wake_writer.notify_one();
        }
        async { done.await?.map_err(Error::msg) }
    }

    /// Waits until all earlier writes are on disk.
    pub async fn flush(&self) -> Result<()> {
        self.commit(Vec::new()).await
    }

    /// Waits until all earlier writes are on disk, or until the database turns out to be locked or failing.
    pub async fn flush_if_healthy(&self) {
        let mut status = self.status();
        tokio::select! {
            biased;
            _ = status.wait_for(|status| *status != StoreStatus::Healthy) => {}
            _ = self.flush() => {}
        }
    }

    /// Waits until the text of deleted conversations is erased, and the write-ahead log has been moved into the
    /// database file.
    pub async fn clean_up(&self) -> Result<()> {
        self.flush().await?;
        let (waiter, done) = oneshot::channel();
        self.shared.lock().cleanups.push(waiter);
        self.shared.wake_writer.notify_one();
        done.await?.map_err(Error::msg)
    }

    pub fn status(&self) -> watch::Receiver<StoreStatus> {
        self.shared.status.subscribe()
    }

    /// Waits until the backlog of unsaved writes is small enough for an agent to continue streaming.
    pub async fn room(&self) {
        let mut status = self.status();
        loop {
            let now = status.borrow_and_update().clone();
            if self.shared.lock().has_room(&now) || status.changed().await.is_err() {
                return;
            }
        }
    }

    /// Runs `read` after all earlier writes are on disk. If writing is failing, runs `read` without waiting for those
    /// writes, so that a full or locked database can still be read.
    pub async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Database) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        self.flush_if_healthy().await;
        self.view(|view| read(view.db)).await
    }

    /// Reads the database together with the unsaved writes, without waiting for the writer thread to save them.
    pub async fn view<T: Send + 'static>(
        &self,
        read: impl FnOnce(&ReadView) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let _permit = self.readers.permits.acquire().await?;
        let store = self.clone();
        off_thread(move || store.view_here(read)).await?
    }

    fn view_here<T>(&self, read: impl FnOnce(&ReadView) -> rusqlite::Result<T>) -> Result<T> {
        let spare = || self.readers.spare.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = spare().take();
        let db = match kept {
            Some(db) => db,
            None => open_for_reading(&self.shared.path)?.with_context(|| self.shared.report_lost())?,
        };
        let result = db.connection.unchecked_transaction().and_then(|_transaction| {
            let view = {
                let _handover = self.shared.handover();
                // SQLite takes the transaction's snapshot at its first read, so read something while the lock is held.
                db.value::<i64>("PRAGMA schema_version", [])?;
                let backlog = self.shared.lock();
                ReadView {
                    db: &db,
                    revision: backlog.revision(),
                    unsaved: backlog.batches(),
                }
            };
            read(&view)
        });
        *spare() = Some(db);
        result.map_err(|error| anyhow!(self.shared.explain(error)))
    }
}

impl ReadView<'_> {
    pub fn page(&self, conversation: ConversationId, range: PageRange) -> rusqlite::Result<Page> {
        let mut unsaved = Vec::new();
        for write in self.unsaved.iter().flat_map(|batch| batch.iter()) {
            if let Write::Transcript(id, change) = write
                && *id == conversation
            {
                unsaved.push(change);
            }
        }
        transcripts::page(self.db, &unsaved, conversation, range)
    }
}
