//! One project's folder of checkpoints, and the versions of files in it.

use std::fmt;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use ring::digest;
use serde::{Deserialize, Serialize};

use crate::model::ConversationId;
use crate::util::files::{Durability, create_private_dir, fingerprint, open_private, write_private};

pub const OBJECTS: &str = "objects";
pub const CONVERSATIONS: &str = "conversations";
pub const LOCK: &str = "lock";
pub const SNAPSHOT: &str = "snapshot";
/// The record of a restoration that is under way.
pub const PENDING: &str = "pending.json";

/// The id that git gives these bytes, so that what is committed need not be copied ahead of need.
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
    /// While this is held, nothing is tidied away.
    lock: File,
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
        })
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

    pub(super) fn write(&self, id: ObjectId, bytes: &[u8], durability: Durability) -> Result<()> {
        let mut packed = GzEncoder::new(Vec::new(), Compression::new(2));
        packed.write_all(bytes)?;
        write_private(&self.file(id), &packed.finish()?, durability)
    }

    /// Saves what is about to be overwritten.
    pub fn keep(&self, bytes: &[u8], mode: u32) -> Result<Version> {
        let version = Version::of(bytes, mode);
        if !self.read(version.id).is_ok_and(|kept| kept == bytes) {
            self.write(version.id, bytes, Durability::Synced)?;
        }
        Ok(version)
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        // Closing is not enough: a program that another thread is just starting still has the file open.
        _ = self.lock.unlock();
    }
}

pub fn storage_dir(home: &Path, project: &Path) -> PathBuf {
    home.join(format!("{:016x}", fingerprint(project)))
}

pub fn object_file(storage: &Path, id: ObjectId) -> PathBuf {
    storage.join(OBJECTS).join(format!("{id}.gz"))
}

/// Does nothing if the new path has checkpoints of its own.
pub fn follow_rename(home: &Path, from: &Path, to: &Path) {
    _ = fs::rename(storage_dir(home, from), storage_dir(home, to));
}
