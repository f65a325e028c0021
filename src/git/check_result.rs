//! Stores the last result of each check command in a checkout. The file is in the checkout's git directory, so git
//! removes it together with a worktree.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::checkout::git_dir;
use crate::model::CheckVerdict;
use crate::util::files::{Durability, write_private};

const FILE: &str = "friday-check.json";
/// The number of commands whose result is kept. The oldest result is dropped first.
const MOST_RESULTS: usize = 32;

/// The result of a check. It is stored as JSON, so change this type only by adding fields with a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    pub command: String,
    /// The id of the files that were checked, from [`super::WorkingTree::with_hidden_changes`]. The result says nothing
    /// about any other files.
    pub files: String,
    pub verdict: CheckVerdict,
}

impl CheckResult {
    pub fn load(top: &Path, command: &str) -> Option<Self> {
        load_all(top)?.into_iter().find(|result| result.command == command)
    }

    /// Stores this result in place of any earlier result of the same command.
    pub fn store(self, top: &Path) -> Result<()> {
        let dir = git_dir(top).context("The checkout has lost its git directory.")?;
        let mut results = load_all(top).unwrap_or_default();
        results.retain(|result| result.command != self.command);
        results.insert(0, self);
        results.truncate(MOST_RESULTS);
        write_private(&dir.join(FILE), &serde_json::to_vec(&results)?, Durability::Cached)
    }
}

/// Returns the stored results, the newest first.
fn load_all(top: &Path) -> Option<Vec<CheckResult>> {
    serde_json::from_slice(&fs::read(git_dir(top)?.join(FILE)).ok()?).ok()
}
