//! The information that Friday stores about a worktree that it made. These notes are in the worktree's git directory,
//! so git removes them together with the worktree.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::reflog::Reflog;
use crate::git::checkout::{NOTES_FILE, git_dir};
use crate::git::run::Git;
use crate::model::FilePath;
use crate::util::files::{Durability, write_private};

/// The notes about one worktree. They are stored as JSON, so change this type only by adding fields.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct WorktreeNotes {
    /// The branch that this worktree lands on. At first, this is the branch that was checked out where the worktree was
    /// made. If that branch lands, the branch that it landed on is stored here instead.
    pub base: Option<String>,
    /// The branch that Friday created for the worktree, if the branch did not exist before.
    pub created_branch: Option<String>,
    /// The commit at which Friday started a new branch. A branch that came from a remote has none.
    pub start: Option<String>,
    /// The commit of the base that a landing last rebased the branch onto.
    pub rebased_onto: Option<String>,
    /// The commits that the branch got from its previous base branch, before that base branch landed.
    pub inherited: Vec<String>,
    /// True until ignored files have been copied and the setup command has run, or the user has declined these steps.
    pub is_unprepared: bool,
    /// The files that were copied from the main checkout.
    pub copies: Vec<FilePath>,
    /// The commit that a landing has started to rebase.
    pub rebasing: Option<String>,
    /// The branch to check out again if the landing's rebase is interrupted.
    pub rebasing_branch: Option<String>,
    /// The branch that a landing is about to delete.
    pub landed: Option<String>,
}

impl WorktreeNotes {
    /// Reads the notes of the checkout at `top`. They are empty if Friday did not make it.
    pub fn of(top: &Path) -> Self {
        let read = || serde_json::from_slice(&fs::read(git_dir(top)?.join(NOTES_FILE)).ok()?).ok();
        read().unwrap_or_default()
    }

    pub fn update(top: &Path, change: impl FnOnce(&mut Self)) -> Result<()> {
        let mut notes = Self::of(top);
        change(&mut notes);
        let dir = git_dir(top).context("The worktree has lost its git directory. Run `git worktree repair`.")?;
        write_private(&dir.join(NOTES_FILE), &serde_json::to_vec(&notes)?, Durability::Cached)
    }

    /// Returns true if it is certain that Friday created `branch` for this worktree.
    pub fn has_created(&self, git: Git, branch: &str) -> bool {
        if self.created_branch.as_deref() == Some(branch) {
            return true;
        }
        // The name is not enough: the branch may have been renamed, and older notes have no name. Friday creates a
        // branch from the full id of the start commit, so look for that id in the oldest entry of the branch's reflog.
        let Some(start) = &self.start else { return false };
        Reflog::of_branch(git, branch).created_from() == Some(start)
    }
}
