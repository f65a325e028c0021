//! The branch that a checkout's work is to be compared with, and landed on.

use std::path::Path;

use anyhow::{Context, Result};

use super::notes::WorktreeNotes;
use crate::git::checkout::checkout_top;
use crate::git::run::Git;

/// The branch that was checked out where the worktree was made, else the default branch.
pub fn base_branch(dir: &Path) -> Result<String> {
    let git = Git::at(dir);
    let remembered = || WorktreeNotes::of(checkout_top(dir)?).base;
    let remotes = || {
        let default = git.line(&["symbolic-ref", "refs/remotes/origin/HEAD"]).ok()?;
        default.strip_prefix("refs/remotes/origin/").map(str::to_owned)
    };
    let configured = || git.line(&["config", "init.defaultBranch"]).ok();
    let sources: [&dyn Fn() -> Option<String>; 3] = [&remembered, &remotes, &configured];
    let names = sources.into_iter().filter_map(|source| source());
    names
        .chain(["main", "master"].map(str::to_owned))
        .find(|name| git.commit(&format!("refs/heads/{name}")).is_some())
        .context("Cannot tell this repository's default branch. Name it with `git config init.defaultBranch NAME`.")
}
