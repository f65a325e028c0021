//! A glance at a repository, for the picker.

use std::path::Path;

use super::run::Git;
use crate::util::text::excerpt;
use crate::util::time::Timestamp;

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
