//! Shows recorded changes as diffs, and computes the file changes that revert a part of a diff.

use anyhow::{Context, Result, bail, ensure};

use super::plan::{current_version, plan};
use super::record::{ChangeRecord, FileChange};
use super::storage::{Storage, Version};
use crate::git::disk::LINK_MODE;
use crate::git::patch::{Contents, Patch, Side};
use crate::git::patch_list::PatchList;
use crate::model::{FileDiff, FilePath, RevertPart, RevertTarget};
use crate::util::diff;
use crate::util::process::in_parallel_shares;

/// The most files whose contents are in memory at once.
const BATCH_FILES: usize = 256;
/// The size of a batch at which no more files are added to it.
const BATCH_BYTES: u64 = 16 << 20;

/// Returns a diff for each changed file, in the order of their paths. A renamed file has one diff.
pub fn diff(storage: &Storage, changes: &[FileChange]) -> Result<Vec<FileDiff>> {
    let patches = patches(storage, changes)?;
    Ok(in_parallel_shares(&patches, 8, |share| {
        share.iter().map(Patch::to_diff).collect()
    }))
}

fn patches(storage: &Storage, mut changes: &[FileChange]) -> Result<Vec<Patch>> {
    let mut patches = PatchList::default();
    while !changes.is_empty() {
        let (batch, rest) = changes.split_at(batch_length(changes));
        changes = rest;
        let compare = |share: &[FileChange]| share.iter().map(|change| patch(storage, change)).collect();
        for patch in in_parallel_shares(batch, 4, compare) {
            patches.add(patch?);
        }
    }
    Ok(patches.finish())
}

fn batch_length(changes: &[FileChange]) -> usize {
    let mut bytes = 0;
    let fits = |change: &&FileChange| {
        let has_room = bytes < BATCH_BYTES;
        let versions = change.before.iter().chain(&change.after);
        bytes += versions.map(|version| u64::from(version.size)).sum::<u64>();
        has_room
    };
    changes.iter().take(BATCH_FILES).take_while(fits).count()
}

fn patch(storage: &Storage, change: &FileChange) -> Result<Patch> {
    let read = |version: Version| {
        anyhow::Ok(Contents {
            side: Side {
                id: version.id.to_string(),
                mode: version.mode,
            },
            bytes: storage.read(version.id)?,
        })
    };
    let old = change.before.map(read).transpose()?;
    let new = change.after.map(read).transpose()?;
    Ok(Patch::between(change.path.clone(), old, new))
}

/// The diff of one file as the user saw it, with both versions of the file saved in the storage.
pub struct ShownChange {
    pub(in crate::git) patch: Patch,
    /// The old version of the file. If the file was renamed, this is the version under its old name.
    pub(in crate::git) before: Option<Version>,
    pub(in crate::git) after: Option<Version>,
}

impl ShownChange {
    /// Finds the file diff that `target` refers to, among the diffs of the recorded `changes`.
    pub fn in_record(storage: &Storage, changes: &[FileChange], target: &RevertTarget) -> Result<Option<Self>> {
        let patches = patches(storage, changes)?;
        let Some(patch) = patches.into_iter().find(|it| it.fingerprint() == target.fingerprint) else {
            return Ok(None);
        };
        let recorded = |path: &FilePath| changes.iter().find(|change| change.path == *path);
        let old_path = patch.renamed_from.as_ref().unwrap_or(&patch.path);
        Ok(Some(Self {
            before: recorded(old_path).and_then(|change| change.before),
            after: recorded(&patch.path).and_then(|change| change.after),
            patch,
        }))
    }

    /// Returns the file's path, and its old path if it was renamed.
    pub fn paths(&self) -> Vec<&FilePath> {
        self.patch.renamed_from.iter().chain([&self.patch.path]).collect()
    }

    /// Returns the changes to the files on the disk that have to be undone to revert `part`.
    pub fn changes_of(&self, storage: &Storage, part: RevertPart) -> Result<Vec<FileChange>> {
        match (part, &self.patch.renamed_from) {
            (RevertPart::Hunk(_), _) if self.patch.is_staged => {
                bail!(
                    "This change is in git's index, so it can only be reverted as a whole. Press X to unstage the file."
                )
            }
            (RevertPart::File, _) if self.patch.is_staged => Ok(Vec::new()),
            (RevertPart::Hunk(index), _) => Ok(vec![self.only_hunk(storage, index)?]),
            (RevertPart::File, Some(old_path)) => self.rename(storage, old_path),
            (RevertPart::File, None) => Ok(vec![change(&self.patch.path, self.before, self.after)]),
        }
    }

    /// Returns the changes that revert a rename. Edits that were made after the diff was shown are kept under the old
    /// name.
    fn rename(&self, storage: &Storage, old_path: &FilePath) -> Result<Vec<FileChange>> {
        let path = &self.patch.path;
        let now = current_version(storage, path)?;
        let mut restored = self.before;
        if now.is_some() && now != self.after {
            let edit = ChangeRecord::unsaved(vec![change(path, self.before, self.after)]);
            let plan = plan(storage, &[edit])?;
            plan.check_conflicts()?;
            restored = plan.changes.first().map_or(now, |step| step.after);
        }
        Ok(vec![change(path, None, now), change(old_path, restored, None)])
    }

    fn only_hunk(&self, storage: &Storage, index: usize) -> Result<FileChange> {
        let path = &self.patch.path;
        ensure!(
            self.patch.cut_after.is_none_or(|complete| index < complete),
            "Nothing was reverted, because this hunk is too long to show in full. Press X to revert the whole file."
        );
        let whole_only =
            || format!("Nothing was reverted, because \"{path}\" can only be reverted as a whole. Press X to do that.");
        let (Some(before), Some(after)) = (self.before, self.after) else {
            bail!(whole_only());
        };
        ensure!((before.mode == LINK_MODE) == (after.mode == LINK_MODE), whole_only());
        let hunk = diff::hunks(&self.patch.hunks).nth(index).with_context(whole_only)?;
        let file = storage.read(after.id)?;
        // This fails if a git filter makes the lines in the diff differ from the lines in the file.
        let mut bytes = diff::without_hunk(&file, hunk).with_context(whole_only)?;
        if !file.contains(&b'\n') {
            // The file has no line ending, so it cannot show whether the restored lines need LF or CRLF. The hunk is
            // the whole diff in this case, so use the old version as it is.
            bytes = storage.read(before.id)?;
        }
        Ok(change(path, Some(storage.keep(&bytes, after.mode)?), self.after))
    }
}

fn change(path: &FilePath, before: Option<Version>, after: Option<Version>) -> FileChange {
    FileChange {
        path: path.clone(),
        before,
        after,
    }
}

#[cfg(test)]
mod tests;
