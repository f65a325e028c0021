//! Deletes old checkpoints when all projects together exceed the limit, and the checkpoints of deleted conversations.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};

use super::record::{ChangeRecord, RecordKind};
use super::storage::{CONVERSATIONS, LOCK, OBJECTS, PENDING, SNAPSHOT, object_file, remove_or_log};
use super::{snapshot_file, usage};
use crate::model::ConversationId;
use crate::util::files::{cannot_write, children, create_private_dir};
use crate::util::lock::try_lock_file;

const STORAGE_LIMIT: u64 = 1 << 30;
/// How long Friday keeps the files that an undo overwrote, even if they exceed the storage limit.
const KEPT_FOR: Duration = Duration::from_secs(30 * 86_400);
/// The name of the folder for the records of undos that no longer belong to a conversation.
const KEPT: &str = "kept";
/// The name of a marker file. It shows that a project's storage still has the file copies of a deleted conversation.
const UNSWEPT: &str = "unswept";

/// A record or the cached snapshot, with the saved file copies that it refers to.
struct CopyOwner {
    file: PathBuf,
    written: SystemTime,
    is_protected: bool,
    objects: Vec<PathBuf>,
}

/// Moves the record of an undo to the [`KEPT`] folder, where it stays for thirty days.
pub fn keep_until_expiry(storage: &Path, file: &Path, record: &ChangeRecord) -> Result<()> {
    let dir = storage.join(KEPT);
    create_private_dir(&dir)?;
    fs::rename(file, dir.join(record.file_name())).with_context(|| cannot_write(&dir))
}

/// Deletes a conversation's checkpoints. If a turn is running in the project, the copies are deleted after that turn.
pub fn forget(home: &Path, conversation: ConversationId) -> Result<()> {
    for storage in files_in(home) {
        let dir = storage.join(CONVERSATIONS).join(conversation.to_string());
        if !dir.exists() {
            continue;
        }
        File::create(storage.join(UNSWEPT)).with_context(|| cannot_write(&storage))?;
        for file in files_in(&dir) {
            if let Some(record) = ChangeRecord::read(&file).filter(has_overwritten_files) {
                keep_until_expiry(&storage, &file, &record)?;
            }
        }
        fs::remove_dir_all(&dir).with_context(|| cannot_write(&dir))?;
    }
    collect_garbage(home)
}

fn has_overwritten_files(record: &ChangeRecord) -> bool {
    matches!(record.kind, RecordKind::Undo(_) | RecordKind::Redo(_))
}

/// Deletes expired records, and the oldest checkpoints if the storage is over its limit.
///
/// This runs after every turn. To stay fast, it only lists a project's copies if there is something to delete.
pub fn collect_garbage(home: &Path) -> Result<()> {
    collect_down_to(home, STORAGE_LIMIT)
}

pub fn collect_down_to(home: &Path, limit: u64) -> Result<()> {
    let mut projects = Vec::new();
    for storage in files_in(home).filter(|storage| storage.is_dir()) {
        if storage.join(UNSWEPT).exists() || expired_records(&storage).next().is_some() {
            shrink(&storage, u64::MAX)?;
        }
        let bytes = usage::estimate(&storage)?;
        projects.push((storage, bytes));
    }
    let total = |projects: &[(PathBuf, u64)]| projects.iter().map(|(_, bytes)| bytes).sum::<u64>();
    if total(&projects) <= limit {
        return Ok(());
    }
    // Shrink to 90% of the limit, so that the next turn does not have to delete checkpoints again.
    let goal = limit / 10 * 9;
    projects.sort_by_key(|(_, bytes)| Reverse(*bytes));
    let share = fair_share(projects.iter().rev().map(|(_, bytes)| *bytes), goal);
    for index in 0..projects.len() {
        let excess = total(&projects).saturating_sub(goal);
        let (storage, bytes) = &mut projects[index];
        if excess > 0 && *bytes > share {
            shrink(storage, share.max(bytes.saturating_sub(excess)))?;
            *bytes = usage::estimate(storage)?;
        }
    }
    Ok(())
}

