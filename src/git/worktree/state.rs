//! Describes a worktree's state.

use std::path::Path;

use anyhow::Result;

use super::base::{base_branch, current_branch};
use super::comparison::Comparison;
use super::merged::PastMerge;
use super::notes::WorktreeNotes;
use crate::git::run::Git;

/// Returns the uncommitted changes as `git status --short` lists them.
pub fn uncommitted(top: &Path) -> Result<String> {
    let status = Git::at(top).run(&[
        "status",
        "--porcelain",
        "--untracked-files=normal",
        "--ignore-submodules=none",
    ])?;
    Ok(status.trim_end().to_owned())
}

/// Returns a text such as `2 ahead, 1 behind main, uncommitted`.
pub fn describe_state(top: &Path) -> Result<String> {
    let branch = current_branch(Git::at(top));
    let mut parts = Vec::new();
    if let Ok(base) = base_branch(top, branch.as_deref())
        && branch.as_ref() != Some(&base)
    {
        parts.push(describe_position(top, branch.as_deref(), &base)?);
    }
    if !uncommitted(top)?.is_empty() {
        parts.push("uncommitted".to_owned());
    }
    Ok(parts.join(", "))
}

fn describe_position(top: &Path, branch: Option<&str>, base: &str) -> Result<String> {
    let git = Git::at(top);
    let comparison = Comparison::of_checkout(git, top, branch, base)?;
    // A branch that has not moved since its start has no work that could have been merged.
    let has_moved = WorktreeNotes::of(top).start.as_ref() != Some(&comparison.head);
    if has_moved && comparison.is_merged() {
        return Ok("merged".to_owned());
    }
    if has_moved && let Some(merge) = comparison.past_merge().filter(PastMerge::is_reverted) {
        return Ok(format!("reverted in {}", merge.target));
    }
    let behind = git.line(&[
        "rev-list",
        "--count",
        &comparison.base.commit,
        "--not",
        &comparison.head,
        "--",
    ])?;
    Ok(match (comparison.own.len(), behind.as_str()) {
        (0, "0") => format!("level with {base}"),
        (ahead, "0") => format!("{ahead} ahead of {base}"),
        (0, behind) => format!("{behind} behind {base}"),
        (ahead, behind) => format!("{ahead} ahead, {behind} behind {base}"),
    })
}
