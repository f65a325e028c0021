//! The information that a snapshot has about one path.

use std::fs::Metadata;

use super::snapshot_file::CachedFile;
use super::stat::{Identity, stamp};
use crate::model::FilePath;

pub struct SeenFile {
    pub cached: CachedFile,
    pub identity: Identity,
}

pub struct SeenFolder {
    pub mode: u32,
    pub identity: Identity,
}

pub struct Omitted {
    pub reason: Omission,
    pub identity: Identity,
    pub stamp: u64,
    /// The file's size in bytes, or 0 for a folder.
    pub size: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Omission {
    Ignored,
    /// The file is over 10 MiB.
    Large,
    /// The file did not fit in the limit on how much one snapshot copies.
    NoRoom,
    /// A submodule, or another repository inside the project.
    Repository,
    Unreadable,
}

/// The result of inspecting one path.
pub enum Inspection {
    File(SeenFile),
    Folder(FilePath, SeenFolder),
    Omitted(FilePath, Omitted),
    Unread(UnreadFile),
}

impl Inspection {
    pub fn omitted(path: &FilePath, reason: Omission, found: &Metadata) -> Self {
        let omitted = Omitted {
            reason,
            identity: Identity::of(found),
            stamp: stamp(found),
            size: if found.is_dir() { 0 } else { found.len() },
        };
        Self::Omitted(path.clone(), omitted)
    }

    /// Adds a file to `inspections`. If the file has no saved version, also records the file as omitted.
    ///
    /// Such a file still goes into the cache, so that the next snapshot does not try to copy the file again.
    pub fn add_file(cached: CachedFile, found: &Metadata, inspections: &mut Vec<Self>) {
        if cached.version.is_none() {
            inspections.push(Self::omitted(&cached.path, Omission::NoRoom, found));
        }
        let identity = Identity::of(found);
        inspections.push(Self::File(SeenFile { cached, identity }));
    }
}

/// A file that is new or has changed since the last snapshot.
pub struct UnreadFile {
    pub path: FilePath,
    pub size: u64,
    pub has_room: bool,
}

impl UnreadFile {
    pub fn new(path: &FilePath, found: &Metadata) -> Self {
        Self {
            path: path.clone(),
            size: found.len(),
            has_room: true,
        }
    }
}
