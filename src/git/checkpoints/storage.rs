//! One project's folder of checkpoints, and the copies of files in it.

use std::collections::HashSet;
use std::fmt;
use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use ring::digest;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::usage;
use crate::git::run::Git;
use crate::model::ConversationId;
use crate::util::files::{Durability, cannot_write, create_private_dir, fingerprint, open_private, write_private};
use crate::util::process::in_parallel;

pub const OBJECTS: &str = "objects";
pub const CONVERSATIONS: &str = "conversations";
pub const LOCK: &str = "lock";
pub const SNAPSHOT: &str = "snapshot";
/// The name of the file that holds the record of an undo that has begun, but is not complete.
pub const PENDING: &str = "pending.json";
/// The free disk space that a large checkpoint must leave, because the database is on the same disk.
const FREE_SPACE_RESERVE: u64 = 64 << 20;

/// The id that git gives to a file's contents. Using git's ids shows which contents the repository already has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ObjectId(#[serde(with = "hex")] pub [u8; 20]);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    pub id: ObjectId,
    pub size: u32,
    pub mode: u32,
}

pub struct Storage {
    project: PathBuf,
    dir: PathBuf,
    /// While this shared lock is held, the garbage collector leaves the project alone.
    lock: File,
    /// The id and the size of each copy that was added since the latest call to [`Self::all_or_nothing`] began.
    added: Mutex<Vec<(ObjectId, u64)>>,
    stop: CancellationToken,
}

impl ObjectId {
    pub fn of(bytes: &[u8]) -> Self {
        let mut hash = digest::Context::new(&digest::SHA1_FOR_LEGACY_USE_ONLY);
        hash.update(format!("blob {}\0", bytes.len()).as_bytes());
        hash.update(bytes);
        let mut id = [0; 20];
        id.copy_from_slice(hash.finish().as_ref());
        Self(id)
    }

