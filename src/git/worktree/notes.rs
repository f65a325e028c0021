//! What Friday knows of a worktree that it made. It is in the worktree's own git directory, and so goes with it.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::git::checkout::{NOTES_FILE, git_dir};
use crate::model::FilePath;
use crate::util::files::{Durability, write_private};

/// Stored as JSON, so change it only by adding.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct WorktreeNotes {
    /// The branch that was checked out where it was made.
    pub base: Option<String>,
    /// The commit at which its branch was begun.
    pub start: Option<String>,
    /// Its copies and its set-up are yet to be done, or declined.
    pub is_unprepared: bool,
    pub copies: Vec<FilePath>,
    /// The commit that a landing has begun to rebase.
    pub rebasing: Option<String>,
    /// The branch that a landing is about to delete.
    pub landed: Option<String>,
}

impl WorktreeNotes {
    /// Empty for any other checkout.
    pub fn of(top: &Path) -> Self {
        let read = || serde_json::from_slice(&fs::read(git_dir(top)?.join(NOTES_FILE)).ok()?).ok();
        read().unwrap_or_default()
    }

    pub fn update(top: &Path, change: impl FnOnce(&mut Self)) -> Result<()> {
        let mut notes = Self::of(top);
        change(&mut notes);
        let dir = git_dir(top).context("The worktree has lost its git directory. `git worktree repair` mends that.")?;
        write_private(&dir.join(NOTES_FILE), &serde_json::to_vec(&notes)?, Durability::Cached)
    }
}
