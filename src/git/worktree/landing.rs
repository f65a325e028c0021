//! The steps of landing a worktree's commits on its base. If Friday is killed after any step, the next landing
//! continues from there.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};

use super::base::{
    base_branch, branch_commit, current_branch, is_default_branch, may_be_unnamed_default, recorded_base,
};
use super::branches::{DeletedBranch, delete_merged_branch, is_fully_merged};
use super::comparison::{Comparison, summaries};
use super::in_the_way::check_nothing_in_the_way;
use super::list::list;
use super::merged::PastMerge;
use super::notes::WorktreeNotes;
use super::obstacle::{LandingError, Obstacle};
use super::rebase::{Method, Rebase, is_interrupted, rebase_file};
use super::rewrite::Rewrite;
use super::stack::pass_on_base;
use super::state::uncommitted;
use super::submodules;
use crate::git::run::Git;
use crate::util::shell::Environment;

#[derive(Clone, Debug)]
pub struct Landing {
    main: PathBuf,
    pub top: PathBuf,
    pub branch: Option<String>,
    pub base: String,
    /// The name of the original base branch, if that branch was deleted. The default branch is then used as the base.
    pub deleted_base: Option<String>,
    pub head: String,
    /// A line for each commit to land. It is empty if the branch is merged already.
    pub commits: Vec<String>,
    pub past_merge: Option<PastMerge>,
    /// A line for each commit that the branch got from the base, and that the base later dropped. These commits do not
    /// land.
    pub left_out: Vec<String>,
    /// The number of commits that the branch got from the base's upstream. The landing adds them to the base unchanged.
    pub upstream_commits: usize,
    pub branch_fate: BranchFate,
    pub method: Method,
    /// True if the landing has updated a submodule that is checked out in the base's checkout.
    pub has_outdated_submodules: bool,
}

/// The action to take on the branch when its worktree is removed after a landing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BranchFate {
    /// HEAD is detached.
    NoBranch,
    Delete,
    /// Keep the branch, because Friday did not create it, or cannot be sure that it did.
    KeepAsUsers,
    /// Keep the branch. There is nothing to land, but the branch holds commits that the base has dropped.
    KeepForDroppedCommits,
    /// Keep the branch. It was merged, but some of its changes were reverted afterwards.
    KeepForRevertedChanges,
}

impl Landing {
    /// Works out what landing the worktree at `top` would do, and changes nothing.
    pub fn plan(main: &Path, top: &Path) -> Result<Self, LandingError> {
        let git = Git::at(top);
        let changes = uncommitted(top)?;
        if is_interrupted(top) {
            return Err(Obstacle::Interrupted(changes).into());
        }
        if rebase_file(top, "orig-head").is_some() {
            return Err(Obstacle::Rebasing.into());
        }
        let branch = branch_to_land(top);
        let base = base_branch(top, branch.as_deref())?;
        let notes = WorktreeNotes::of(top);
        if let Some(branch) = &branch {
            check_may_land(git, branch, &base, &notes)?;
        }
        if !changes.is_empty() {
            return Err(Obstacle::Uncommitted(changes).into());
        }

        let comparison = Comparison::of_checkout(git, top, branch.as_deref(), &base)?;
        if let Some(rewrite) = Rewrite::find(&comparison)? {
            return Err(rewrite.into());
        }
        let past_merge = comparison.past_merge();
        let commits = match past_merge {
            Some(_) => Vec::new(),
            None => summaries(&comparison.own),
        };
        let branch_fate = match &branch {
            None => BranchFate::NoBranch,
            Some(branch) if !notes.has_created(git, branch) => BranchFate::KeepAsUsers,
            Some(_) if past_merge.as_ref().is_some_and(PastMerge::is_reverted) => BranchFate::KeepForRevertedChanges,
            Some(branch) if commits.is_empty() && !is_fully_merged(git, &comparison.head, Some(branch), &base) => {
                BranchFate::KeepForDroppedCommits
            }
            Some(_) => BranchFate::Delete,
        };
        let brings_upstream = !commits.is_empty() && comparison.can_fast_forward();
        Ok(Self {
            main: main.to_owned(),
            top: top.to_owned(),
            branch,
            base,
            deleted_base: notes.base.clone().filter(|_| recorded_base(git, &notes).is_none()),
            head: comparison.head.clone(),
            commits,
            past_merge,
            left_out: comparison.left_out(),
            upstream_commits: if brings_upstream {
                comparison.from_upstream.len()
            } else {
                0
            },
            branch_fate,
            method: Method::Rebase,
            has_outdated_submodules: false,
        })
    }

    pub fn name(&self) -> &str {
        self.branch.as_deref().unwrap_or("this worktree")
    }

    fn base_commit(&self) -> Result<String> {
        branch_commit(Git::at(&self.top), &self.base)
            .with_context(|| format!("The branch {} no longer exists.", self.base))
    }

    /// Puts the branch's own commits on top of the base, and returns the commit of the base that they are now on.
    ///
    /// If this fails, the branch is unchanged.
    pub fn rebase(&mut self, env: &Environment) -> Result<String, LandingError> {
        self.check_unchanged()?;
        // The base may have moved since the landing was planned.
        let git = Git::for_user(&self.top, env);
        let comparison = Comparison::of_checkout(git, &self.top, self.branch.as_deref(), &self.base)?;
        if comparison.can_fast_forward() {
            return Ok(comparison.base.commit);
        }
        for commit in comparison.left_out() {
            if !self.left_out.contains(&commit) {
                self.left_out.push(commit);
            }
        }
        let rebase = Rebase {
            main: &self.main,
            top: &self.top,
            branch: self.branch.as_deref(),
            comparison: &comparison,
            env,
        };
        let rebased = rebase.run()?;
        self.head = rebased.head;
        self.method = rebased.method;
        Ok(comparison.base.commit)
    }

