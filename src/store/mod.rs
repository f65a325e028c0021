//! The SQLite database. All SQL is in this module.

pub mod history;
mod open;
mod read;
pub mod telegram;
mod write;

use crate::model::ConversationId;
use std::path::Path;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::Condvar;
use std::sync::Mutex;
use std::sync::MutexGuard;
use std::sync::OnceLock;
use std::sync::PoisonError;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use anyhow::bail;
use rusqlite::types::FromSql;
use rusqlite::types::FromSqlError;
use rusqlite::types::FromSqlResult;
use rusqlite::types::ToSql;
use rusqlite::types::ToSqlOutput;
use rusqlite::types::ValueRef;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use open::FORMAT;
pub use read::Database;
pub use rusqlite::Result as Answer;
pub use write::Write;

/// With the time that a batch takes to write, this keeps a crash from costing more than 100 ms of text.
const BATCH_INTERVAL: Duration = Duration::from_millis(60);
const RETRY_INTERVAL: Duration = Duration::from_secs(1);

/// An open project's place among the tabs, and its conversation.
#[derive(Clone, Copy, Debug)]
pub struct Seat {
    pub order: i64,
    pub conversation: ConversationId,
}

/// A single stored value.
#[derive(Clone, Copy, Debug)]
pub enum StateKey {
    Active,
    Previous,
    LastLaunch,
}

impl StateKey {
    fn name(self) -> &'static str {
        match self {
            Self::Active => "active",
            Self::Previous => "previous",
            Self::LastLaunch => "last_launch",
        }
    }
}

/// The core's handle for writing. Writes reach the disk in the order that they were made.
#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    path: PathBuf,
    database: Mutex<Database>,
    backlog: Mutex<Vec<Write>>,
    wake: Condvar,
    /// Set once the database is found damaged. Nothing is written after that.
    damage: OnceLock<String>,
}

impl Store {
    /// Only the holder of the core's lock may call this.
    pub fn open(path: &Path) -> Result<Self> {
        let database = Database::open_for_writing(path)?.into();
        let store = Self(Arc::new(Shared {
            path: path.to_owned(),
            database,
            backlog: Mutex::default(),
            wake: Condvar::new(),
            damage: OnceLock::new(),
        }));
        let batcher = store.clone();
        thread::Builder::new().name("store".to_owned()).spawn(move || batcher.write_batches())?;
        Ok(store)
    }

    /// Writes these soon and together. If the disk refuses, they are kept and tried again.
    pub fn defer(&self, writes: impl IntoIterator<Item = Write>) {
        let mut backlog = lock(&self.0.backlog);
        let was_empty = backlog.is_empty();
        for write in writes {
            write.join(&mut backlog);
        }
        if was_empty && !backlog.is_empty() {
            self.0.wake.notify_one();
        }
    }

    /// Returns once these and all deferred writes are on disk. On failure, these never happen.
    pub fn commit(&self, writes: impl IntoIterator<Item = Write>) -> Result<()> {
        let mut database = lock(&self.0.database);
        if let Some(damage) = self.0.damage.get() {
            bail!("{damage}");
        }
        let mut deferred = std::mem::take(&mut *lock(&self.0.backlog));
        let writes: Vec<_> = writes.into_iter().collect();
        if deferred.is_empty() && writes.is_empty() {
            return Ok(());
        }
        let result = database.write(deferred.iter().chain(&writes));
        if result.is_err() {
            let mut backlog = lock(&self.0.backlog);
            deferred.append(&mut backlog);
            *backlog = deferred;
            self.0.wake.notify_one();
        }
        result.map_err(|error| self.explain(error))
    }

    /// Reads what has been written, deferred writes included.
    pub fn read<T>(&self, read: impl FnOnce(&Database) -> Answer<T>) -> Result<T> {
        if !lock(&self.0.backlog).is_empty() {
            // A full disk must not stop reading.
            _ = self.commit([]);
        }
        read(&lock(&self.0.database)).map_err(|error| self.explain(error))
    }

    /// Leaves everything in the one file, so that copying that file is a backup.
    pub fn close(&self) {
        if let Err(error) = self.commit([]).and_then(|()| self.read(Database::empty_log)) {
            tracing::error!("{error:#}");
        }
    }

    fn explain(&self, error: rusqlite::Error) -> anyhow::Error {
        let (is_damage, explained) = (open::is_damage(&error), open::explain(error, &self.0.path));
        if is_damage {
            _ = self.0.damage.set(explained.to_string());
        }
        explained
    }

    fn write_batches(&self) {
        let mut is_failing = false;
        loop {
            drop(self.0.wake.wait_while(lock(&self.0.backlog), |backlog| backlog.is_empty()));
            thread::sleep(BATCH_INTERVAL);
            let failure = self.commit([]).err();
            if let Some(error) = failure.as_ref().filter(|_| !is_failing) {
                tracing::error!("{error:#}");
            }
            is_failing = failure.is_some();
            if is_failing {
                thread::sleep(RETRY_INTERVAL);
            }
        }
    }
}

/// Reads without the core, and without writing. With no database yet, the result is the default.
pub fn peek<T: Default>(path: &Path, read: impl FnOnce(&Database) -> Answer<T>) -> Result<T> {
    match Database::open_for_reading(path)? {
        Some(database) => read(&database).map_err(|error| open::explain(error, path)),
        None => Ok(T::default()),
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A column that holds JSON.
struct Json<T>(T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        let json = serde_json::to_string(&self.0);
        json.map(Into::into).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(FromSqlError::other)
    }
}
