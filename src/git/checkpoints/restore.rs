//! Carrying out a plan, wholly or not at all. It is recorded first, so that after a crash it can be rolled back.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::record::{FileChange, Record};
use super::tidy::keep_for_a_while;
use super::vault::{PENDING, Vault, Version, vault_dir};
use crate::git::disk::{self, Disk, Found, LINK_MODE};
use crate::model::ConversationId;
use crate::util::files::{Durability, cannot_write, children, create_private_dir};

/// A new version is written under this name, and then takes the file's place.
pub const DRAFT_NAME: &str = ".friday-restore";

/// A project's checkpoints, with no restoration half done.
pub fn open(home: &Path, project: &Path) -> Result<Vault> {
    let vault = Vault::lock(home, project)?;
    roll_back(&vault).context("An undo was cut off here, and its files cannot be put back")?;
    Ok(vault)
}

/// Rolls back what a crash has cut off, if anything.
pub fn mend(home: &Path, project: &Path) -> Result<()> {
    if vault_dir(home, project).join(PENDING).exists() {
        open(home, project)?;
    }
    Ok(())
}

pub fn restore(vault: &Vault, conversation: ConversationId, record: &Record) -> Result<()> {
    announce(vault, record)?;
    let dir = vault.records_of(conversation);
    let carry_out = || {
        for change in in_order(&record.changes) {
            ensure!(is_at(vault, change), "\"{}\" changed just now", change.path);
            apply(vault, change)?;
        }
        create_private_dir(&dir)?;
        fs::rename(vault.dir().join(PENDING), dir.join(record.file_name())).with_context(|| cannot_write(&dir))
    };
    let Err(error) = carry_out() else { return Ok(()) };
    roll_back(vault).with_context(|| format!("{error:#}. Some files are changed, and cannot be put back"))?;
    Err(error.context("Nothing was changed"))
}

pub fn announce(vault: &Vault, record: &Record) -> Result<()> {
    record.write(&vault.dir().join(PENDING), Durability::Synced)
}

/// Removals come first, since a file and a folder can swap places.
pub fn in_order(changes: &[FileChange]) -> Vec<&FileChange> {
    let mut ordered: Vec<_> = changes.iter().collect();
    ordered.sort_by_key(|change| change.after.is_some());
    ordered
}

fn roll_back(vault: &Vault) -> Result<()> {
    let pending = vault.dir().join(PENDING);
    let Some(record) = Record::read(&pending) else {
        return Ok(());
    };
    let mut reversed = Vec::new();
    let mut disk = Disk::new(vault.project());
    for FileChange { path, before, after } in &record.changes {
        if !disk.is_behind_a_file(path) {
            _ = fs::remove_file(draft_beside(&vault.project().join(path.as_path())));
        }
        reversed.push(FileChange {
            path: path.clone(),
            before: *after,
            after: *before,
        });
    }
    // What the user has edited since stays, so the record has to keep what that file was.
    for change in in_order(&reversed) {
        if is_at(vault, change) && !is_in_the_way(vault, change) {
            apply(vault, change)?;
        }
    }
    keep_for_a_while(vault.dir(), &pending, &record)
}

/// Whether the file is as `change` expects to find it.
fn is_at(vault: &Vault, FileChange { path, before, .. }: &FileChange) -> bool {
    let mut disk = Disk::new(vault.project());
    match disk.find(path) {
        Found::Nothing | Found::Folder => before.is_none(),
        Found::File(found) => {
            let bytes = disk.read(path, &found);
            bytes.is_ok_and(|bytes| Some(Version::of(&bytes, disk::mode(&found))) == *before)
        }
        Found::TooLarge(_) | Found::Other => false,
    }
}

/// Whether a file has taken the place of one of its folders, or files are in a folder that has taken its own.
fn is_in_the_way(vault: &Vault, FileChange { path, .. }: &FileChange) -> bool {
    let mut disk = Disk::new(vault.project());
    if disk.is_behind_a_file(path) {
        return true;
    }
    matches!(disk.find(path), Found::Folder) && remove_empty(&vault.project().join(path.as_path())).is_err()
}

pub fn apply(vault: &Vault, change: &FileChange) -> Result<()> {
    let file = vault.project().join(change.path.as_path());
    let Some(version) = change.after else {
        fs::remove_file(&file).with_context(|| cannot_write(&file))?;
        for folder in file.ancestors().skip(1).take_while(|folder| *folder != vault.project()) {
            _ = fs::remove_dir(folder);
        }
        return Ok(());
    };
    ensure!(
        !is_in_the_way(vault, change),
        "Something is in the way of \"{}\"",
        change.path
    );
    replace(&file, &vault.read(version.id)?, version.mode).with_context(|| cannot_write(&file))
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
