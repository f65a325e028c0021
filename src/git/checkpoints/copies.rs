//! Saves the contents of the files in a snapshot, within a budget.
//!
//! A file is not copied if the checked-out commit has exactly its bytes. If a turn then changes that file, Friday gets the old
//! contents from git when the turn ends.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result};

use super::inspection::{Inspection, Omission, UnreadFile};
use super::listing;
use super::snapshot_file::CachedFile;
use super::stat::{is_settled, stamp};
use super::storage::{ObjectId, Storage, Version};
use crate::git::disk::{self, Disk, OnDisk};
use crate::model::FilePath;
use crate::util::process::in_parallel;
use crate::util::time::Timestamp;

/// The most bytes that one snapshot copies. The files that do not fit are left out of checkpoints until they change.
const COPY_LIMIT: u64 = 512 << 20;
/// The most bytes of bulk data that one snapshot copies. Bulk data means Git LFS files, and uncommitted files that
/// exceed [`COPY_LIMIT`] together.
const BULK_LIMIT: u64 = 32 << 20;
/// The number of files and bytes up to which Friday copies without asking git which files it already has. For so little
/// data, copying is quicker.
const FEW_FILES: usize = 64;
const FEW_BYTES: u64 = 4 << 20;
/// The size in bytes of one batch of old file contents that is read from git. It limits memory use.
const FETCHED_AT_ONCE: usize = 32 << 20;

pub fn read_all(
    storage: &Storage,
    head: &str,
    mut files: Vec<UnreadFile>,
    began: Timestamp,
) -> Result<Vec<Inspection>> {
    let bytes = total_size(files.iter());
    let mut committed = HashMap::new();
    if (files.len() > FEW_FILES || bytes > FEW_BYTES) && !head.is_empty() {
        committed = listing::committed(storage.git(), head)?;
    }
    if bytes > BULK_LIMIT {
        let in_lfs = listing::in_lfs(storage.git())?;
        if total_size(files.iter().filter(|file| in_lfs.contains(&file.path))) > BULK_LIMIT {
            for file in &mut files {
                file.has_room = !in_lfs.contains(&file.path);
            }
        }
    }
    leave_out_largest(files.iter_mut().filter(|file| !committed.contains_key(&file.path)));

    let reader = Reader {
        storage,
        committed,
        began,
        copied: AtomicU64::new(0),
    };
    let shares = in_parallel(&files, |files| vec![reader.read(files)]);
    let mut inspections = Vec::new();
    for share in shares {
        inspections.extend(share?);
    }
    Ok(inspections)
}

fn total_size<'a>(files: impl Iterator<Item = &'a UnreadFile>) -> u64 {
    files.filter(|file| file.has_room).map(|file| file.size).sum()
}

/// Leaves out the largest files if all files together exceed [`COPY_LIMIT`]. Source files are small, so they are the
/// last to be left out.
fn leave_out_largest<'a>(files: impl Iterator<Item = &'a mut UnreadFile>) {
    let mut files: Vec<_> = files.filter(|file| file.has_room).collect();
    let mut total: u64 = files.iter().map(|file| file.size).sum();
    if total <= COPY_LIMIT {
        return;
    }
    files.sort_by_key(|file| Reverse(file.size));
    // A project this large contains data files that git does not ignore. Copy only up to the smaller limit, because
    // copying more would just make its first turn slow.
    for file in files {
        if total <= BULK_LIMIT {
            return;
        }
        total -= file.size;
        file.has_room = false;
    }
}

struct Reader<'a> {
    storage: &'a Storage,
    committed: HashMap<FilePath, ObjectId>,
    began: Timestamp,
    copied: AtomicU64,
}

impl Reader<'_> {
    fn read(&self, files: &[UnreadFile]) -> Result<Vec<Inspection>> {
        let mut disk = Disk::new(self.storage.project());
        let mut inspections = Vec::new();
        for UnreadFile { path, has_room, .. } in files {
            let found = match disk.find(path) {
                OnDisk::File(found) => found,
                OnDisk::TooLarge(found) => {
                    inspections.push(Inspection::omitted(path, Omission::Large, &found));
                    continue;
                }
                OnDisk::Nothing | OnDisk::Folder | OnDisk::Other => continue,
            };
            let mut version = None;
            if *has_room {
                let Ok(bytes) = disk.read(path, &found) else {
                    inspections.push(Inspection::omitted(path, Omission::Unreadable, &found));
                    continue;
                };
                version = self.save(path, &bytes, disk::mode(&found))?;
            }
            // A file that has only just changed could change again and keep its stamp. The stamp 0 makes the next
            // snapshot read that file again. A file that was left out has no copy that could become outdated.
            let cached = CachedFile {
                path: path.clone(),
                stamp: if version.is_none() || is_settled(&found, self.began) {
                    stamp(&found)
                } else {
                    0
                },
                version,
            };
            Inspection::add_file(cached, &found, &mut inspections);
        }
        Ok(inspections)
    }

    /// Returns the file's version, and saves a copy unless git or the storage already has the contents. Returns `None`
    /// if the file needs a copy and the budget is used up.
    fn save(&self, path: &FilePath, bytes: &[u8], mode: u32) -> Result<Option<Version>> {
        let version = Version::of(bytes, mode);
        if self.committed.get(path) == Some(&version.id) || self.storage.has(version.id) {
            return Ok(Some(version));
        }
        if self.copied.fetch_add(bytes.len() as u64, Ordering::Relaxed) > COPY_LIMIT {
            return Ok(None);
        }
        self.storage.write(version.id, bytes)?;
        Ok(Some(version))
    }
}

/// Copies the `versions` that only the repository has, so that `git gc` cannot delete them.
pub fn fetch_from_git(storage: &Storage, versions: impl Iterator<Item = Version>) -> Result<()> {
    let mut missing = versions.filter(|version| !storage.has(version.id)).peekable();
    while missing.peek().is_some() {
        let mut batch = Vec::new();
        let mut bytes = 0;
        while bytes < FETCHED_AT_ONCE
            && let Some(version) = missing.next()
        {
            bytes += version.size as usize;
            batch.push(version);
        }
        let ids: String = batch.iter().map(|version| format!("{}\n", version.id)).collect();
        let output = storage.git().with_input(&["cat-file", "--batch="], ids.as_bytes())?;
        let mut rest = &output[..];
        for Version { id, size, .. } in batch {
            // Git prints a line feed before and after each file.
            let blob = rest.get(1..=size as usize).filter(|blob| ObjectId::of(blob) == id);
            let blob = blob.context("Git no longer has the version of a file from before the turn.")?;
            storage.write(id, blob)?;
            rest = rest.get(blob.len() + 2..).unwrap_or_default();
        }
    }
    Ok(())
}
