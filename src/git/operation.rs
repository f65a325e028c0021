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
    for (file, command) in [
        ("rebase-apply/applying", "am"),
        ("rebase-apply", "rebase"),
        ("rebase-merge", "rebase"),
        ("MERGE_HEAD", "merge"),
    ] {
        if git_dir.join(file).exists() {
            return Ok(Some(command));
        }
    }
    // A repository in the reftable format has no files for these refs, so ask git for them.
    for (reference, command) in [("CHERRY_PICK_HEAD", "cherry-pick"), ("REVERT_HEAD", "revert")] {
        if git.commit(reference).is_some() {
            return Ok(Some(command));
        }
    }
    Ok(None)
}
