//! Plans how to reverse recorded changes in the files as they are now. Edits made after those changes are kept.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use tempfile::NamedTempFile;

use super::index;
use super::record::{ChangeRecord, FileChange, Folder, Staging};
use super::spelling::Spelling;
use super::storage::{ObjectId, Storage, Version};
use crate::git::disk::{self, Disk, LINK_MODE, OnDisk};
use crate::git::run::Git;
use crate::model::FilePath;
use crate::util::files::children;
use crate::util::text::name_some;

/// The steps that lead from the files as they are now to the reversed state.
pub struct Plan {
    pub changes: Vec<FileChange>,
    pub staging: Option<Staging>,
    /// The files that cannot be reversed, because they were changed again. A plan with conflicts must not be carried out.
    pub conflicts: Vec<FilePath>,
    /// The parent folders of changed files that must exist after the reversal. Other parent folders are removed if they
    /// become empty.
    pub(super) wanted_folders: Vec<Folder>,
    /// The parent folders of changed files that exist before the reversal.
    pub(super) current_folders: Vec<Folder>,
}

impl Plan {
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.staging.is_none()
    }

    pub fn check_conflicts(&self) -> Result<()> {
        ensure!(
            self.conflicts.is_empty(),
            "Nothing was changed, because later edits conflict in these files: {}. Remove those edits and try again.",
            name_some(&self.conflicts)
        );
        Ok(())
    }

    /// Returns the paths that the plan changes, on the disk or in the index.
    pub fn paths(&self) -> impl Iterator<Item = &FilePath> {
        let staged = self.staging.iter().flat_map(|staging| &staging.changes);
        let files = self.changes.iter().map(|change| &change.path);
        files.chain(staged.map(|change| &change.path))
    }
}

/// Saves a copy of the file as it is now, and returns its version. Fails if the file cannot be saved.
pub fn current_version(storage: &Storage, path: &FilePath) -> Result<Option<Version>> {
    let mut disk = Disk::new(storage.project());
    match disk.find(path) {
        OnDisk::Nothing | OnDisk::Folder => Ok(None),
        OnDisk::File(found) => {
            let bytes = disk
                .read(path, &found)
                .with_context(|| format!("Cannot read \"{path}\" to save a copy first"))?;
            storage.keep(&bytes, disk::mode(&found)).map(Some)
        }
        OnDisk::TooLarge(_) => bail!("\"{path}\" is over 10 MiB, so Friday cannot save a copy first."),
        OnDisk::Other => bail!("\"{path}\" is not a regular file, so Friday cannot save a copy first."),
    }
}

/// Plans the reversal of `records`, which are given newest first.
pub fn plan(storage: &Storage, records: &[ChangeRecord]) -> Result<Plan> {
    let mut planner = Planner {
        storage,
        disk: Disk::new(storage.project()),
        spelling: Spelling::new(storage.project()),
        steps: BTreeMap::new(),
        conflicts: BTreeSet::new(),
    };
    for change in records.iter().flat_map(|record| &record.changes) {
        planner.reverse(change)?;
    }
    planner.check_room();
    let changes: Vec<_> = planner
        .steps
        .into_values()
        .filter(|step| step.before != step.after)
        .collect();
    let folders: BTreeSet<_> = changes.iter().flat_map(|change| change.path.folders()).collect();
    Ok(Plan {
        wanted_folders: wanted_folders(records, &folders),
        current_folders: current_folders(storage, folders),
        changes,
        staging: plan_staging(storage, records)?,
        conflicts: planner.conflicts.into_iter().collect(),
    })
}

/// Returns the `affected` folders that must exist after the reversal. For each folder, the oldest record that touched
/// it says whether it existed at first.
fn wanted_folders(records: &[ChangeRecord], affected: &BTreeSet<FilePath>) -> Vec<Folder> {
    let mut wanted = BTreeMap::new();
    for record in records {
        for folder in record.changes.iter().flat_map(|change| change.path.folders()) {
            wanted.remove(&folder);
        }
        wanted.extend(
            record
                .folders
                .iter()
                .map(|folder| (folder.path.clone(), folder.clone())),
        );
    }
    wanted
        .into_values()
        .filter(|folder| affected.contains(&folder.path))
        .collect()
}

fn current_folders(storage: &Storage, affected: BTreeSet<FilePath>) -> Vec<Folder> {
    let mut disk = Disk::new(storage.project());
    let mut spelling = Spelling::new(storage.project());
    let mut folders = Vec::new();
    for path in affected {
        if matches!(disk.find(&path), OnDisk::Folder)
            && spelling.on_disk(&path) == path
            && let Ok(found) = storage.project().join(path.as_path()).metadata()
        {
            let mode = found.mode();
            folders.push(Folder { path, mode });
        }
    }
    folders
}

fn plan_staging(storage: &Storage, records: &[ChangeRecord]) -> Result<Option<Staging>> {
    if records.iter().all(|record| record.staging.is_none()) {
        return Ok(None);
    }
    let head = storage.git().commit("HEAD").unwrap_or_default();
    let mut changes = Vec::new();
    for staging in records.iter().filter_map(|record| record.staging.as_ref()) {
        changes.extend(index::still_reversible(storage.git(), staging, &head));
    }
    let changes = index::plan_reversal(storage.git(), &changes)?;
    Ok((!changes.is_empty()).then_some(Staging { head, changes }))
}

