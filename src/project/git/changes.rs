//! A project's uncommitted changes.

use std::path::Path;

use anyhow::Result;

use super::run::{Git, OUTPUT_LIMIT};

/// A unified diff against the last commit, then the untracked files by name. Empty when there are no changes.
pub fn diff(dir: &Path) -> Result<String> {
    let git = Git::repository(dir)?;
    // Before the first commit, everything is compared with the empty tree.
    let base = git
        .run(&["rev-parse", "--verify", "HEAD"])
        .or_else(|_| git.run(&["hash-object", "-t", "tree", "/dev/null"]))?;
    let mut diff =
        git.run(&["diff", "--no-color", "--no-ext-diff", "--no-textconv", "--relative", base.trim(), "--"])?;
    if diff.len() > OUTPUT_LIMIT {
        diff.push_str("\n[… cut at 4 MiB; `git diff` shows the rest …]\n");
    }
    let untracked = git.run(&["ls-files", "--others", "--exclude-standard", "--directory", "--no-empty-directory"])?;
    diff.extend(untracked.lines().map(|name| format!("untracked: {name}\n")));
    Ok(diff)
}
