//! Chooses the changes that an undo reverses. A change is left out if reversing it would destroy the last copy of a
//! file.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use super::history::RecordedTurnRef;
use super::plan::{Plan, plan};
use super::record::ChangeRecord;
use super::spelling::Spelling;
use super::storage::Storage;
use crate::git::disk::{Disk, OnDisk};
use crate::git::ignored;
use crate::model::{FilePath, UndoFiles};

pub struct UndoPlan {
    /// The plan for all the changes that can be reversed. It has no conflicts.
    pub plan: Plan,
    /// The files that stay as they are, because later edits conflict with the undo.
    pub conflicts: Vec<FilePath>,
    /// The files that stay as they are, because each may be the last copy of its contents.
    pub kept: Vec<FilePath>,
}

/// Plans the undo of `turns`, which are given newest first.
pub fn plan_undo(storage: &Storage, turns: &[RecordedTurnRef], files: UndoFiles) -> Result<UndoPlan> {
    let mut conflicts = BTreeSet::new();
    // A file that is left out of the undo can block the path of another file, so plan again until nothing conflicts.
    loop {
        let mut kept = BTreeSet::new();
        let mut records = Vec::new();
        for turn in turns {
            records.push(select(*turn, files, &conflicts, &mut kept));
        }
        let mut plan = plan(storage, &records)?;
        if plan.conflicts.is_empty() {
            // A file that the undo would keep may have been deleted after the turn, so do not report it as kept. If the
            // turn had replaced an older file at that path, the older file is not restored, so report a conflict.
            let planned: HashSet<_> = plan.changes.iter().map(|change| &change.path).collect();
            let mut disk = Disk::new(storage.project());
            let mut spelling = Spelling::new(storage.project());
            let is_gone = |path: &FilePath| {
                let is_there = matches!(disk.find(path), OnDisk::File(_) | OnDisk::TooLarge(_));
                !(planned.contains(path) || (is_there && spelling.on_disk(path) == *path))
            };
            let gone: HashSet<_> = kept.extract_if(.., is_gone).collect();
            for change in turns.iter().flat_map(|(record, _)| &record.changes) {
                if change.before.is_some() && gone.contains(&change.path) {
                    conflicts.insert(change.path.clone());
                }
            }
            return Ok(UndoPlan {
                plan,
                conflicts: conflicts.into_iter().collect(),
                kept: kept.into_iter().collect(),
            });
        }
        conflicts.extend(plan.conflicts.drain(..));
    }
}

/// Returns the record with only the changes to reverse. Adds to `kept` each file that is left out because it may be the
/// last copy of its contents.
fn select(
    (record, turn): RecordedTurnRef,
    files: UndoFiles,
    conflicts: &BTreeSet<FilePath>,
    kept: &mut BTreeSet<FilePath>,
) -> ChangeRecord {
    let unnamed: HashSet<_> = turn.unnamed.iter().collect();
    let is_wanted = |path: &FilePath| match files {
        UndoFiles::All => true,
        UndoFiles::Named => !unnamed.contains(path),
    };
    let paths = record.changes.iter().map(|change| &change.path);
    let mut reversed: HashSet<_> = paths
        .filter(|path| is_wanted(path) && !conflicts.contains(path))
        .collect();

    let mut last_copies: Vec<_> = turn.last_copies.iter().collect();
    loop {
        for path in last_copies.drain(..) {
            if reversed.remove(path) {
                kept.insert(path.clone());
            }
        }
        // A moved file is the last copy if the undo does not restore it under its old name.
        let stranded = turn
            .moves
            .iter()
            .filter(|it| reversed.contains(&it.to) && !reversed.contains(&it.from));
        last_copies.extend(stranded.map(|it| &it.to));
        if last_copies.is_empty() {
            break;
        }
    }

    let mut selected = record.clone();
    selected.changes.retain(|change| reversed.contains(&change.path));
    if let Some(staging) = &mut selected.staging {
        staging.changes.retain(|change| is_wanted(&change.path));
    }
    selected
}

/// Returns the files that were ignored before or during `turns`, and that git does not ignore now. They could be committed.
pub fn no_longer_ignored(storage: &Storage, turns: &[RecordedTurnRef]) -> Result<Vec<FilePath>> {
    let mut moved: Vec<_> = turns.iter().flat_map(|(_, turn)| turn.exposable.clone()).collect();
    moved.retain(|path| storage.project().join(path.as_path()).symlink_metadata().is_ok());
    let still_ignored: HashSet<_> = ignored::among(storage.git(), &moved)?.into_iter().collect();
    moved.retain(|path| !still_ignored.contains(path));
    Ok(moved)
}
