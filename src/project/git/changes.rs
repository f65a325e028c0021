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

/// Lines like ` M src/main.rs`; none when git fails or is slow.
pub fn changed_files(dir: &Path) -> Vec<String> {
    let status = Git::glancing(dir).run(&["status", "--porcelain"]).unwrap_or_default();
    status.lines().take(1000).map(str::to_owned).collect()
}

/// Its subject and age. `git log` would obey the repository's settings, which can name programs.
pub fn last_commit(dir: &Path) -> Option<String> {
    let commit = Git::glancing(dir).run(&["cat-file", "commit", "HEAD"]).ok()?;
    let (head, message) = commit.split_once("\n\n")?;
    let seconds: i64 = head.lines().find(|line| line.starts_with("committer "))?.rsplit(' ').nth(1)?.parse().ok()?;
    let subject = crate::text::excerpt(message.lines().next().unwrap_or_default(), 200);
    Some(format!("{subject}, {}", crate::clock::Moment(seconds.saturating_mul(1_000_000)).ago()))
}