/// Returns the most bytes that one project may keep, so that all projects fit in `room`. The space that a small project
/// does not use is shared among the larger projects. `sizes` must be in ascending order.
fn fair_share(sizes: impl ExactSizeIterator<Item = u64>, mut room: u64) -> u64 {
    let mut remaining = sizes.len() as u64;
    for size in sizes {
        if size > room / remaining {
            return room / remaining;
        }
        room -= size;
        remaining -= 1;
    }
    u64::MAX
}

fn expired_records(storage: &Path) -> impl Iterator<Item = PathBuf> {
    files_in(&storage.join(KEPT)).filter(|file| !is_recent(written(file)))
}

/// Deletes the copies that nothing needs. Then deletes the oldest checkpoints until the project takes at most `allowed` bytes.
///
/// Does nothing while a turn or an undo is using the project's storage.
fn shrink(storage: &Path, allowed: u64) -> Result<()> {
    let Some(lock) = try_lock_file(&storage.join(LOCK))? else {
        return Ok(());
    };
    for file in expired_records(storage) {
        remove(&file);
    }
    if children(&storage.join(CONVERSATIONS)).next().is_none() {
        remove(&storage.join(SNAPSHOT));
    }
    let owners = owners_in(storage);
    let mut users: HashMap<_, usize> = files_in(&storage.join(OBJECTS)).map(|object| (object, 0)).collect();
    for object in owners.iter().flat_map(|owner| &owner.objects) {
        if let Some(count) = users.get_mut(object) {
            *count += 1;
        }
    }
    for (object, _) in users.iter().filter(|(_, count)| **count == 0) {
        remove(object);
    }
    let bytes = usage::measure(storage)?;
    if bytes > allowed {
        remove_oldest(owners, users, bytes - allowed);
        usage::measure(storage)?;
    }
    remove(&storage.join(UNSWEPT));
    Ok(lock.unlock()?)
}

fn remove_oldest(mut owners: Vec<CopyOwner>, mut users: HashMap<PathBuf, usize>, bytes: u64) {
    owners.retain(|owner| !owner.is_protected);
    owners.sort_by(|one, other| (one.written, &one.file).cmp(&(other.written, &other.file)));
    let mut freed = 0;
    for owner in owners {
        if freed >= bytes {
            return;
        }
        freed += remove(&owner.file);
        for object in &owner.objects {
            let Some(count) = users.get_mut(object) else { continue };
            *count -= 1;
            if *count == 0 {
                freed += remove(object);
            }
        }
    }
}

fn owners_in(storage: &Path) -> Vec<CopyOwner> {
    let object = |id| object_file(storage, id);
    let snapshot = storage.join(SNAPSHOT);
    let cached = snapshot_file::read(&snapshot).files;
    let versions = cached.iter().filter_map(|file| file.version);
    let mut owners = vec![CopyOwner {
        written: written(&snapshot),
        file: snapshot,
        is_protected: false,
        objects: versions.map(|version| object(version.id)).collect(),
    }];
    let dirs = files_in(&storage.join(CONVERSATIONS)).chain([storage.join(KEPT)]);
    for file in dirs.flat_map(|dir| files_in(&dir)).chain([storage.join(PENDING)]) {
        let Some(record) = ChangeRecord::read(&file) else {
            continue;
        };
        owners.push(CopyOwner {
            written: written(&file),
            is_protected: file.ends_with(PENDING) || (has_overwritten_files(&record) && is_recent(written(&file))),
            objects: record.versions().map(|version| object(version.id)).collect(),
            file,
        });
    }
    owners
}

fn files_in(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    children(dir).map(|child| child.path())
}

fn written(file: &Path) -> SystemTime {
    file.metadata()
        .and_then(|found| found.modified())
        .unwrap_or_else(|_| SystemTime::now())
}

fn is_recent(time: SystemTime) -> bool {
    time.elapsed().unwrap_or_default() < KEPT_FOR
}

/// Removes a file, and returns how many bytes were freed. If the removal fails, returns 0. The next garbage collection
/// then tries again.
fn remove(file: &Path) -> u64 {
    let size = file.metadata().map_or(0, |found| usage::bytes_on_disk(&found));
    if remove_or_log(file) { size } else { 0 }
}
