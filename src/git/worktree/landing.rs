//! The steps of landing a worktree's commits on its base. After any of them, a later landing can carry on.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::base::base_branch;
use super::list::list;
use super::notes::WorktreeNotes;
use super::removal::delete_branch;
use super::state::{branch, is_merged, uncommitted};
use crate::git::checkout::{git_dir, read_small_file};
use crate::git::run::Git;
use crate::util::shell::Environment;

#[derive(Clone)]
pub struct Landing {
    pub top: PathBuf,
    pub branch: Option<String>,
    pub base: String,
    pub head: String,
    /// A line for each that the base lacks.
    pub commits: Vec<String>,
}

/// What stops a landing, and somebody can mend.
#[derive(Debug, thiserror::Error)]
pub enum Obstacle {
    #[error("These changes are not committed:\n{0}")]
    Uncommitted(String),
    #[error("Rebasing onto {base} conflicts in:\n{files}")]
    Conflict { base: String, files: String },
    #[error("A rebase is under way in this worktree.")]
    Rebasing,
    /// With the state of the files.
    #[error("An earlier landing was cut off in its rebase.")]
    CutOff(String),
    /// With the command and its output, as an agent would read them.
    #[error("The check failed. The branch stays rebased.")]
    FailedCheck(String),
}

/// The file of a rebase that is under way.
fn rebase_file(top: &Path, name: &str) -> Option<String> {
    let own = git_dir(top)?;
    ["rebase-merge", "rebase-apply"]
        .iter()
        .find_map(|dir| read_small_file(&own.join(dir).join(name)))
}

/// Can fail with an [`Obstacle`].
pub fn survey(top: &Path) -> Result<Landing> {
    let git = Git::at(top);
    let changes = uncommitted(top)?;
    if let Some(rebased) = rebase_file(top, "orig-head") {
        let is_ours = WorktreeNotes::of(top).rebasing == Some(rebased);
        return Err(if is_ours {
            Obstacle::CutOff(changes)
        } else {
            Obstacle::Rebasing
        }
        .into());
    }
    ensure!(changes.is_empty(), Obstacle::Uncommitted(changes));
    let head = git.commit("HEAD").context("This worktree has no commits.")?;
    let (branch, base) = (branch_to_land(top, &head), base_branch(top)?);
    ensure!(
        branch.as_ref() != Some(&base),
        "This worktree is on {base} itself, so there is nothing to land."
    );
    let target = format!("refs/heads/{base}");
    let mut commits = Vec::new();
    if !is_merged(git, &target) {
        let listing = git.run(&["rev-list", "--oneline", &format!("{target}..HEAD"), "--"])?;
        commits.extend(listing.lines().map(str::to_owned));
    }
    Ok(Landing {
        top: top.to_owned(),
        branch,
        base,
        head,
        commits,
    })
}

/// The one that is checked out, or that a landing let go of and was about to delete.
fn branch_to_land(top: &Path, head: &str) -> Option<String> {
    let is_at_head = |name: &String| Git::at(top).commit(&format!("refs/heads/{name}")).as_deref() == Some(head);
    branch(top).or_else(|| WorktreeNotes::of(top).landed.filter(is_at_head))
}

pub fn abort_rebase(top: &Path, env: &Environment) -> Result<()> {
    if rebase_file(top, "orig-head").is_some_and(|rebased| WorktreeNotes::of(top).rebasing == Some(rebased)) {
        Git::for_user(top, env).run(&["rebase", "--abort"])?;
    }
    WorktreeNotes::update(top, |notes| notes.rebasing = None)
}

impl Landing {
    pub fn name(&self) -> &str {
        self.branch.as_deref().unwrap_or("this worktree")
    }

    fn base_commit(&self) -> Result<String> {
        let commit = Git::at(&self.top).commit(&format!("refs/heads/{}", self.base));
        commit.with_context(|| format!("The branch {} has gone.", self.base))
    }

    /// Returns the commit of the base that the branch is now on. A rebase that stops is taken back.
    pub fn rebase(&mut self, env: &Environment) -> Result<String> {
        let git = Git::for_user(&self.top, env);
        let onto = self.base_commit()?;
        self.check_unchanged()?;
        if git.is_ancestor(&onto, &self.head) {
            return Ok(onto);
        }
        WorktreeNotes::update(&self.top, |notes| notes.rebasing = Some(self.head.clone()))?;
        // Other branches stay where they are.
        let rebased = git.run(&[
            "-c",
            "rebase.updateRefs=false",
            "rebase",
            "--quiet",
            "--no-autostash",
            &onto,
        ]);
        let files = git.line(&["diff-files", "--name-only", "--diff-filter=U"])?;
        abort_rebase(&self.top, env)?;
        ensure!(
            files.is_empty(),
            Obstacle::Conflict {
                base: self.base.clone(),
                files
            }
        );
        rebased.context("Nothing was landed, since the rebase failed")?;
        self.head = git.commit("HEAD").context("The rebase left no commit.")?;
        Ok(onto)
    }

    /// So that what is landed is the very commit that was shown, and checked.
    pub fn check_unchanged(&self) -> Result<()> {
        let changes = uncommitted(&self.top)?;
        ensure!(changes.is_empty(), Obstacle::Uncommitted(changes));
        let is_same = Git::at(&self.top).commit("HEAD").as_ref() == Some(&self.head)
            && branch_to_land(&self.top, &self.head) == self.branch;
        ensure!(
            is_same,
            "Nothing was landed, since the branch changed meanwhile. /land starts again."
        );
        Ok(())
    }

    /// Where the base is checked out, if anywhere.
    pub fn base_checkout(&self) -> Result<Option<PathBuf>> {
        let all = list(&self.top)?;
        let reference = Some(format!("refs/heads/{}", self.base));
        let is_rebased = all
            .iter()
            .any(|checkout| rebase_file(&checkout.path, "head-name") == reference);
        ensure!(
            !is_rebased,
            "Nothing was landed, since {} is being rebased. Finish that first.",
            self.base
        );
        let mut holders = all
            .into_iter()
            .filter(|checkout| checkout.branch.as_ref() == Some(&self.base));
        Ok(holders
            .find(|checkout| checkout.path.exists())
            .map(|checkout| checkout.path))
    }

    /// Returns false if the base is no longer at `onto`.
    pub fn fast_forward(&self, onto: &str, env: &Environment) -> Result<bool> {
        self.check_unchanged()?;
        let checkout = self.base_checkout()?;
        if self.base_commit()? != onto {
            return Ok(false);
        }
        let reference = format!("refs/heads/{}", self.base);
        let moved = match &checkout {
            // The settings of that branch could make this a squash, or leave it uncommitted.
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
            moved.with_context(|| {
                format!(
                    "Nothing was landed, since {} cannot move. The branch stays rebased",
                    self.base
                )
            })?;
        }
        Ok(Git::at(&self.top).is_ancestor(&self.head, &now))
    }

    /// Before the worktree goes, so that a landing that is cut off here still has a place to carry on from.
    pub fn delete_branch(&self, env: &Environment) -> Result<()> {
        let Some(branch) = &self.branch else { return Ok(()) };
        self.check_unchanged()?;
        let git = Git::for_user(&self.top, env);
        WorktreeNotes::update(&self.top, |notes| notes.landed = Some(branch.clone()))?;
        git.run(&["update-ref", "--no-deref", "HEAD", &self.head])?;
        delete_branch(&self.top, branch, &self.head, env)
    }
}