struct Planner<'a> {
    storage: &'a Storage,
    disk: Disk<'a>,
    spelling: Spelling<'a>,
    steps: BTreeMap<FilePath, FileChange>,
    conflicts: BTreeSet<FilePath>,
}

/// The result of reversing one change to one file.
enum Reversed {
    To(Option<Version>),
    Conflict,
}

impl Planner<'_> {
    fn reverse(&mut self, change: &FileChange) -> Result<()> {
        let path = &change.path;
        if !self.steps.contains_key(path) {
            let now = match self.disk.find(path) {
                // A file whose name differs only in letter case counts as a different file, even on a disk that ignores
                // case.
                _ if self.spelling.on_disk(path) != *path => None,
                OnDisk::TooLarge(_) | OnDisk::Other => {
                    self.conflicts.insert(path.clone());
                    return Ok(());
                }
                _ => current_version(self.storage, path)?,
            };
            let step = FileChange {
                path: path.clone(),
                before: now,
                after: now,
            };
            self.steps.insert(path.clone(), step);
        }
        if let Some(step) = self.steps.get_mut(path) {
            match without(self.storage, change, step.after)? {
                Reversed::To(version) => step.after = version,
                Reversed::Conflict => _ = self.conflicts.insert(path.clone()),
            }
        }
        Ok(())
    }

    /// Marks a file as a conflict if the plan must create it, but its path is blocked by something that the plan does
    /// not remove.
    fn check_room(&mut self) {
        let removals = self
            .steps
            .values()
            .filter(|step| step.before.is_some() && step.after.is_none());
        let removed: HashSet<_> = removals.map(|step| step.path.clone()).collect();
        let emptied: HashSet<_> = removed.iter().flat_map(FilePath::folders).collect();
        for step in self.steps.values() {
            if step.before.is_some() || step.after.is_none() {
                continue;
            }
            let mut has_room = true;
            for folder in step.path.folders() {
                let real = self.spelling.on_disk(&folder);
                has_room &= match self.disk.find(&real) {
                    OnDisk::Nothing => true,
                    // A folder with another spelling, such as `Src` for `src`, is acceptable only if the plan removes
                    // files from it. The folder is then renamed to `src`.
                    OnDisk::Folder => real == folder || emptied.contains(&real),
                    _ => removed.contains(&real),
                };
            }
            let real = self.spelling.on_disk(&step.path);
            has_room &= match self.disk.find(&real) {
                OnDisk::Nothing => true,
                OnDisk::Folder => holds_only(self.storage.project(), real.as_path(), &removed),
                _ => removed.contains(&real),
            };
            if !has_room {
                self.conflicts.insert(step.path.clone());
            }
        }
    }
}

/// Returns true if every file in the folder `dir` is one of `files`.
fn holds_only(root: &Path, dir: &Path, files: &HashSet<FilePath>) -> bool {
    children(&root.join(dir)).all(|child| {
        let path = dir.join(child.file_name());
        match child.file_type() {
            Ok(kind) if kind.is_dir() => holds_only(root, &path, files),
            _ => files.contains(&path.as_path().into()),
        }
    })
}

/// Removes the effect of `change` from the version `now`, and keeps any later edits.
fn without(storage: &Storage, change: &FileChange, now: Option<Version>) -> Result<Reversed> {
    if let Some(version) = pick(change.before, change.after, now) {
        return Ok(Reversed::To(version));
    }
    let (Some(before), Some(after), Some(now)) = (change.before, change.after, now) else {
        return Ok(Reversed::Conflict);
    };
    let Some(mode) = pick(before.mode, after.mode, now.mode) else {
        return Ok(Reversed::Conflict);
    };
    if [before, after, now].iter().any(|version| version.mode == LINK_MODE) {
        return Ok(Reversed::Conflict);
    }
    let bytes = match pick(before.id, after.id, now.id) {
        Some(id) => Some(storage.read(id)?),
        None => merge(storage, now.id, after.id, before.id)?,
    };
    match bytes {
        Some(bytes) if bytes.len() as u64 <= disk::FILE_LIMIT => Ok(Reversed::To(Some(storage.keep(&bytes, mode)?))),
        _ => Ok(Reversed::Conflict),
    }
}

/// Returns the value that should replace `now` when the change from `before` to `after` is reversed. Returns `None` if
/// a later edit changed the value again.
fn pick<T: PartialEq>(before: T, after: T, now: T) -> Option<T> {
    if now == after {
        Some(before)
    } else {
        (now == before || before == after).then_some(now)
    }
}

/// Runs a three-way merge. Returns `None` if the edits conflict, or if the files are not text.
fn merge(storage: &Storage, ours: ObjectId, base: ObjectId, theirs: ObjectId) -> Result<Option<Vec<u8>>> {
    let mut files = Vec::new();
    for id in [ours, base, theirs] {
        let mut file = NamedTempFile::new_in(storage.dir())?;
        file.write_all(&storage.read(id)?)?;
        files.push(file);
    }
    let mut arguments = vec![Path::new("merge-file"), Path::new("--stdout")];
    arguments.extend(files.iter().map(NamedTempFile::path));
    Ok(Git::untrusted(storage.dir()).bytes(&arguments).ok())
}
