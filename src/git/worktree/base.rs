//! Finds the base: the branch that a checkout's work is compared with and lands on.

use std::path::Path;

use anyhow::{Context, Result, bail};

use super::notes::WorktreeNotes;
use super::reflog::Reflog;
use crate::git::checkout::checkout_top;
use crate::git::run::Git;

/// Returns the branch that is checked out, or `None` if HEAD is detached.
pub fn current_branch(git: Git) -> Option<String> {
    let name = git.line(&["branch", "--show-current"]).ok()?;
    (!name.is_empty()).then_some(name)
}

/// Returns the branch that a new task starts from, which is the branch of the main checkout.
pub fn base_for_tasks(main: &Path) -> Result<String> {
    if let Some(branch) = current_branch(Git::at(main)) {
        return Ok(branch);
    }
    Git::repository(main)?;
    bail!(
        "The main checkout is not on a branch, so a task would have nothing to land on. Check out a branch there first."
    )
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
    names.extend(["main", "master", "trunk"].map(str::to_owned));
    names
}

/// Returns true if `branch` may be the default branch. Friday never lands or deletes such a branch.
pub fn is_default_branch(git: Git, branch: &str) -> bool {
    default_names(git).iter().any(|name| name == branch)
}

/// Returns true if Friday cannot find a default branch, and nothing shows that `branch` was made from another branch.
///
/// Such a branch may be the repository's first one, so Friday treats it as the default branch.
pub fn may_be_unnamed_default(git: Git, branch: &str, notes: &WorktreeNotes) -> bool {
    notes.created_branch.as_deref() != Some(branch)
        && Reflog::of_branch(git, branch).created_from().is_none()
        && default_names(git).iter().all(|name| branch_commit(git, name).is_none())
}

/// Returns the current name of the base branch that `notes` record, following renames. Returns `None` if that branch no
/// longer exists.
pub fn recorded_base(git: Git, notes: &WorktreeNotes) -> Option<String> {
    let recorded = notes.base.as_deref()?;
    if branch_commit(git, recorded).is_some() {
        return Some(recorded.to_owned());
    }
    let rename = format!("Branch: renamed refs/heads/{recorded} to ");
    #[rustfmt::skip]
    let listing = git.run(&[
        "log", "--walk-reflogs", "--no-show-signature", "--branches", "--format=%gD",
        "--fixed-strings", "--grep-reflog", &rename, "--",
    ]).ok()?;
    let selectors = listing.lines().filter_map(|line| line.split_once("@{"));
    let mut names = selectors.map(|(name, _)| name.strip_prefix("refs/heads/").unwrap_or(name));
    let is_same_branch = |name: &&str| {
        let reference = format!("refs/heads/{name}");
        let reflog = Reflog::of(git, &reference);
        // `git branch --copy` also copies the reflog. To exclude such a copy, require a rename to this branch's own
        // name.
        let was_renamed = reflog.entries.iter().any(|entry| {
            entry.action.starts_with("Branch: renamed ") && entry.action.ends_with(&format!(" to {reference}"))
        });
        // An unrelated branch may have had the same name long ago. So also require that the branch has, or once had,
        // the commit at which the worktree started.
        let had_start = notes
            .start
            .as_deref()
            .is_none_or(|start| reflog.commits().any(|commit| commit == start) || git.is_ancestor(start, &reference));
        was_renamed && had_start
    };
    names.find(is_same_branch).map(str::to_owned)
}

/// Returns the branch that was checked out where the worktree was made, or else the default branch.
///
/// `branch` is the branch that is checked out in `dir`. A default branch is its own base.
pub fn base_branch(dir: &Path, branch: Option<&str>) -> Result<String> {
    let notes = checkout_top(dir).map(WorktreeNotes::of).unwrap_or_default();
    base_of(Git::at(dir), branch, &notes)
}

/// Works like [`base_branch`] for the worktree that has these `notes`. `git` may run in any checkout of the repository.
pub fn base_of(git: Git, branch: Option<&str>, notes: &WorktreeNotes) -> Result<String> {
    let defaults = default_names(git);
    let remembered = match branch {
        Some(branch) if defaults.iter().any(|name| name == branch) => Some(branch.to_owned()),
        Some(branch) if notes.base.is_some() && may_be_unnamed_default(git, branch, notes) => Some(branch.to_owned()),
        _ => recorded_base(git, notes),
    };
    let mut names = remembered.into_iter().chain(defaults);
    names.find(|name| branch_commit(git, name).is_some()).context(
        "Cannot tell which branch is this repository's default. Set it with `git config init.defaultBranch NAME`.",
    )
}
