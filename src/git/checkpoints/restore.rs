//! Carries out a plan, either completely or not at all.
//!
//! The plan is first written to the disk as a pending record. That record is renamed into the conversation's history
//! once all files are on the disk. If Friday finds a pending record later, the plan was interrupted, and Friday rolls
//! the files back.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::garbage::keep_until_expiry;
use super::index;
use super::plan::Plan;
use super::record::{ChangeRecord, FileChange, Folder, RecordKind};
use super::spelling::Spelling;
use super::storage::{PENDING, Storage, Version, storage_dir};
use crate::git::disk::{self, Disk, LINK_MODE, OnDisk};
use crate::model::{ConversationId, FilePath};
use crate::util::files::{Durability, cannot_write, children, create_private_dir};

/// The name of the temporary file that receives a file's new contents. The temporary file is then renamed to the real
/// name.
pub const TEMPORARY_NAME: &str = ".friday-restore";

/// Opens a project's checkpoints. An undo that was interrupted is rolled back first.
pub fn open(home: &Path, project: &Path) -> Result<Storage> {
    let storage = Storage::lock(home, project)?;
    roll_back(&storage).context("An undo was interrupted in this project, and Friday cannot restore its files")?;
    Ok(storage)
}

/// Rolls back an undo that a crash interrupted, if there is one.
pub fn recover(home: &Path, project: &Path) -> Result<()> {
    if storage_dir(home, project).join(PENDING).exists() {
        open(home, project)?;
    }
    Ok(())
}

/// Changes the files and the index as planned, and returns the record that it added to the conversation's history.
pub fn restore(storage: &Storage, conversation: ConversationId, kind: RecordKind, plan: &Plan) -> Result<ChangeRecord> {
    plan.check_conflicts()?;
    let record = write_pending(storage, conversation, kind, plan)?;
    let dir = storage.records_of(conversation);
    let carry_out = || {
        let mut writer = Writer::new(storage, &plan.wanted_folders);
        for step in steps(&record.changes) {
            if let Step::Remove(change) | Step::Write(change) = step {
                ensure!(
                    is_at(storage, change),
                    "\"{}\" was modified just now by another program",
                    change.path
                );
            }
            writer.take(step)?;
        }
        writer.finish(&record.changes)?;
        index::apply(storage.git(), record.staged())?;
        create_private_dir(&dir)?;
        fs::rename(storage.dir().join(PENDING), dir.join(record.file_name())).with_context(|| cannot_write(&dir))
    };
    if let Err(error) = carry_out() {
        roll_back(storage).with_context(|| format!("{error:#}. Some files were changed, and cannot be restored"))?;
        return Err(error.context("Nothing was changed"));
    }
    sync_folder(&dir)?;
    sync_folder(storage.dir())?;
    Ok(record)
}

/// Saves the file copies that a rollback would need, and then writes the pending record.
pub fn write_pending(
    storage: &Storage,
    conversation: ConversationId,
    kind: RecordKind,
    plan: &Plan,
) -> Result<ChangeRecord> {
    let record = ChangeRecord {
        changes: plan.changes.clone(),
        folders: plan.current_folders.clone(),
        staging: plan.staging.clone(),
        ..ChangeRecord::next(storage, conversation, kind)
    };
    storage.sync(record.changes.iter().filter_map(|change| change.before))?;
    record.write(storage, &storage.dir().join(PENDING), Durability::Synced)?;
    Ok(record)
}

#[derive(Clone, Copy)]
pub enum Step<'a> {
    Remove(&'a FileChange),
    /// Create the missing folders. On a disk that ignores case, also give folders the spelling that the new files need.
    PrepareFolders(&'a [FileChange]),
    Write(&'a FileChange),
}

/// Returns the steps that carry out `changes`. Files are removed first, because a file and a folder can swap places,
/// and because two spellings can name the same file.
pub fn steps(changes: &[FileChange]) -> Vec<Step<'_>> {
    let removals = changes.iter().filter(|change| change.after.is_none()).map(Step::Remove);
    let writes = changes.iter().filter(|change| change.after.is_some()).map(Step::Write);
    removals.chain([Step::PrepareFolders(changes)]).chain(writes).collect()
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
            // Remove the temporary file that the interrupted undo may have left. If there is none, the removal fails
            // harmlessly.
            _ = fs::remove_file(temporary_beside(&storage.project().join(path.as_path())));
        }
        reversed.push(FileChange {
            path: path.clone(),
            before: *after,
            after: *before,
        });
    }
    let mut writer = Writer::new(storage, &record.folders);
    for step in steps(&reversed) {
        // If the user edited a file after the interruption, the file is not changed. Its old contents stay available
        // through the record of the undo, which is kept.
        let is_possible = match step {
            Step::Remove(change) => is_at(storage, change),
            Step::Write(change) => is_at(storage, change) && clear_the_way(storage, &change.path),
            Step::PrepareFolders(_) => true,
        };
        if is_possible {
            writer.take(step)?;
        }
    }
    writer.finish(&reversed)?;
    let staged: Vec<_> = record.staged().iter().collect();
    index::apply(storage.git(), &index::plan_reversal(storage.git(), &staged)?)?;
    keep_until_expiry(storage.dir(), &pending, &record)
}

/// Returns true if the file currently has the change's `before` version.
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

