//! Compares the files on the disk with a commit, for `/diff` and `/diff branch`.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::thread;

use anyhow::{Result, bail, ensure};

use super::checkpoints::{FileChange, ShownChange, Storage, Version, current_version};
use super::disk::{self, Disk, FILE_LIMIT, LINK_MODE, OnDisk};
use super::patch::{Patch, Side};
use super::patch_list::PatchList;
use super::run::Git;
use super::{patch_parser, staged, untracked, worktree};
use crate::model::{FileDiff, FilePath, RevertTarget};
use crate::util::diff_display::decode;
use crate::util::process::joined;

/// The commit that the files are compared with.
pub struct Baseline {
    tree: String,
    pub title: String,
}

pub fn last_commit(dir: &Path) -> Result<Baseline> {
    let tree = match Git::at(dir).commit("HEAD") {
        Some(head) => head,
        // Before the first commit, everything is new.
        None => Git::repository(dir)?.line(&["hash-object", "-t", "tree", "/dev/null"])?,
    };
    Ok(Baseline {
        tree,
        title: "Uncommitted changes".to_owned(),
    })
}

pub fn branch_start(dir: &Path) -> Result<Baseline> {
    let worktree::BranchStart { base, tree } = worktree::branch_start(dir)?;
    Ok(Baseline {
        tree,
        title: format!("Changes since {base}"),
    })
}

/// Returns the diff of every file that differs from the baseline. Untracked files count as new.
pub fn changes(dir: &Path, baseline: &Baseline) -> Result<Vec<FileDiff>> {
    Ok(patches(dir, baseline)?.iter().map(Patch::to_diff).collect())
}

/// Returns the files below `dir`, without those that git ignores.
pub fn paths(dir: &Path) -> Result<BTreeSet<FilePath>> {
    let tracked = Git::at(dir).paths(&["ls-files", "-z"])?;
    Ok(tracked.into_iter().chain(untracked::list(dir)?).collect())
}

fn patches(dir: &Path, baseline: &Baseline) -> Result<Vec<Patch>> {
    let (tracked, untracked, staged) = thread::scope(|scope| {
        let untracked = scope.spawn(|| untracked::list(dir));
        let staged = scope.spawn(|| staged_patches(dir));
        (diff_index(dir, &[&baseline.tree]), joined(untracked), joined(staged))
    });
    let tracked = tracked?;
    let untracked = untracked?;

    // An untracked file can be a deleted file under a new name. To compare them, both files must have the line endings
    // that git would store.
    let mut converted = HashSet::new();
    if !untracked.is_empty() && tracked.iter().any(|patch| patch.new.is_none()) {
        converted = untracked::with_converted_endings(dir)?;
    }
    let mut list = PatchList::default();
    let mut disk = Disk::new(dir);
    for patch in tracked {
        list.add(patch);
    }
    for path in untracked {
        list.add(untracked::patch(&mut disk, path, &converted));
    }

    let mut patches = list.finish();
    for patch in patches.iter_mut().filter(|patch| patch.new.is_none()) {
        if matches!(disk.find(&patch.path), OnDisk::File(_) | OnDisk::TooLarge(_)) {
            let note = "Git no longer tracks this file, but it is still on disk.";
            patch.notes.push(note.to_owned());
        }
    }
    patches.extend(staged::hidden_changes(dir, staged?, &patches));
    patches.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(patches)
}

/// Returns the changes that the next commit would contain.
fn staged_patches(dir: &Path) -> Result<Vec<Patch>> {
    let head = last_commit(dir)?;
    let mut list = PatchList::default();
    for patch in diff_index(dir, &["--cached", "--ita-invisible-in-index", &head.tree])? {
        list.add(patch);
    }
    Ok(list.finish())
}

/// Runs `git diff-index` and parses its output. Unlike `git diff`, that command never writes the index, and it ignores
/// the user's settings for how diffs look.
fn diff_index(dir: &Path, arguments: &[&str]) -> Result<Vec<Patch>> {
    #[rustfmt::skip]
    let command = [
        "-c", "core.bigFileThreshold=10m", "-c", "diff.suppressBlankEmpty=false", "diff-index",
        "--patch", "--no-prefix", "--no-renames", "--full-index", "--relative", "--ignore-submodules=dirty",
    ];
    let output = Git::at(dir).bytes(&[&command, arguments, &["--"]].concat())?;
    Ok(patch_parser::parse(&output))
}

