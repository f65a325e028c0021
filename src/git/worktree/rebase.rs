//! Puts a branch's own commits on top of its base.
//!
//! The work is done on a detached HEAD. The branch moves only at the end, and only to a commit that has the same files
//! as a merge would give. So a branch never holds an unverified result, even if Friday is killed.

use std::path::Path;

use anyhow::{Context, Result, anyhow};

use super::base::current_branch;
use super::comparison::Comparison;
use super::merge::{Merge, merge, tree_of};
use super::notes::WorktreeNotes;
use super::obstacle::{LandingError, Obstacle, Resolution};
use super::reflog::{LANDING_REBASE, Reflog};
use super::submodules;
use crate::git::checkout::{git_dir, read_small_file};
use crate::git::run::Git;
use crate::util::shell::Environment;

/// The method by which the branch's commits were put on the base.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    Rebase,
    /// A rebase would have conflicted or given other files, so a merge commit joins the branch to the base.
    Merge,
    /// The branch's commits became a single commit. A rebase did not work, and a merge commit would have included
    /// commits that are not the branch's own.
    Squash,
}

pub struct Rebased {
    pub head: String,
    pub method: Method,
}

pub struct Rebase<'a> {
    pub main: &'a Path,
    pub top: &'a Path,
    pub branch: Option<&'a str>,
    pub comparison: &'a Comparison<'a>,
    pub env: &'a Environment,
}

impl Rebase<'_> {
    /// Puts the branch on its base. If this fails, the worktree and its branch are unchanged.
    pub fn run(&self) -> Result<Rebased, LandingError> {
        let tree = self.merged_tree()?;
        WorktreeNotes::update(self.top, |notes| {
            notes.rebasing = Some(self.comparison.head.clone());
            notes.rebasing_branch = self.branch.map(str::to_owned);
        })?;
        let rebased = self.move_branch(&tree);
        if rebased.is_err() {
            abort_rebase(self.main, self.top, self.env)?;
        }
        Ok(rebased?)
    }

    fn git(&self) -> Git<'_> {
        Git::for_user(self.top, self.env)
    }

    /// Returns true if the branch has commits that are neither its own nor in the base.
    fn has_foreign_commits(&self) -> bool {
        !self.comparison.dropped.is_empty() || !self.comparison.from_upstream.is_empty()
    }

    /// Returns the tree that the base must have after the landing.
    fn merged_tree(&self) -> Result<String, LandingError> {
        let Comparison { head, base, starts, .. } = self.comparison;
        let Some(start) = starts.first() else {
            return Err(anyhow!(
                "Not landed: this branch shares no commit with {}. Rebase the branch yourself first.",
                base.name
            )
            .into());
        };
        let files = match merge(self.git(), &base.commit, starts, head)? {
            Merge::Clean(tree) => return Ok(tree),
            Merge::Conflict(files) => files,
        };
        let resolution = if self.has_foreign_commits() {
            Resolution::RebaseAfter(start.clone())
        } else if self.comparison.has_merge_commits() {
            Resolution::Merge
        } else {
            Resolution::Rebase
        };
        Err(Obstacle::Conflict {
            base: base.name.clone(),
            files,
            resolution,
        }
        .into())
    }

    fn move_branch(&self, tree: &str) -> Result<Rebased> {
        let git = self.git();
        let rebased = match self.replay_commits()? {
            Some(head) if tree_of(git, &head)? == tree => Rebased {
                head,
                method: Method::Rebase,
            },
            _ => {
                let joined = self.commit_tree(tree)?;
                check_out(git, &["--detach", &joined.head])?;
                joined
            }
        };
        let previous = &self.comparison.head;
        submodules::update(self.main, self.top, previous, self.env)?;
        if let Some(branch) = self.branch {
            let reference = format!("refs/heads/{branch}");
            git.run(&["update-ref", "-m", LANDING_REBASE, &reference, &rebased.head, previous])?;
            git.run(&["symbolic-ref", "HEAD", &reference])?;
        }
        WorktreeNotes::update(self.top, |notes| {
            notes.rebasing = None;
            notes.rebasing_branch = None;
            notes.rebased_onto = Some(self.comparison.base.commit.clone());
        })?;
        Ok(rebased)
    }

    /// Runs `git rebase` on a detached HEAD. Returns `None` if the commits cannot be applied one by one.
    fn replay_commits(&self) -> Result<Option<String>> {
        let git = self.git();
        let Comparison { head, base, starts, .. } = self.comparison;
        let [start] = &starts[..] else { return Ok(None) };
        #[rustfmt::skip]
        let replayed = git.run(&[
            "-c", "rebase.updateRefs=false", "-c", "rerere.enabled=false", "-c", "submodule.recurse=false",
            "rebase", "--quiet", "--no-autostash", "--onto", &base.commit, start, head,
        ]);
        let conflicts = git.line(&["diff-files", "--name-only", "--diff-filter=U"])?;
        if !conflicts.is_empty() {
            git.run(&["-c", "submodule.recurse=false", "rebase", "--abort"])?;
            return Ok(None);
        }
        replayed.context("Not landed: the rebase failed")?;
        git.commit("HEAD")
            .context("Cannot find the branch's latest commit after the rebase. Run `git status` in the worktree.")
            .map(Some)
    }

    /// Makes one commit on top of the base that has `tree` as its files.
    fn commit_tree(&self, tree: &str) -> Result<Rebased> {
        let git = self.git();
        let Comparison { head, base, own, .. } = self.comparison;
        let mut arguments = vec!["commit-tree", tree, "-p", &base.commit];
        let method;
        let message;
        if self.has_foreign_commits() {
            method = Method::Squash;
            let ids: String = own.iter().rev().map(|commit| format!("{}\n", commit.id)).collect();
            let listing = [
                "rev-list",
                "--no-walk=unsorted",
                "--no-commit-header",
                "--format=%B",
                "--stdin",
            ];
            message = git.with_input(&listing, ids.as_bytes())?;
        } else {
            method = Method::Merge;
            arguments.extend(["-p", head]);
            message = format!("Merge branch '{}' into {}\n", self.branch.unwrap_or(head), base.name).into_bytes();
        }
        // Unlike `git commit`, `git commit-tree` does not read the `commit.gpgSign` setting, so pass the flag here.
        if git
            .line(&["config", "--type=bool", "commit.gpgSign"])
            .is_ok_and(|value| value == "true")
        {
            arguments.push("--gpg-sign");
        }
        let id = git
            .with_input(&arguments, &message)
            .context("Not landed: git could not commit the merged files")?;
        let head = String::from_utf8_lossy(&id).trim_end().to_owned();
        Ok(Rebased { head, method })
    }
}

