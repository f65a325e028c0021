//! Keeps an old button from acting on a different worktree than the one that it was made for.

use std::fs;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Result, ensure};

use super::location::Location;
use crate::git;
use crate::protocol::OfferedWorktree;
use crate::server::handlers::call::Call;
use crate::util::process::off_thread;

/// Fails unless the request's project is still in the worktree, and on the branch, that `offered` describes.
pub async fn check_offer(call: &Call<'_>, offered: OfferedWorktree) -> Result<()> {
    let Location { top, main, .. } = Location::of(call).await?;
    let is_same = off_thread(move || {
        top != main
            && git::shown_branch(&top) == offered.branch
            && created_at(&top).is_some_and(|created| created <= offered.at.0)
    });
    ensure!(
        is_same.await?,
        "This button's worktree is gone or now has other work, so nothing was done. Run /overview to see what is ready."
    );
    Ok(())
}

/// Returns when a worktree was created, in microseconds since 1970. Git writes a worktree's `.git` file when it creates
/// the worktree, and again only if the worktree is moved or repaired.
fn created_at(top: &Path) -> Option<i64> {
    let written = fs::metadata(top.join(".git")).ok()?.modified().ok()?;
    written
        .duration_since(SystemTime::UNIX_EPOCH)
        .ok()?
        .as_micros()
        .try_into()
        .ok()
}