/// Finds `target` in the current diff, and saves both versions of its file. Returns `None` if the file's diff has
/// changed since the user saw it.
pub fn shown_change(storage: &Storage, baseline: &Baseline, target: &RevertTarget) -> Result<Option<ShownChange>> {
    let path = &target.path;
    // Save the file before computing its diff. If the file is edited between these two steps, the fingerprint no longer
    // matches, and nothing is reverted.
    let after = current_version(storage, path)?;
    let patches = patches(storage.project(), baseline)?;
    let Some(patch) = patches.into_iter().find(|it| it.fingerprint() == target.fingerprint) else {
        return Ok(None);
    };
    if patch.is_staged {
        let before = None;
        return Ok(Some(ShownChange { patch, before, after }));
    }
    match (&patch.new, after) {
        (None, Some(_)) => bail!(
            "Nothing was reverted, because \"{path}\" is still on disk, and git only stopped tracking it. \
             To track the file again, add it with `git add --force`."
        ),
        (Some(_), None) => bail!("Friday cannot revert \"{path}\", because it is not a file. Use git to revert it."),
        _ => {}
    }
    let mut before = None;
    if let Some(old) = &patch.old {
        let old_path = patch.renamed_from.as_ref().unwrap_or(path);
        let bytes = checked_out(storage.project(), baseline, old_path, old)?;
        before = Some(storage.keep(&bytes, restored_mode(old, patch.new.as_ref(), after))?);
    }
    Ok(Some(ShownChange { patch, before, after }))
}

/// Returns the bytes that git would write for a file of the baseline.
fn checked_out(dir: &Path, baseline: &Baseline, path: &FilePath, old: &Side) -> Result<Vec<u8>> {
    const SUBMODULE_MODE: u32 = 0o160_000;
    ensure!(
        old.mode != SUBMODULE_MODE,
        "\"{path}\" is a submodule. Use git to revert it."
    );
    let mut name = OsString::from(format!("{}:./", baseline.tree));
    name.push(path.as_path());
    let form = if old.is_link() { "blob" } else { "--filters" };
    let bytes = Git::at(dir).bytes(&[OsStr::new("cat-file"), form.as_ref(), &name])?;
    ensure!(
        bytes.len() as u64 <= FILE_LIMIT,
        "The old version of \"{path}\" is over 10 MiB. Use git to revert the file."
    );
    Ok(bytes)
}

/// Returns the mode for a reverted file. Git only records whether a file is executable, so the other permissions are
/// taken from the file on disk.
fn restored_mode(old: &Side, new: Option<&Side>, on_disk: Option<Version>) -> u32 {
    if old.is_link() {
        return LINK_MODE;
    }
    let Some(Version { mode, .. }) = on_disk.filter(|version| version.mode != LINK_MODE) else {
        return old.mode;
    };
    if new.is_some_and(|new| new.mode == old.mode) {
        mode
    } else if old.mode & 0o100 == 0 {
        mode & !0o111
    } else {
        mode | (mode & 0o444) >> 2
    }
}

/// Adds a note to the diff of each file that was changed again after the turn that made `changes`.
pub fn note_later_changes(dir: &Path, changes: &[FileChange], files: &mut [FileDiff]) {
    let left: HashMap<_, _> = changes.iter().map(|change| (&change.path, change.after)).collect();
    let mut disk = Disk::new(dir);
    for file in files {
        let now = read(&mut disk, &file.path).map(|(bytes, mode)| Version::of(&bytes, mode));
        if left.get(&file.path) != Some(&now) {
            file.notes
                .push("This file has changed again since the turn.".to_owned());
        }
    }
}

/// Returns the text of a file, decoded as in a diff. It is empty if the file cannot be read.
pub fn current_text(dir: &Path, path: &FilePath) -> String {
    let (bytes, _) = read(&mut Disk::new(dir), path).unwrap_or_default();
    decode(&bytes).into_owned()
}

/// Returns the contents and the mode of a file.
fn read(disk: &mut Disk, path: &FilePath) -> Option<(Vec<u8>, u32)> {
    let OnDisk::File(found) = disk.find(path) else {
        return None;
    };
    Some((disk.read(path, &found).ok()?, disk::mode(&found)))
}
