//! Decides which branches Friday may delete, and deletes them.

use std::fmt;
use std::path::Path;

use anyhow::{Result, ensure};

use super::base::{base_branch, branch_commit, current_branch, is_default_branch};
use super::comparison::Comparison;
use super::notes::WorktreeNotes;
use super::stack::pass_on_base;
use crate::git::run::Git;
use crate::util::shell::Environment;

/// A branch whose changes are all in its base, or in the base's upstream.
pub struct MergedBranch {
    pub name: String,
    pub commit: String,
    pub base: String,
    /// True if Friday created the branch. Friday only offers to delete such a branch.
    pub is_created_by_friday: bool,
}

/// A branch that was deleted. Always report it to the user, who needs the commit id to restore the branch.
#[must_use]
#[derive(Debug)]
pub struct DeletedBranch {
    name: String,
    commit: String,
}

impl fmt::Display for DeletedBranch {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { name, commit } = self;
        write!(formatter, "Deleted the branch {name}, which was at {commit:.10}.")
    }
}

/// Returns true if `base` or its upstream has the changes of `commit` and of all its ancestors.
pub fn is_fully_merged(git: Git, commit: &str, branch: Option<&str>, base: &str) -> bool {
    Comparison::of_commit(git, commit, branch, base).is_ok_and(|comparison| comparison.is_merged())
}

/// Returns the branch of the worktree at `top`, if deleting that branch would lose nothing.
pub fn merged_branch(top: &Path) -> Option<MergedBranch> {
    let git = Git::at(top);
    let name = current_branch(git)?;
    let base = base_branch(top, Some(&name)).ok()?;
    let commit = git.commit("HEAD")?;
    if name == base || !is_fully_merged(git, &commit, Some(&name), &base) {
        return None;
    }
    Some(MergedBranch {
        is_created_by_friday: WorktreeNotes::of(top).has_created(git, &name),
        name,
        commit,
        base,
    })
}

/// Deletes a branch that Friday created, if it is still at `commit` and still merged into `base`.
///
/// Both conditions are checked again, because the repository may have changed since the user agreed to the deletion.
pub fn delete_merged_branch(
    dir: &Path,
    name: &str,
    commit: &str,
    base: &str,
    env: &Environment,
) -> Result<DeletedBranch> {
    let git = Git::for_user(dir, env);
    ensure!(
        !is_default_branch(git, name),
        "The branch {name} was not deleted, because it is the default branch."
    );
    ensure!(
        is_fully_merged(git, commit, Some(name), base),
        "The branch {name} was not deleted, because it has changes that its base branch no longer has."
    );
    pass_on_base(dir, name, base)?;
    delete_branch(git, name, commit)
}

/// Deletes a branch if it is still at `commit`. The caller must have created it, and must know that nothing is lost.
pub fn delete_branch(git: Git, name: &str, commit: &str) -> Result<DeletedBranch> {
    ensure!(
        branch_commit(git, name).as_deref() == Some(commit),
        "The branch {name} was not deleted, because it has moved or no longer exists."
    );
    git.run(&["branch", "--delete", "--force", "--", name])?;
    Ok(DeletedBranch {
        name: name.to_owned(),
        commit: commit.to_owned(),
    })
}
