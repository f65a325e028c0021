//! The only thread that writes to the database.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Arc, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use rusqlite::{Transaction, TransactionBehavior};

use super::backlog::{BATCH_INTERVAL, Backlog, SharedBacklog, StoreStatus};
use super::database::Database;
use super::open::is_busy;
use super::purge;

/// How long a commit waits for another program to release its lock on the database.
const LOCK_TIMEOUT: Duration = Duration::from_secs(5);
const LOCK_RETRY: Duration = Duration::from_millis(10);
const FAILURE_RETRY: Duration = Duration::from_secs(1);

pub struct WriterThread {
    db: Database,
    shared: Arc<SharedBacklog>,
    /// The inodes of the database and its write-ahead log when they were opened. A change means that a file was deleted
    /// or replaced.
    inodes: [Option<u64>; 2],
    /// True if a deleted conversation may still have text in the database or in the write-ahead log.
    must_clean: bool,
    cleanup_blocked_since: Option<Instant>,
}

impl WriterThread {
    pub fn new(db: Database, shared: Arc<SharedBacklog>) -> rusqlite::Result<Self> {
        db.connection.busy_timeout(LOCK_RETRY)?;
        let must_clean = db.value::<i64>("SELECT conversation FROM purges", [])?.is_some();
        Ok(Self {
            inodes: inodes(&shared.path),
            db,
            shared,
            must_clean,
            cleanup_blocked_since: None,
        })
    }

    pub fn run(mut self) {
        loop {
            self.wait_for_work();
            if let Some(reason) = self.shared.fatal_trouble() {
                self.shared.lock().refuse(Duration::ZERO, &reason);
                self.end_cleanup(Err(reason));
                continue;
            }
            self.write_backlog();
            self.must_clean |= !self.shared.lock().cleanups.is_empty();
            if self.must_clean {
                self.clean();
            }
        }
    }

    fn wait_for_work(&self) {
        if self.must_clean {
            return;
        }
        let SharedBacklog {
            wake_writer, status, ..
        } = &*self.shared;
        let is_idle = |backlog: &mut Backlog| backlog.is_empty() && backlog.cleanups.is_empty();
        let backlog = wake_writer
            .wait_while(self.shared.lock(), is_idle)
            .unwrap_or_else(PoisonError::into_inner);
        let is_healthy = *status.borrow() == StoreStatus::Healthy;
        if is_healthy {
            let pause = BATCH_INTERVAL.saturating_sub(backlog.age());
            drop(wake_writer.wait_timeout_while(backlog, pause, |backlog| !backlog.is_urgent()));
        } else {
            let pause = if *status.borrow() == StoreStatus::Busy {
                BATCH_INTERVAL
            } else {
                FAILURE_RETRY
            };
            drop(wake_writer.wait_timeout_while(backlog, pause, |backlog| !backlog.has_waiter()));
        }
    }

    fn write_backlog(&self) {
        let status = match self.try_write() {
            Ok(status) => status,
            Err(error) if is_busy(&error) => {
                let reason = self.shared.explain(error);
                let mut backlog = self.shared.lock();
                let is_lasting = backlog.age() >= LOCK_TIMEOUT;
                backlog.refuse(LOCK_TIMEOUT, &reason);
                if is_lasting {
                    StoreStatus::Failing(reason)
                } else {
                    StoreStatus::Busy
                }
            }
            Err(error) => {
                let reason = self.shared.explain(error);
                self.shared.lock().refuse(Duration::ZERO, &reason);
                StoreStatus::Failing(reason)
            }
        };
        if self.shared.fatal_trouble().is_none() {
            // If no writes are waiting to be saved, no data can be lost, so the store is reported as healthy.
            let is_over = self.shared.lock().is_empty();
            self.shared
                .status
                .send_replace(if is_over { StoreStatus::Healthy } else { status });
        }
    }

    fn try_write(&self) -> rusqlite::Result<StoreStatus> {
        let batches = self.shared.lock().batches();
        if batches.iter().all(|batch| batch.is_empty()) {
            self.shared.lock().finish(batches.len());
            return Ok(StoreStatus::Healthy);
        }
        let transaction = Transaction::new_unchecked(&self.db.connection, TransactionBehavior::Immediate)?;
        for write in batches.iter().flat_map(|batch| batch.iter()) {
            write.apply(&self.db)?;
        }
        let _handover = self.shared.handover();
        transaction.commit()?;
        if inodes(&self.shared.path) == self.inodes {
            self.shared.lock().finish(batches.len());
        } else {
            self.shared.report_lost();
        }
        Ok(StoreStatus::Healthy)
    }

    /// Does one short step of erasing deleted text, so that other writes can run between the steps.
    fn clean(&mut self) {
        let is_done = match purge::erase_slice(&self.db) {
            Ok(true) => return,
            Ok(false) => purge::empty_log(&self.db),
            Err(error) => Err(error),
        };
        match is_done {
            Ok(true) => self.end_cleanup(Ok(())),
            Err(error) if !is_busy(&error) => self.end_cleanup(Err(self.shared.explain(error))),
            _ if self.cleanup_blocked_since.get_or_insert_with(Instant::now).elapsed() < LOCK_TIMEOUT => {
                thread::sleep(LOCK_RETRY)
            }
            _ => self.end_cleanup(Err(
                "Another program is using the database. Close that program.".to_owned()
            )),
        }
    }

    fn end_cleanup(&mut self, outcome: Result<(), String>) {
        self.must_clean = false;
        self.cleanup_blocked_since = None;
        for waiter in self.shared.lock().cleanups.drain(..) {
            _ = waiter.send(outcome.clone());
        }
    }
}

fn inodes(path: &Path) -> [Option<u64>; 2] {
    [path.to_owned(), path.with_extension("db-wal")].map(|file| file.metadata().ok().map(|found| found.ino()))
}
