//! Queries about the ancestry of commits, and about the files that commits change.

use std::collections::HashSet;

use anyhow::Result;

use super::merge::{Merge, merge, tree_of};
use crate::git::run::Git;
use crate::model::FilePath;

/// Returns the newest commits that `commit` shares with any of `others`.
pub fn merge_bases(git: Git, commit: &str, others: &[&str]) -> Result<Vec<String>> {
    let listing = git
        .searching()
        .run(&[&["merge-base", "--all", commit], others].concat())?;
    Ok(listing.lines().map(str::to_owned).collect())
}

/// Returns the commits that are reachable from `tips`, but not from `excluded`. Ids that no longer exist are ignored.
pub fn commits_under(git: Git, tips: &[&str], excluded: &[&str]) -> Result<HashSet<String>> {
    let listing = git.run(&[&["rev-list", "--ignore-missing"], tips, &["--not"], excluded, &["--"]].concat())?;
    Ok(listing.lines().map(str::to_owned).collect())
}

pub fn changed_files(git: Git, old: &str, new: &str) -> Result<HashSet<FilePath>> {
    let files = git.paths(&["diff-tree", "-r", "-z", "--name-only", old, new, "--"])?;
    Ok(files.into_iter().collect())
}

/// Returns true if merging the changes between `starts` and `head` into `target` would change no file.
pub fn contains_changes(git: Git, target: &str, starts: &[String], head: &str) -> Result<bool> {
    match starts {
        [] => return Ok(false),
        // Try a quick check before merging: if the branch and the target changed no file in common, the target cannot
        // have the branch's changes.
        [start] if changed_files(git, start, head)?.is_disjoint(&changed_files(git, start, target)?) => {
            return Ok(false);
        }
        _ => {}
    }
    Ok(match merge(git, target, starts, head)? {
        Merge::Clean(tree) => tree == tree_of(git, target)?,
        Merge::Conflict(_) => false,
    })
}
