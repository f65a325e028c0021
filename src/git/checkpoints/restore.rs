//! Carrying out a plan, wholly or not at all. It is recorded first, so that after a crash it can be rolled back.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::record::{ChangeRecord, FileChange};
use super::storage::{PENDING, Storage, Version, storage_dir};
use super::tidy::keep_for_a_while;
use crate::git::disk::{self, Disk, LINK_MODE, OnDisk};
use crate::model::ConversationId;
use crate::util::files::{Durability, cannot_write, children, create_private_dir};

/// A new version is written under this name, and then takes the file's place.
pub const DRAFT_NAME: &str = ".friday-restore";

/// A project's checkpoints, with no restoration half done.
pub fn open(home: &Path, project: &Path) -> Result<Storage> {
    let storage = Storage::lock(home, project)?;
    roll_back(&storage).context("An undo was cut off here, and its files cannot be put back")?;
    Ok(storage)
}

/// Rolls back what a crash has cut off, if anything.
pub fn mend(home: &Path, project: &Path) -> Result<()> {
    if storage_dir(home, project).join(PENDING).exists() {
        open(home, project)?;
    }
    Ok(())
}

pub fn restore(storage: &Storage, conversation: ConversationId, record: &ChangeRecord) -> Result<()> {
    announce(storage, record)?;
    let dir = storage.records_of(conversation);
    let carry_out = || {
        for change in in_order(&record.changes) {
            ensure!(is_at(storage, change), "\"{}\" changed just now", change.path);
            apply(storage, change)?;
        }
        create_private_dir(&dir)?;
        fs::rename(storage.dir().join(PENDING), dir.join(record.file_name())).with_context(|| cannot_write(&dir))
    };
    let Err(error) = carry_out() else { return Ok(()) };
    roll_back(storage).with_context(|| format!("{error:#}. Some files are changed, and cannot be put back"))?;
    Err(error.context("Nothing was changed"))
}

pub fn announce(storage: &Storage, record: &ChangeRecord) -> Result<()> {
    record.write(&storage.dir().join(PENDING), Durability::Synced)
}

/// Removals come first, since a file and a folder can swap places.
pub fn in_order(changes: &[FileChange]) -> Vec<&FileChange> {
    let mut ordered: Vec<_> = changes.iter().collect();
    ordered.sort_by_key(|change| change.after.is_some());
    ordered
}

fn roll_back(storage: &Storage) -> Result<()> {
    let pending = storage.dir().join(PENDING);
    let Some(record) = ChangeRecord::read(&pending) else {
        return Ok(());
    };
    let mut reversed = Vec::new();
    let mut disk = Disk::new(storage.project());
    for FileChange { path, before, after } in &record.changes {
        if !disk.is_behind_a_file(path) {
            _ = fs::remove_file(draft_beside(&storage.project().join(path.as_path())));
        }
        reversed.push(FileChange {
            path: path.clone(),
            before: *after,
            after: *before,
        });
    }
    // What the user has edited since stays, so the record has to keep what that file was.
    for change in in_order(&reversed) {
        if is_at(storage, change) && !is_in_the_way(storage, change) {
            apply(storage, change)?;
        }
    }
    keep_for_a_while(storage.dir(), &pending, &record)
}

/// Whether the file is as `change` expects to find it.
fn is_at(storage: &Storage, FileChange { path, before, .. }: &FileChange) -> bool {
    let mut disk = Disk::new(storage.project());
    match disk.find(path) {
        OnDisk::Nothing | OnDisk::Folder => before.is_none(),
        OnDisk::File(found) => {
            let bytes = disk.read(path, &found);
            bytes.is_ok_and(|bytes| Some(Version::of(&bytes, disk::mode(&found))) == *before)
        }
        OnDisk::TooLarge(_) | OnDisk::Other => false,
    }
}

/// Whether a file has taken the place of one of its folders, or files are in a folder that has taken its own.
fn is_in_the_way(storage: &Storage, FileChange { path, .. }: &FileChange) -> bool {
    let mut disk = Disk::new(storage.project());
    if disk.is_behind_a_file(path) {
        return true;
    }
    matches!(disk.find(path), OnDisk::Folder) && remove_empty(&storage.project().join(path.as_path())).is_err()
}

pub fn apply(storage: &Storage, change: &FileChange) -> Result<()> {
    let file = storage.project().join(change.path.as_path());
    let Some(version) = change.after else {
        fs::remove_file(&file).with_context(|| cannot_write(&file))?;
        for folder in file
            .ancestors()
            .skip(1)
            .take_while(|folder| *folder != storage.project())
        {
            _ = fs::remove_dir(folder);
        }
        return Ok(());
    };
    ensure!(
        !is_in_the_way(storage, change),
        "Something is in the way of \"{}\"",
        change.path
    );
    replace(&file, &storage.read(version.id)?, version.mode).with_context(|| cannot_write(&file))
}

fn replace(file: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    fs::create_dir_all(file.parent().unwrap_or(file))?;
    let draft = draft_beside(file);
    if mode == LINK_MODE {
        symlink(OsStr::from_bytes(bytes), &draft)?;
    } else {
        let mut out = File::options().write(true).create_new(true).mode(0o600).open(&draft)?;
        out.write_all(bytes)?;
        out.set_permissions(Permissions::from_mode(mode))?;
    }
    fs::rename(draft, file)
}

fn draft_beside(file: &Path) -> PathBuf {
    file.with_file_name(DRAFT_NAME)
}

/// Removes a folder that holds nothing but folders.
fn remove_empty(dir: &Path) -> io::Result<()> {
    for child in children(dir).filter(|child| child.file_type().is_ok_and(|kind| kind.is_dir())) {
        remove_empty(&child.path())?;
    }
    fs::remove_dir(dir)
}
