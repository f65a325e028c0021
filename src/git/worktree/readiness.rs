//! Finds out what a worktree would bring to its base: how much it changes, whether it was checked, and whether it
//! conflicts.

use std::path::Path;

use anyhow::{Context, Result, bail};

use super::base::base_of;
use super::comparison::{Comparison, start_tree};
use super::last_push::last_pushed_commit;
use super::merge::{merged_tree, tree_of};
use super::notes::WorktreeNotes;
use crate::git::check_result::CheckResult;
use crate::git::checkout::{self, git_dir};
use crate::git::memo::Memo;
use crate::git::operation::unfinished_command_in;
use crate::git::run::Git;
use crate::git::working_tree::WorkingTree;
use crate::model::{ChangeSize, CheckVerdict, PushState, Readiness, ReadyWork};

/// Looks at the worktree at `top`, and changes none of its files. `check` is the repository's check command.
///
/// Git runs the repository's filters and merge drivers, so the user must trust the repository.
pub fn readiness(main: &Path, top: &Path, check: Option<&str>, memo: &Memo) -> Result<Readiness> {
    if let Some(command) = git_dir(top).and_then(|dir| unfinished_command_in(&dir)) {
        bail!("git {command} is in progress");
    }
    // Questions about branches have the same answers in every checkout. If they are all asked in the main checkout, the
    // worktrees of one repository can share those answers.
    let shared = Git::untrusted(main).remembering(memo);
    let Head { commit, branch } = Head::of(top, shared)?;
    let notes = WorktreeNotes::of(top);
    let base = base_of(shared, branch.as_deref(), &notes)?;
    let comparison = Comparison::of_head(shared, commit, branch.as_deref(), &base, &notes)?;

    let files = WorkingTree::of(top)?;
    let start = start_tree(files.git(), &comparison)?;
    let size = size_of_changes(files.git(), &start, files.id())?;
    if size.files == 0 {
        return Ok(Readiness::Unchanged);
    }

    let mut conflicts_with = None;
    // A target that has not moved since the branch started can neither conflict with the changes nor contain them.
    for target in comparison.targets().filter(|target| target.commit != start) {
        let is_base = target.reference == comparison.base.reference;
        if !is_base && target.commit == comparison.base.commit {
            continue;
        }
        match merged_tree(files.git(), &target.commit, &start, files.id())? {
            // The changes were squashed into the target, for example by a pull request.
            Some(tree) if tree == tree_of(shared, &target.commit)? => return Ok(Readiness::Unchanged),
            None if is_base => conflicts_with = Some(base.clone()),
            _ => {}
        }
    }

    let push = branch.and_then(|branch| push_state(shared, &branch, files.id()));
    Ok(Readiness::Ready(ReadyWork {
        size,
        check: check.and_then(|command| verdict_for(top, command, files)),
        conflicts_with,
        push,
    }))
}

fn push_state(git: Git, branch: &str, files: &str) -> Option<PushState> {
    let pushed = last_pushed_commit(git, branch)?;
    Some(if tree_of(git, &pushed).is_ok_and(|tree| tree == files) {
        PushState::Current
    } else {
        PushState::Outdated
    })
}

/// Returns the stored verdict of `command`, if the command ran on exactly these files.
fn verdict_for(top: &Path, command: &str, files: WorkingTree) -> Option<CheckVerdict> {
    let result = CheckResult::load(top, command)?;
    (result.files == files.with_hidden_changes().ok()?.id()).then_some(result.verdict)
}

struct Head {
    commit: String,
    /// The branch that is checked out, or `None` if HEAD is detached.
    branch: Option<String>,
}

impl Head {
    /// Finds the worktree's branch in a listing of all branches, which `shared` makes only once for the repository.
    fn of(top: &Path, shared: Git) -> Result<Self> {
        let listing = shared.run(&[
            "for-each-ref",
            "--format=%(objectname) %(refname:lstrip=2)",
            "refs/heads",
        ])?;
        let branch = checkout::branch(top);
        let mut branches = listing.lines().filter_map(|line| line.split_once(' '));
        Ok(match branches.find(|(_, name)| Some(*name) == branch.as_deref()) {
            Some((commit, _)) => Self {
                commit: commit.to_owned(),
                branch,
            },
            None => Self {
                commit: Git::at(top).commit("HEAD").context("This branch has no commits yet.")?,
                branch: None,
            },
        })
    }
}

fn size_of_changes(git: Git, old: &str, new: &str) -> Result<ChangeSize> {
    #[rustfmt::skip]
    let listing = git.run(&[
        "-c", "core.bigFileThreshold=10m", "diff-tree", "-r", "--numstat", "--find-renames", old, new, "--",
    ])?;
    let mut size = ChangeSize::default();
    for line in listing.lines() {
        size.files += 1;
        // For a binary file, git prints a dash in place of each number.
        let mut numbers = line.split('\t').map(str::parse::<usize>);
        if let (Some(Ok(added)), Some(Ok(removed))) = (numbers.next(), numbers.next()) {
            size.added += added;
            size.removed += removed;
        } else {
            size.binary_files += 1;
        }
    }
    Ok(size)
}
