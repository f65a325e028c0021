//! Finds out whether a git command such as a merge has stopped halfway in a checkout.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;

use super::run::Git;

/// Returns the git command that is in progress, such as `merge`. Running it with `--abort` ends it.
pub fn unfinished_command(dir: &Path) -> Result<Option<&'static str>> {
    let git = Git::untrusted(dir);
    let output = git.bytes(&["rev-parse", "--absolute-git-dir"])?;
    let git_dir = Path::new(OsStr::from_bytes(output.strip_suffix(b"\n").unwrap_or(&output)));
    if let Some(command) = unfinished_command_in(git_dir) {
        return Ok(Some(command));
    }
    // A repository in the reftable format has no files for these refs, so ask git for them.
    for (reference, command) in [("CHERRY_PICK_HEAD", "cherry-pick"), ("REVERT_HEAD", "revert")] {
        if git.commit(reference).is_some() {
            return Ok(Some(command));
        }
    }
    Ok(None)
}

/// Works like [`unfinished_command`], but only looks at the files in the checkout's git directory. It is faster, but it
/// misses a cherry-pick or a revert in a repository that uses the reftable format.
pub fn unfinished_command_in(git_dir: &Path) -> Option<&'static str> {
    let markers = [
        ("rebase-apply/applying", "am"),
        ("rebase-apply", "rebase"),
        ("rebase-merge", "rebase"),
        ("MERGE_HEAD", "merge"),
        ("CHERRY_PICK_HEAD", "cherry-pick"),
        ("REVERT_HEAD", "revert"),
    ];
    let found = markers.into_iter().find(|(file, _)| git_dir.join(file).exists());
    found.map(|(_, command)| command)
}