    pub fn parse(text: &[u8]) -> Option<Self> {
        hex::FromHex::from_hex(text).ok().map(Self)
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl Version {
    pub fn of(bytes: &[u8], mode: u32) -> Self {
        Self {
            id: ObjectId::of(bytes),
            size: bytes.len() as u32,
            mode,
        }
    }
}

impl Storage {
    pub(super) fn lock(home: &Path, project: &Path) -> Result<Self> {
        let dir = storage_dir(home, project);
        create_private_dir(&dir)?;
        let lock = open_private(&dir.join(LOCK))?;
        lock.lock_shared()?;
        Ok(Self {
            project: project.to_owned(),
            dir,
            lock,
            added: Mutex::default(),
            stop: CancellationToken::new(),
        })
    }

    /// Makes the checkpoint's git commands end when `stop` is cancelled.
    pub fn stopped_by(mut self, stop: CancellationToken) -> Self {
        self.stop = stop;
        self
    }

    pub(super) fn git(&self) -> Git<'_> {
        self.git_in(&self.project)
    }

    pub(super) fn git_in<'a>(&'a self, dir: &'a Path) -> Git<'a> {
        Git::untrusted(dir).stopped_by(&self.stop)
    }

    pub fn project(&self) -> &Path {
        &self.project
    }

    pub(super) fn dir(&self) -> &Path {
        &self.dir
    }

    pub(super) fn records_of(&self, conversation: ConversationId) -> PathBuf {
        self.dir.join(CONVERSATIONS).join(conversation.to_string())
    }

    fn file(&self, id: ObjectId) -> PathBuf {
        object_file(&self.dir, id)
    }

    pub(super) fn has(&self, id: ObjectId) -> bool {
        self.file(id).exists()
    }

    pub(super) fn read(&self, id: ObjectId) -> Result<Vec<u8>> {
        let file = self.file(id);
        let mut bytes = Vec::new();
        let read = File::open(&file).and_then(|file| GzDecoder::new(file).read_to_end(&mut bytes));
        read.with_context(|| format!("The checkpoint's copy \"{}\" is lost or damaged", file.display()))?;
        Ok(bytes)
    }

    pub(super) fn write(&self, id: ObjectId, bytes: &[u8]) -> Result<()> {
        let mut packed = GzEncoder::new(Vec::new(), Compression::new(2));
        packed.write_all(bytes)?;
        let packed = packed.finish()?;
        usage::add(&self.dir, packed.len() as u64);
        write_private(&self.file(id), &packed, Durability::Cached)?;
        let mut added = self.added.lock().unwrap_or_else(PoisonError::into_inner);
        added.push((id, packed.len() as u64));
        Ok(())
    }

    /// Saves contents that are about to be overwritten. An existing copy is checked, and replaced if it is damaged.
    pub fn keep(&self, bytes: &[u8], mode: u32) -> Result<Version> {
        let version = Version::of(bytes, mode);
        if !self.read(version.id).is_ok_and(|kept| kept == bytes) {
            self.write(version.id, bytes)?;
        }
        Ok(version)
    }

    /// Waits until the copies of `versions` are on the disk, so that they survive a power cut.
    pub(super) fn sync(&self, versions: impl Iterator<Item = Version>) -> Result<()> {
        let ids: HashSet<_> = versions.map(|version| version.id).collect();
        let mut paths: Vec<_> = ids.into_iter().map(|id| self.file(id)).collect();
        if !paths.is_empty() {
            paths.push(self.dir.join(OBJECTS));
        }
        let sync = |path: &PathBuf| File::open(path)?.sync_all();
        for synced in in_parallel(&paths, |paths| paths.iter().map(sync).collect()) {
            synced.with_context(|| cannot_write(&self.dir))?;
        }
        Ok(())
    }

    /// Runs one step of a checkpoint. If the step fails or nearly fills the disk, the copies that it added are deleted.
    pub(super) fn all_or_nothing<T>(&self, step: impl FnOnce() -> Result<T>) -> Result<T> {
        let take_added = || std::mem::take(&mut *self.added.lock().unwrap_or_else(PoisonError::into_inner));
        take_added();
        let result = step();
        let added = take_added();
        let result = result.and_then(|value| {
            self.check_free_space(added.iter().map(|(_, size)| size).sum())?;
            Ok(value)
        });
        if result.is_err() && !added.is_empty() {
            // The cached snapshot may refer to the copies that are deleted here, so delete it too. If a file cannot be
            // removed, the garbage collector tries again.
            remove_or_log(&self.dir.join(SNAPSHOT));
            for (id, _) in added {
                remove_or_log(&self.file(id));
            }
        }
        result
    }

    fn check_free_space(&self, added_bytes: u64) -> Result<()> {
        let disk = rustix::fs::statvfs(&self.dir)?;
        let free = disk.f_bavail.saturating_mul(disk.f_frsize);
        // Some network and FUSE file systems report no sizes at all.
        ensure!(
            disk.f_blocks == 0 || free >= added_bytes.min(FREE_SPACE_RESERVE),
            "The disk that holds \"{}\" is almost full. Free some space.",
            self.dir.display()
        );
        Ok(())
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        // Unlock explicitly. Closing the lock file is not enough, because a child process that another thread is
        // starting may also have the file open.
        _ = self.lock.unlock();
    }
}

/// Removes a file, and returns true if that worked. Logs a failure, unless the file was already missing.
pub fn remove_or_log(file: &Path) -> bool {
    let removed = fs::remove_file(file);
    if let Err(error) = &removed
        && error.kind() != ErrorKind::NotFound
    {
        tracing::warn!("Cannot remove {file:?}: {error}");
    }
    removed.is_ok()
}

pub fn storage_dir(home: &Path, project: &Path) -> PathBuf {
    home.join(format!("{:016x}", fingerprint(project)))
}

pub fn object_file(storage: &Path, id: ObjectId) -> PathBuf {
    storage.join(OBJECTS).join(format!("{id}.gz"))
}

/// Moves the checkpoints of a project whose folder was renamed. Does nothing if the new path already has checkpoints.
pub fn follow_rename(home: &Path, from: &Path, to: &Path) {
    if let Err(error) = fs::rename(storage_dir(home, from), storage_dir(home, to))
        && error.kind() != ErrorKind::NotFound
    {
        tracing::warn!("Cannot move the checkpoints of {from:?} to {to:?}: {error}");
    }
}