fn check_out(git: Git, target: &[&str]) -> Result<()> {
    git.run(&[&["checkout", "--quiet", "--no-recurse-submodules"], target, &["--"]].concat())?;
    Ok(())
}

/// Reads one of the files that git keeps while a rebase is in progress.
pub fn rebase_file(top: &Path, name: &str) -> Option<String> {
    let own = git_dir(top)?;
    ["rebase-merge", "rebase-apply"]
        .iter()
        .find_map(|dir| read_small_file(&own.join(dir).join(name)))
}

/// Returns true if a landing left an unfinished rebase in the worktree at `top`, and the user has not continued the
/// work.
pub fn is_interrupted(top: &Path) -> bool {
    let Some(previous) = WorktreeNotes::of(top).rebasing else {
        return false;
    };
    if let Some(rebasing) = rebase_file(top, "orig-head") {
        return rebasing == previous;
    }
    let git = Git::at(top);
    if current_branch(git).is_some() {
        return false;
    }
    // If someone committed on the detached HEAD after the rebase started, the landing does not count as interrupted.
    // Restoring the earlier HEAD would lose that commit.
    let reflog = Reflog::of(git, "HEAD");
    let mut later = reflog.entries.iter().take_while(|entry| entry.commit != previous);
    !later.any(|entry| entry.action.starts_with("commit"))
}

/// Restores the worktree to its state before a landing's unfinished rebase. A rebase that the user started is not
/// aborted.
pub fn abort_rebase(main: &Path, top: &Path, env: &Environment) -> Result<()> {
    let notes = WorktreeNotes::of(top);
    if let Some(previous) = &notes.rebasing
        && is_interrupted(top)
    {
        let git = Git::for_user(top, env);
        if rebase_file(top, "orig-head").is_some() {
            git.run(&["-c", "submodule.recurse=false", "rebase", "--abort"])?;
        }
        if current_branch(git).is_none() {
            let abandoned = git.commit("HEAD").context("This worktree has no commits.")?;
            match &notes.rebasing_branch {
                Some(branch) => check_out(git, &[branch])?,
                None => check_out(git, &["--detach", previous])?,
            }
            submodules::update(main, top, &abandoned, env)?;
        }
    }
    WorktreeNotes::update(top, |notes| {
        notes.rebasing = None;
        notes.rebasing_branch = None;
    })
}