/// Removes empty folders at `path`. Returns false if other files still prevent a file from being created at `path`.
fn clear_the_way(storage: &Storage, path: &FilePath) -> bool {
    let mut disk = Disk::new(storage.project());
    if disk.is_behind_a_file(path) {
        return false;
    }
    !matches!(disk.find(path), OnDisk::Folder) || remove_empty(&storage.project().join(path.as_path())).is_ok()
}

/// Changes the project's files. It also creates the folders that the plan needs, and removes other folders that become
/// empty.
pub struct Writer<'a> {
    storage: &'a Storage,
    wanted_folders: &'a [Folder],
    /// The needed folders that had to be created. Their permissions are set last, because permissions can forbid
    /// writing.
    created: Vec<&'a Folder>,
}

impl<'a> Writer<'a> {
    pub fn new(storage: &'a Storage, wanted_folders: &'a [Folder]) -> Self {
        Self {
            storage,
            wanted_folders,
            created: Vec::new(),
        }
    }

    fn absolute(&self, path: &FilePath) -> PathBuf {
        self.storage.project().join(path.as_path())
    }

    pub fn take(&mut self, step: Step) -> Result<()> {
        match step {
            Step::Remove(change) => {
                let file = self.absolute(&change.path);
                fs::remove_file(&file).with_context(|| cannot_write(&file))
            }
            Step::PrepareFolders(changes) => {
                self.rename_folders(changes)?;
                self.create_wanted_folders()
            }
            Step::Write(FileChange { path, after, .. }) => {
                ensure!(
                    clear_the_way(self.storage, path),
                    "Cannot write \"{path}\", because another file or folder blocks that path"
                );
                let version = after.context("A removed file has nothing to write")?;
                let file = self.absolute(path);
                replace(&file, &self.storage.read(version.id)?, version.mode).with_context(|| cannot_write(&file))
            }
        }
    }

    fn rename_folders(&self, changes: &[FileChange]) -> Result<()> {
        let new_files = changes.iter().filter(|change| change.before.is_none());
        let folders: BTreeSet<_> = new_files.flat_map(|change| change.path.folders()).collect();
        let mut spelling = Spelling::new(self.storage.project());
        for folder in folders {
            let real = spelling.on_disk(&folder);
            if real != folder && matches!(Disk::new(self.storage.project()).find(&real), OnDisk::Folder) {
                let dir = self.absolute(&folder);
                fs::rename(self.absolute(&real), &dir).with_context(|| cannot_write(&dir))?;
                spelling = Spelling::new(self.storage.project());
            }
        }
        Ok(())
    }

    fn create_wanted_folders(&mut self) -> Result<()> {
        for folder in self.wanted_folders {
            let mut disk = Disk::new(self.storage.project());
            if !disk.is_behind_a_file(&folder.path) && matches!(disk.find(&folder.path), OnDisk::Nothing) {
                let dir = self.absolute(&folder.path);
                let created = DirBuilder::new().recursive(true).mode(0o700).create(&dir);
                created.with_context(|| cannot_write(&dir))?;
                self.created.push(folder);
            }
        }
        Ok(())
    }

    /// Removes the empty folders that the plan does not need, and waits until all folder changes are written to the
    /// disk.
    fn finish(self, changes: &[FileChange]) -> Result<()> {
        for folder in self.created.iter().rev() {
            let dir = self.absolute(&folder.path);
            fs::set_permissions(&dir, Permissions::from_mode(folder.mode)).with_context(|| cannot_write(&dir))?;
        }
        let wanted: HashSet<_> = self.wanted_folders.iter().map(|folder| &folder.path).collect();
        let affected: BTreeSet<_> = changes.iter().flat_map(|change| change.path.folders()).collect();
        let mut disk = Disk::new(self.storage.project());
        // In reverse order, each folder comes after its subfolders. Removing a folder fails unless the folder is empty.
        for folder in affected.iter().rev() {
            let dir = self.absolute(folder);
            if matches!(disk.find(folder), OnDisk::Folder) && (wanted.contains(folder) || fs::remove_dir(&dir).is_err())
            {
                sync_folder(&dir)?;
            }
        }
        sync_folder(self.storage.project())
    }
}

fn replace(file: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    fs::create_dir_all(file.parent().unwrap_or(file))?;
    let temporary = temporary_beside(file);
    if mode == LINK_MODE {
        symlink(OsStr::from_bytes(bytes), &temporary)?;
    } else {
        let mut out = File::options()
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(&temporary)?;
        out.write_all(bytes)?;
        out.set_permissions(Permissions::from_mode(mode))?;
        out.sync_all()?;
    }
    fs::rename(temporary, file)
}

fn sync_folder(dir: &Path) -> Result<()> {
    match File::open(dir).and_then(|folder| folder.sync_all()) {
        // Some network file systems cannot sync a folder.
        Err(error) if matches!(error.kind(), io::ErrorKind::InvalidInput | io::ErrorKind::Unsupported) => Ok(()),
        synced => synced.with_context(|| cannot_write(dir)),
    }
}

fn temporary_beside(file: &Path) -> PathBuf {
    file.with_file_name(TEMPORARY_NAME)
}

/// Removes a folder that holds nothing but folders.
fn remove_empty(dir: &Path) -> io::Result<()> {
    for child in children(dir).filter(|child| child.file_type().is_ok_and(|kind| kind.is_dir())) {
        remove_empty(&child.path())?;
    }
    fs::remove_dir(dir)
}