    /// Fails if the worktree changed during the landing, so that only the commit that was shown and checked can land.
    fn check_unchanged(&self) -> Result<(), LandingError> {
        let changes = uncommitted(&self.top)?;
        if !changes.is_empty() {
            return Err(Obstacle::Uncommitted(changes).into());
        }
        let is_same =
            Git::at(&self.top).commit("HEAD").as_ref() == Some(&self.head) && branch_to_land(&self.top) == self.branch;
        if !is_same {
            return Err(anyhow!("The branch changed during the landing. Run /land again.").into());
        }
        Ok(())
    }

    /// Returns the checkout that the base is checked out in, if there is one.
    fn base_checkout(&self) -> Result<Option<PathBuf>> {
        let all = list(&self.top)?;
        let reference = Some(format!("refs/heads/{}", self.base));
        let is_being_rebased = all
            .iter()
            .any(|checkout| rebase_file(&checkout.path, "head-name") == reference);
        ensure!(
            !is_being_rebased,
            "Not landed: {} is being rebased. Finish that rebase first.",
            self.base
        );
        let found = all
            .into_iter()
            .find(|checkout| checkout.branch.as_ref() == Some(&self.base) && checkout.path.exists());
        Ok(found.map(|checkout| checkout.path))
    }

    /// Returns the base's checkout, like [`Self::base_checkout`]. Fails if moving the base from `onto` to the rebased
    /// branch would overwrite uncommitted changes there.
    pub fn movable_base_checkout(&self, onto: &str) -> Result<Option<PathBuf>> {
        let checkout = self.base_checkout()?;
        if let Some(checkout) = &checkout {
            check_nothing_in_the_way(checkout, onto, &self.head)?;
        }
        Ok(checkout)
    }

    /// Moves the base from `onto` to the branch. Returns false if the base is no longer at `onto`.
    pub fn fast_forward(&mut self, onto: &str, env: &Environment) -> Result<bool, LandingError> {
        self.check_unchanged()?;
        let checkout = self.base_checkout()?;
        if self.base_commit()? != onto {
            return Ok(false);
        }
        let reference = format!("refs/heads/{}", self.base);
        let moved = match &checkout {
            // Without these flags, git's settings for the base branch could squash the merge or leave it uncommitted.
            Some(checkout) => Git::for_user(checkout, env).run(&[
                "merge",
                "--quiet",
                "--ff-only",
                "--no-squash",
                "--no-autostash",
                "--no-overwrite-ignore",
                &self.head,
            ]),
            None => Git::for_user(&self.top, env).run(&["update-ref", "-m", "land", &reference, &self.head, onto]),
        };
        let now = self.base_commit()?;
        if now == onto && now != self.head {
            // If the user has edited a file during the check, Friday's error says more than git's error.
            self.movable_base_checkout(onto)?;
            moved.with_context(|| {
                format!(
                    "Not landed: git could not update the branch {}. The branch stays rebased",
                    self.base
                )
            })?;
        }
        if let Some(checkout) = &checkout {
            self.has_outdated_submodules = submodules::outdated(checkout, onto).is_ok_and(|found| !found.is_empty());
        }
        Ok(Git::at(&self.top).is_ancestor(&self.head, &now))
    }

    /// Updates the worktrees that were made from this branch, so that they land on this branch's base.
    pub(super) fn pass_on_base(&self) -> Result<()> {
        let is_merged = self.past_merge.as_ref().is_some_and(|merge| !merge.is_reverted());
        match &self.branch {
            Some(branch) if is_merged || !self.commits.is_empty() => pass_on_base(&self.top, branch, &self.base),
            _ => Ok(()),
        }
    }

    /// Deletes the branch if `branch_fate` says so.
    ///
    /// This comes before the worktree is removed, so that an interrupted landing can still be continued from the
    /// worktree.
    pub(super) fn delete_branch(&self, env: &Environment) -> Result<Option<DeletedBranch>> {
        let (Some(branch), BranchFate::Delete) = (&self.branch, self.branch_fate) else {
            return Ok(None);
        };
        self.check_unchanged()?;
        let git = Git::for_user(&self.top, env);
        WorktreeNotes::update(&self.top, |notes| notes.landed = Some(branch.clone()))?;
        git.run(&["update-ref", "--no-deref", "HEAD", &self.head])?;
        let deleted = delete_merged_branch(&self.top, branch, &self.head, &self.base, env);
        if deleted.is_err() && branch_to_land(&self.top).is_some() {
            git.run(&["symbolic-ref", "HEAD", &format!("refs/heads/{branch}")])?;
        }
        deleted.map(Some)
    }
}

/// Returns the branch that is checked out, or the branch that an interrupted landing was about to delete.
fn branch_to_land(top: &Path) -> Option<String> {
    let git = Git::at(top);
    current_branch(git).or_else(|| {
        let branch = WorktreeNotes::of(top).landed?;
        (branch_commit(git, &branch)? == git.commit("HEAD")?).then_some(branch)
    })
}

/// Fails for a branch that Friday must never land.
fn check_may_land(git: Git, branch: &str, base: &str, notes: &WorktreeNotes) -> Result<()> {
    ensure!(
        !is_default_branch(git, branch),
        "Not landed: {branch} is the default branch, which Friday never lands or deletes. \
                 To remove only this worktree, run /worktree remove."
    );
    ensure!(
        !may_be_unnamed_default(git, branch, notes),
        "Not landed: {branch} may be the default branch, which Friday never lands or deletes. \
                 If another branch is the default, name it with `git config init.defaultBranch NAME`."
    );
    ensure!(
        branch != base,
        "This worktree is on {base} itself, so there is nothing to land."
    );
    Ok(())
}
