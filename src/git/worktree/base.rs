//! Finds the base: the branch that a checkout's work is compared with and lands on.

use std::path::Path;

use anyhow::{Context, Result};

use super::notes::WorktreeNotes;
use crate::git::checkout::checkout_top;
use crate::git::run::Git;

/// Returns `None` if HEAD is detached.
pub fn current_branch(git: Git) -> Option<String> {
    let name = git.line(&["branch", "--show-current"]).ok()?;
    (!name.is_empty()).then_some(name)
}

pub fn branch_commit(git: Git, branch: &str) -> Option<String> {
    git.commit(&format!("refs/heads/{branch}"))
}

/// Returns the names that the repository's default branch may have, the most likely first.
fn default_names(git: Git) -> Vec<String> {
    let mut names = Vec::new();
    if let Ok(default) = git.line(&["symbolic-ref", "refs/remotes/origin/HEAD"]) {
        names.extend(default.strip_prefix("refs/remotes/origin/").map(str::to_owned));
    }
    names.extend(git.line(&["config", "init.defaultBranch"]));
    names.extend(["main", "master"].map(str::to_owned));
    names
}

/// Returns true if `branch` may be the default branch. Friday never lands or deletes such a branch.
pub fn is_default_branch(git: Git, branch: &str) -> bool {
    default_names(git).iter().any(|name| name == branch)
}

/// Returns the branch that was checked out where the worktree was made, or else the default branch.
///
/// `branch` is the branch that is checked out in `dir`. A default branch is its own base.
pub fn base_branch(dir: &Path, branch: Option<&str>) -> Result<String> {
    let git = Git::at(dir);
    let defaults = default_names(git);
    let remembered = match branch {
        Some(branch) if defaults.iter().any(|name| name == branch) => Some(branch.to_owned()),
        _ => checkout_top(dir).and_then(|top| WorktreeNotes::of(top).base),
    };
    let mut names = remembered.into_iter().chain(defaults);
    names.find(|name| branch_commit(git, name).is_some()).context(
        "Cannot tell which branch is this repository's default. Name it with `git config init.defaultBranch NAME`.",
    )
}
