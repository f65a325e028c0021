//! Finds the staged changes that a diff of the files on the disk does not show.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::disk::{Disk, OnDisk};
use super::patch::Patch;
use crate::util::diff::signed_lines;

/// Returns those of the `staged` patches that have a change which is missing from the `shown` patches.
pub fn hidden_changes(dir: &Path, mut staged: Vec<Patch>, shown: &[Patch]) -> Vec<Patch> {
    let shown: HashMap<_, _> = shown.iter().map(|patch| (&patch.path, patch)).collect();
    let mut disk = Disk::new(dir);
    staged.retain(|patch| {
        let mut is_on_disk = |path| !matches!(disk.find(path), OnDisk::Nothing);
        if patch.new.is_none() && !is_on_disk(&patch.path) {
            return false;
        }
        let Some(shown) = shown.get(&patch.path) else {
            return true;
        };
        // A staged rename deletes the file under its old name. If that file still exists on the disk, and the shown
        // diff does not have the same rename, then the user would not see the deletion.
        let hides_deletion =
            patch.renamed_from != shown.renamed_from && patch.renamed_from.as_ref().is_some_and(is_on_disk);
        hides_deletion || !includes(shown, patch)
    });
    for patch in &mut staged {
        patch.is_staged = true;
        let note = "This change is staged, so your next commit will contain it. The file on disk may differ.";
        patch.notes.push(note.to_owned());
    }
    staged
}

fn includes(shown: &Patch, staged: &Patch) -> bool {
    if shown.new == staged.new {
        return true;
    }
    let (Some(on_disk), Some(in_index)) = (&shown.new, &staged.new) else {
        return false;
    };
    let has_rename = staged.renamed_from.is_none() || staged.renamed_from == shown.renamed_from;
    let has_mode = on_disk.mode == in_index.mode || staged.old.as_ref().is_some_and(|old| old.mode == in_index.mode);
    let shown_lines: HashSet<_> = signed_lines(&shown.hunks).collect();
    let has_lines = staged.is_complete()
        && signed_lines(&staged.hunks).all(|line| line.sign == b' ' || shown_lines.contains(&line));
    has_rename && has_mode && has_lines
}
