//! A project's uncommitted changes.

use std::path::Path;

use anyhow::Result;

use super::run::Git;
use crate::util::text::excerpt;
use crate::util::time::Timestamp;

const SHOWN_BYTES: usize = 4 << 20;

/// A unified diff against the last commit, then the untracked files by name. Empty when there are no changes.
pub fn diff(dir: &Path) -> Result<String> {
    let git = Git::repository(dir)?;
    // Before the first commit, everything is compared with the empty tree.
    let base = git
        .run(&["rev-parse", "--verify", "HEAD"])
        .or_else(|_| git.run(&["hash-object", "-t", "tree", "/dev/null"]))?;
    let changes = git.run_up_to(
        SHOWN_BYTES,
        &[
            "diff",
            "--no-color",
            "--no-ext-diff",
            "--no-textconv",
            "--relative",
            base.trim(),
            "--",
        ],
    )?;
    let mut diff = changes.text;
    if changes.is_cut {
        diff.push_str("\n[… cut at 4 MiB; `git diff` shows the rest …]\n");
    }
    let untracked = git.run_up_to(
        SHOWN_BYTES,
        &[
            "ls-files",
            "--others",
            "--exclude-standard",
            "--directory",
            "--no-empty-directory",
        ],
    )?;
    diff.extend(untracked.text.lines().map(|name| format!("untracked: {name}\n")));
    if untracked.is_cut {
        diff.push_str("[… cut at 4 MiB; `git status` lists the rest …]\n");
    }
    Ok(diff)
}

/// Lines like ` M src/main.rs`; none when git fails or is slow.
pub fn changed_files(dir: &Path) -> Vec<String> {
    let status = Git::for_preview(dir)
        .run(&["status", "--porcelain"])
        .unwrap_or_default();
    status.lines().map(str::to_owned).collect()
}

/// Its subject and age. `git log` would obey the repository's settings, which can name programs.
pub fn last_commit(dir: &Path) -> Option<String> {
    let commit = Git::for_preview(dir).run(&["cat-file", "commit", "HEAD"]).ok()?;
    let (head, message) = commit.split_once("\n\n")?;
    let seconds: i64 = head
        .lines()
        .find(|line| line.starts_with("committer "))?
        .rsplit(' ')
        .nth(1)?
        .parse()
        .ok()?;
    let subject = excerpt(message.lines().next().unwrap_or_default(), 200);
    Some(format!(
        "{subject}, {}",
        Timestamp(seconds.saturating_mul(1_000_000)).ago()
    ))
}
