//! Bounding the storage of all projects' checkpoints, and forgetting a conversation's.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};

use super::record::ChangeRecord;
use super::snapshot_file;
use super::storage::{CONVERSATIONS, LOCK, OBJECTS, PENDING, SNAPSHOT, object_file};
use crate::model::ConversationId;
use crate::util::files::{cannot_write, children, create_private_dir};
use crate::util::lock::try_lock_file;

pub const STORAGE_LIMIT: u64 = 1 << 30;
/// What an undo overwrote stays for this long, whatever else goes.
const KEPT_FOR: Duration = Duration::from_secs(30 * 86_400);
/// Holds the records of undos that belong to no conversation any more.
const KEPT: &str = "kept";
/// Says that a deleted conversation's copies have yet to go.
const UNSWEPT: &str = "unswept";

/// A record or a snapshot, and the copies that it needs.
struct Holder {
    file: PathBuf,
    written: SystemTime,
    is_protected: bool,
    objects: Vec<PathBuf>,
}

pub fn keep_for_a_while(storage: &Path, file: &Path, record: &ChangeRecord) -> Result<()> {
    let dir = storage.join(KEPT);
    create_private_dir(&dir)?;
    fs::rename(file, dir.join(record.file_name())).with_context(|| cannot_write(&dir))
}

/// Where a turn is running, the copies go at the next [`tidy`].
pub fn forget(home: &Path, conversation: ConversationId) -> Result<()> {
    for storage in children(home).map(|storage| storage.path()) {
        let dir = storage.join(CONVERSATIONS).join(conversation.to_string());
        if !dir.exists() {
            continue;
        }
        File::create(storage.join(UNSWEPT)).with_context(|| cannot_write(&storage))?;
        for file in files_in(&dir) {
            if let Some(record) = ChangeRecord::read(&file).filter(|record| record.turn().is_none()) {
                keep_for_a_while(&storage, &file, &record)?;
            }
        }
        fs::remove_dir_all(&dir).with_context(|| cannot_write(&dir))?;
    }
    tidy(home)
}

pub fn tidy(home: &Path) -> Result<()> {
    tidy_to(home, STORAGE_LIMIT)
}

/// Leaves alone the projects whose checkpoints are in use.
pub fn tidy_to(home: &Path, limit: u64) -> Result<()> {
    let mut total = bytes_in(home);
    let is_over = total > limit;
    let mut locks = Vec::new();
    let mut holders = Vec::new();
    let mut users: HashMap<PathBuf, usize> = HashMap::new();
    for storage in children(home).map(|storage| storage.path()) {
        let expired: Vec<_> = files_in(&storage.join(KEPT))
            .filter(|file| !is_recent(written(file)))
            .collect();
        let is_due = is_over || !expired.is_empty() || storage.join(UNSWEPT).exists();
        if is_due && let Some(lock) = try_lock_file(&storage.join(LOCK))? {
            locks.push((lock, storage.join(UNSWEPT)));
            total -= expired.iter().map(|file| remove(file)).sum::<u64>().min(total);
            if children(&storage.join(CONVERSATIONS)).next().is_none() {
                total -= remove(&storage.join(SNAPSHOT)).min(total);
            }
            users.extend(files_in(&storage.join(OBJECTS)).map(|object| (object, 0)));
            holders.extend(holders_in(&storage));
        }
    }
    for object in holders.iter().flat_map(|holder| &holder.objects) {
        users.entry(object.clone()).and_modify(|count| *count += 1);
    }
    for (object, _) in users.iter().filter(|(_, count)| **count == 0) {
        total -= remove(object).min(total);
    }
    if total > limit {
        // Some more than it must, so that this is not needed again at once.
        remove_oldest(holders, users, total - limit / 10 * 9);
    }
    for (lock, mark) in locks {
        remove(&mark);
        _ = lock.unlock();
    }
    Ok(())
}

fn remove_oldest(mut holders: Vec<Holder>, mut users: HashMap<PathBuf, usize>, bytes: u64) {
    holders.retain(|holder| !holder.is_protected);
    holders.sort_by(|one, other| (one.written, &one.file).cmp(&(other.written, &other.file)));
    let mut freed = 0;
    for holder in holders {
        if freed >= bytes {
            return;
        }
        freed += remove(&holder.file);
        for object in &holder.objects {
            let Some(count) = users.get_mut(object) else { continue };
            *count -= 1;
            if *count == 0 {
                freed += remove(object);
            }
        }
    }
}

fn holders_in(storage: &Path) -> Vec<Holder> {
    let object = |id| object_file(storage, id);
    let snapshot = storage.join(SNAPSHOT);
    let noted = snapshot_file::read(&snapshot).1;
    let mut holders = vec![Holder {
        written: written(&snapshot),
        file: snapshot,
        is_protected: false,
        objects: noted.iter().map(|file| object(file.version.id)).collect(),
    }];
    let dirs = files_in(&storage.join(CONVERSATIONS)).chain([storage.join(KEPT)]);
    for file in dirs.flat_map(|dir| files_in(&dir)).chain([storage.join(PENDING)]) {
        let Some(record) = ChangeRecord::read(&file) else {
            continue;
        };
        holders.push(Holder {
            written: written(&file),
            is_protected: file.ends_with(PENDING) || (record.turn().is_none() && is_recent(written(&file))),
            objects: record.versions().map(|version| object(version.id)).collect(),
            file,
        });
    }
    holders
}

fn files_in(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    children(dir).map(|child| child.path())
}

pub fn bytes_in(dir: &Path) -> u64 {
    let size = |child: fs::DirEntry| match child.metadata() {
        Ok(found) if found.is_dir() => bytes_in(&child.path()),
        found => found.map_or(0, |found| found.len()),
    };
    children(dir).map(size).sum()
}

fn written(file: &Path) -> SystemTime {
    file.metadata()
        .and_then(|found| found.modified())
        .unwrap_or_else(|_| SystemTime::now())
}

fn is_recent(time: SystemTime) -> bool {
    time.elapsed().unwrap_or_default() < KEPT_FOR
}

/// Returns how many bytes that has freed.
fn remove(file: &Path) -> u64 {
    let size = file.metadata().map_or(0, |found| found.len());
    fs::remove_file(file).map_or(0, |()| size)
}
