//! Stores the result of the last check in a checkout. The file is in the checkout's git directory, so git removes it
//! together with a worktree.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::checkout::git_dir;
use crate::model::CheckVerdict;
use crate::util::files::{Durability, write_private};

const FILE: &str = "friday-check.json";

/// The result of a check. It is stored as JSON, so change this type only by adding fields with a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    pub command: String,
    /// The id of the [`super::WorkingTree`] that was checked. The result says nothing about any other files.
    pub files: String,
    pub verdict: CheckVerdict,
}

impl CheckResult {
    pub fn load(top: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(git_dir(top)?.join(FILE)).ok()?).ok()
    }

    pub fn store(&self, top: &Path) -> Result<()> {
        let dir = git_dir(top).context("The checkout has lost its git directory.")?;
        write_private(&dir.join(FILE), &serde_json::to_vec(self)?, Durability::Cached)
    }
}
