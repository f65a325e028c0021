//! Reads the few facts about a repository that the project picker shows in its preview.

use std::path::Path;

use super::checkout::checkout_top;
use super::run::Git;
use crate::util::text::excerpt;
use crate::util::time::Timestamp;

/// Returns the lines of `git status`, such as ` M src/main.rs`. The list is empty if git fails or is too slow.
pub fn changed_files(dir: &Path) -> Vec<String> {
    let status = Git::for_preview(dir)
        .run(&["status", "--porcelain"])
        .unwrap_or_default();
    status.lines().map(str::to_owned).collect()
}

/// Returns a text that changes whenever the branch, its commit or the list of changed files changes. The text is empty
/// outside a repository. Returns `None` if git fails or is too slow.
pub fn status_report(dir: &Path) -> Option<String> {
    if checkout_top(dir).is_none() {
        return Some(String::new());
    }
    let arguments = ["status", "--porcelain=v2", "--branch", "--no-ahead-behind"];
    Git::for_preview(dir).run(&arguments).ok()
}

/// Returns the subject and the age of the last commit.
///
/// This avoids `git log`, because the repository's settings can make that command run other programs.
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
