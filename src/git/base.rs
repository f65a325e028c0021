//! The branch that a checkout's work is to be compared with, and landed on.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::checkout::{checkout_top, git_dir, read_line};
use super::run::Git;
use crate::util::files::cannot_write;

/// In a worktree's own git directory, so that it goes with the worktree.
const BASE_FILE: &str = "friday-base";

pub fn remember(worktree: &Path, base: &str) -> Result<()> {
    let file = git_dir(worktree)
        .context("The worktree has no git directory.")?
        .join(BASE_FILE);
    fs::write(&file, base).with_context(|| cannot_write(&file))
}

/// The branch that was checked out where the worktree was made, else the default branch.
pub fn base_branch(dir: &Path) -> Result<String> {
    let git = Git::at(dir);
    let remembered = || read_line(&git_dir(checkout_top(dir)?)?.join(BASE_FILE));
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
