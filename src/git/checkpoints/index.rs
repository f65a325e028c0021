//! Finds what a turn staged or unstaged in git's index, and restores the earlier entries.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use anyhow::Result;

use super::record::{IndexChange, Staging};
use super::storage::Storage;
use crate::git::checkout::SUBMODULE_MODE;
use crate::git::run::Git;
use crate::model::FilePath;

const LOCK_RETRIES: u32 = 40;
const LOCK_PAUSE: Duration = Duration::from_millis(50);

/// The output of `git ls-files -z -t --stage`. Each line reads `TAG MODE ID STAGE<tab>PATH`.
///
/// Most turns do not change the index, so a listing is only parsed if it differs from the other listing.
#[derive(PartialEq)]
pub struct IndexListing(Vec<u8>);

struct Line<'a> {
    tag: u8,
    entry: &'a [u8],
    path: &'a [u8],
}

impl IndexListing {
    pub fn new(output: Vec<u8>) -> Self {
        Self(output)
    }

    pub fn read(git: Git) -> Result<Self> {
        git.bytes(&["ls-files", "-z", "-t", "--stage"]).map(Self)
    }

    pub fn paths(&self) -> impl Iterator<Item = FilePath> {
        self.lines().map(|line| FilePath::without_slash(line.path))
    }

    fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        let mut rest = &self.0[..];
        std::iter::from_fn(move || {
            let (line, after) = rest.split_at(memchr::memchr(0, rest)?);
            rest = &after[1..];
            let tab = memchr::memchr(b'\t', line)?;
            Some(Line {
                tag: line[0],
                entry: line.get(2..tab)?,
                path: &line[tab + 1..],
            })
        })
    }

    fn entries(&self) -> BTreeMap<&[u8], Vec<&[u8]>> {
        let mut entries: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for line in self.lines() {
            entries.entry(line.path).or_default().push(line.entry);
        }
        entries
    }

    /// Returns the index entries that differ between this listing and `after`, ordered by path.
    pub fn changes_to(&self, after: &Self) -> Vec<IndexChange> {
        if self == after {
            return Vec::new();
        }
        // Skip the files outside a sparse checkout. Restoring the entry of such a file would make git think that the
        // file was deleted.
        let all_lines = self.lines().chain(after.lines());
        let sparse: HashSet<_> = all_lines
            .filter(|line| line.tag == b'S')
            .map(|line| line.path)
            .collect();
        let old = self.entries();
        let new = after.entries();
        let added = new.keys().filter(|path| !old.contains_key(*path));
        let mut changes = Vec::new();
        for path in old.keys().chain(added) {
            if old.get(path) != new.get(path) && !sparse.contains(path) {
                changes.push(IndexChange {
                    path: FilePath(path.to_vec()),
                    before: as_text(old.get(path)),
                    after: as_text(new.get(path)),
                });
            }
        }
        changes.sort_by(|one, other| one.path.cmp(&other.path));
        changes
    }
}

fn as_text(entries: Option<&Vec<&[u8]>>) -> Vec<String> {
    let entries = entries.into_iter().flatten();
    entries
        .map(|entry| String::from_utf8_lossy(entry).into_owned())
        .collect()
}

/// Returns how the index differs from the checked-out commit at `paths`, so that a revert can unstage them.
pub fn staged_since_head(storage: &Storage, paths: &[&FilePath]) -> Result<Option<Staging>> {
    let git = storage.git();
    let head = git.commit("HEAD").unwrap_or_default();
    let listing = IndexListing::read(git)?;
    let current = listing.entries();
    let mut changes = Vec::new();
    for path in paths {
        changes.push(IndexChange {
            path: (*path).clone(),
            before: Vec::from_iter(committed_entry(git, &head, path)?),
            after: as_text(current.get(&path.0[..])),
        });
    }
    // Skip files with a merge conflict, whose entries have a stage other than 0. Unstaging such a file would mark the
    // conflict as resolved.
    changes.retain(|change| change.before != change.after && change.after.iter().all(|entry| entry.ends_with(" 0")));
    Ok((!changes.is_empty()).then_some(Staging { head, changes }))
}

/// Returns the index entry that the file has in the commit `head`, which is empty before the first commit.
pub fn committed_entry(git: Git, head: &str, path: &FilePath) -> Result<Option<String>> {
    if head.is_empty() {
        return Ok(None);
    }
    let arguments = ["--literal-pathspecs", "ls-tree", head, "--"].map(Path::new);
    let output = git.bytes(&[&arguments[..], &[path.as_path()]].concat())?;
    let output = String::from_utf8_lossy(&output);
    Ok(match output.split_whitespace().collect::<Vec<_>>()[..] {
        [mode, kind, id, ..] if kind != "tree" => Some(format!("{mode} {id} 0")),
        _ => None,
    })
}

