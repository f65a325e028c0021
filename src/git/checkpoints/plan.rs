//! What taking changes back means for the files as they are now. Edits made since are kept, or nothing is planned.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use tempfile::NamedTempFile;

use super::record::FileChange;
use super::storage::{ObjectId, Storage, Version};
use crate::git::disk::{self, Disk, LINK_MODE, OnDisk};
use crate::git::run::Git;
use crate::model::FilePath;
use crate::util::files::children;
use crate::util::text::head_and_tail;

/// Saves the file as it is, and fails for one that cannot be saved.
pub fn current_version(storage: &Storage, path: &FilePath) -> Result<Option<Version>> {
    let mut disk = Disk::new(storage.project());
    match disk.find(path) {
        OnDisk::Nothing | OnDisk::Folder => Ok(None),
        OnDisk::File(found) => {
            let bytes = disk
                .read(path, &found)
                .with_context(|| format!("Cannot read \"{path}\" to save it first"))?;
            storage.keep(&bytes, disk::mode(&found)).map(Some)
        }
        OnDisk::TooLarge(_) => bail!("\"{path}\" is over 10 MiB, so Friday cannot save it first."),
        OnDisk::Other => bail!("\"{path}\" is no file that Friday can read, so it cannot be saved first."),
    }
}

/// `changes` are the newest first. The result leads from the files as they are now.
pub fn plan<'a>(storage: &Storage, changes: impl IntoIterator<Item = &'a FileChange>) -> Result<Vec<FileChange>> {
    let mut planned = BTreeMap::new();
    let mut clashes = Vec::new();
    for change in changes {
        let path = &change.path;
        if !planned.contains_key(path) {
            let now = current_version(storage, path)?;
            planned.insert(
                path.clone(),
                FileChange {
                    path: path.clone(),
                    before: now,
                    after: now,
                },
            );
        }
        let Some(step) = planned.get_mut(path) else { continue };
        match without(storage, change, step.after) {
            Ok(version) => step.after = version,
            Err(error) if error.is::<Clash>() => clashes.push(path.to_string()),
            Err(error) => return Err(error),
        }
    }
    let mut disk = Disk::new(storage.project());
    for FileChange { path, before, after } in planned.values() {
        if before.is_none() && after.is_some() && !has_room(storage.project(), &mut disk, &planned, path) {
            clashes.push(path.to_string());
        }
    }
    clashes.sort();
    clashes.dedup();
    ensure!(
        clashes.is_empty(),
        "Nothing was changed, since later edits clash with it in:\n{}\nTake those edits out, or revert the other files in /diff turn.",
        head_and_tail(&clashes.join("\n"), 2000)
    );
    Ok(planned.into_values().filter(|step| step.before != step.after).collect())
}

#[derive(Debug, thiserror::Error)]
#[error("the edits clash")]
struct Clash;

/// `now`, without what `change` did.
fn without(storage: &Storage, change: &FileChange, now: Option<Version>) -> Result<Option<Version>> {
    if let Some(version) = pick(change.before, change.after, now) {
        return Ok(version);
    }
    let (Some(before), Some(after), Some(now)) = (change.before, change.after, now) else {
        bail!(Clash)
    };
    let mode = pick(before.mode, after.mode, now.mode).ok_or(Clash)?;
    if [before, after, now].iter().any(|version| version.mode == LINK_MODE) {
        bail!(Clash);
    }
    let bytes = match pick(before.id, after.id, now.id) {
        Some(id) => storage.read(id)?,
        None => merge(storage, [now.id, after.id, before.id])?,
    };
    ensure!(bytes.len() as u64 <= disk::FILE_LIMIT, Clash);
    storage.keep(&bytes, mode).map(Some)
}

/// `None` when both the change and what came since have altered it, and differently.
fn pick<T: PartialEq>(before: T, after: T, now: T) -> Option<T> {
    if now == after {
        Some(before)
    } else {
        (now == before || before == after).then_some(now)
    }
}

/// Of the first and the last, whose common origin is the second.
fn merge(storage: &Storage, ids: [ObjectId; 3]) -> Result<Vec<u8>> {
    let mut files = Vec::new();
    for id in ids {
        let mut file = NamedTempFile::new_in(storage.dir())?;
        file.write_all(&storage.read(id)?)?;
        files.push(file);
    }
    let mut arguments = vec![Path::new("merge-file"), Path::new("--stdout")];
    arguments.extend(files.iter().map(NamedTempFile::path));
    Ok(Git::untrusted(storage.dir()).bytes(&arguments).or(Err(Clash))?)
}

/// Whether a file can be made at `path`, once the plan's other files have gone.
fn has_room(root: &Path, disk: &mut Disk, planned: &BTreeMap<FilePath, FileChange>, path: &FilePath) -> bool {
    let is_folder = |folder: FilePath| match planned.get(&folder) {
        Some(step) => step.after.is_none(),
        None => matches!(disk.find(&folder), OnDisk::Nothing | OnDisk::Folder),
    };
    path.folders().all(is_folder)
        && (!matches!(disk.find(path), OnDisk::Folder) || empties(root, planned, path.as_path()))
}

/// Whether the plan leaves no file in this folder.
fn empties(root: &Path, planned: &BTreeMap<FilePath, FileChange>, dir: &Path) -> bool {
    children(&root.join(dir)).all(|child| {
        let path = dir.join(child.file_name());
        match child.file_type() {
            Ok(kind) if kind.is_dir() => empties(root, planned, &path),
            _ => planned
                .get(&path.as_path().into())
                .is_some_and(|step| step.after.is_none()),
        }
    })
}