/// Returns the changes of `staging` that can be reversed while the commit `head` is checked out.
///
/// If a file has been committed since, its old index entry would stage the reverse of that commit. So such a file is
/// skipped. If the two commits cannot be compared, for example because one was deleted, every file is skipped.
pub fn still_reversible<'a>(git: Git, staging: &'a Staging, head: &str) -> Vec<&'a IndexChange> {
    if staging.head == head {
        return staging.changes.iter().collect();
    }
    let arguments = [
        "diff-tree",
        "-z",
        "-t",
        "--name-only",
        "--relative",
        &staging.head,
        head,
        "--",
    ];
    let Ok(committed) = git.paths(&arguments) else {
        return Vec::new();
    };
    let committed: HashSet<_> = committed.into_iter().collect();
    let changes = staging.changes.iter();
    changes.filter(|change| !committed.contains(&change.path)).collect()
}

/// Returns the steps that reverse `changes`, which are given newest first.
///
/// A path is skipped if its index entries were changed again after `changes`.
pub fn plan_reversal(git: Git, changes: &[&IndexChange]) -> Result<Vec<IndexChange>> {
    if changes.is_empty() {
        return Ok(Vec::new());
    }
    let listing = IndexListing::read(git)?;
    let current = listing.entries();
    let mut planned = BTreeMap::new();
    for change in changes {
        let step = planned.entry(&change.path).or_insert_with(|| {
            let now = as_text(current.get(&change.path.0[..]));
            IndexChange {
                path: change.path.clone(),
                before: now.clone(),
                after: now,
            }
        });
        if step.after == change.after {
            step.after.clone_from(&change.before);
        }
    }
    let mut steps: Vec<_> = planned.into_values().filter(|step| step.before != step.after).collect();

    let missing = missing_objects(git, &steps)?;
    steps.retain(|step| !step.after.iter().any(|entry| missing.contains(object_of(entry))));

    // The index cannot have both a file `a` and a file `a/b`. To add either entry, git would silently remove the other.
    // So drop each step that would add such an entry while the other one stays.
    let removals = steps.iter().filter(|step| step.after.is_empty());
    let removed: HashSet<_> = removals.map(|step| step.path.0.clone()).collect();
    let stays = |path: &[u8]| current.contains_key(path) && !removed.contains(path);
    steps.retain(|step| {
        let as_folder = [&step.path.0[..], b"/"].concat();
        let following = current.range(&as_folder[..]..).map(|(path, _)| *path);
        let displaces_files = following.take_while(|path| path.starts_with(&as_folder)).any(stays);
        let is_behind_a_file = step.path.folders().any(|folder| stays(&folder.0));
        step.after.is_empty() || !(displaces_files || is_behind_a_file)
    });
    Ok(steps)
}

fn object_of(entry: &str) -> &str {
    entry.split(' ').nth(1).unwrap_or_default()
}

/// Returns the ids of the objects that `steps` need, but that `git gc` has deleted. An index that names a missing
/// object cannot be committed.
fn missing_objects(git: Git, steps: &[IndexChange]) -> Result<HashSet<String>> {
    let entries = steps.iter().flat_map(|step| &step.after);
    let blobs = entries.filter(|entry| !entry.starts_with(SUBMODULE_MODE));
    let ids: String = blobs.map(|entry| format!("{}\n", object_of(entry))).collect();
    let output = git.with_input(&["cat-file", "--batch-check"], ids.as_bytes())?;
    let output = String::from_utf8_lossy(&output);
    let missing = output.lines().filter_map(|line| line.strip_suffix(" missing"));
    Ok(missing.map(str::to_owned).collect())
}

/// Writes all `steps` to the index at once.
pub fn apply(git: Git, steps: &[IndexChange]) -> Result<()> {
    if steps.is_empty() {
        return Ok(());
    }
    // `--index-info` takes paths from the top of the checkout, even in a subfolder.
    let prefix = git.bytes(&["rev-parse", "--show-prefix"])?;
    let prefix = prefix.strip_suffix(b"\n").unwrap_or(&prefix);
    let mut input = Vec::new();
    let mut add_line = |entry: &str, path: &FilePath| {
        input.extend([entry.as_bytes(), b"\t", prefix, &path.0, b"\0"].concat());
    };
    // First remove the current entries of each path, by giving the mode 0. Then add the wanted entries.
    for step in steps {
        if let Some(entry) = step.before.first() {
            add_line(&format!("0 {} 0", object_of(entry)), &step.path);
        }
    }
    for step in steps {
        for entry in &step.after {
            add_line(entry, &step.path);
        }
    }
    let arguments = ["-c", "core.hooksPath=/dev/null", "update-index", "-z", "--index-info"];
    // Retry if the index is locked. Editors and shell prompts often run `git status`, which locks the index briefly.
    let mut retries = 0..LOCK_RETRIES;
    loop {
        match git.with_input(&arguments, &input) {
            Err(error) if error.to_string().contains("index.lock") && retries.next().is_some() => sleep(LOCK_PAUSE),
            result => return result.map(drop),
        }
    }
}
