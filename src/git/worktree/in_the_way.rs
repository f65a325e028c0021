//! Finds the uncommitted changes in the base branch's checkout that a landing would overwrite.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::git::run::Git;
use crate::model::FilePath;
use crate::util::text::name_some;

/// Fails if moving `checkout` from the commit `onto` to the commit `head` would overwrite uncommitted changes.
///
/// Git itself refuses to overwrite them, but only in the last step of a landing. This function lets the user know
/// before a long check has run. Rarer obstacles, such as an ignored file, are left to git.
pub fn check_nothing_in_the_way(checkout: &Path, onto: &str, head: &str) -> Result<()> {
    let git = Git::at(checkout);
    let mut files = uncommitted_files(git, head)?;
    if files.is_empty() {
        return Ok(());
    }
    let landing = git.paths(&["diff-tree", "-r", "--name-only", "-z", onto, head, "--"])?;
    let landing: HashSet<_> = landing.into_iter().collect();
    files.retain(|file| landing.contains(file));
    ensure!(
        files.is_empty(),
        "Not landed: the landing would overwrite uncommitted changes in {}: {}\nCommit them there, or put them aside \
         with `git stash -u`. Then run /land again. The branch stays rebased.",
        checkout.display(),
        name_some(&files)
    );
    Ok(())
}

/// Returns the files with changes that git would refuse to replace with the version in `head`.
///
/// Git accepts a file that is deleted but not staged. It also accepts a staged file that is the same as in `head`. An
/// interrupted landing can leave such files behind.
fn uncommitted_files(git: Git, head: &str) -> Result<Vec<FilePath>> {
    let status = git.bytes(&[
        "status",
        "--porcelain",
        "-z",
        "--no-renames",
        "--untracked-files=all",
        "--ignore-submodules=all",
    ])?;
    let mut files = Vec::new();
    let mut staged = HashSet::new();
    // Each line has a letter for the index, a letter for the file on disk, a space and a path.
    for line in status.split(|byte| *byte == 0) {
        match line {
            [b' ', b'D', ..] => {}
            [_, b' ', b' ', path @ ..] => _ = staged.insert(FilePath(path.to_owned())),
            [_, _, b' ', path @ ..] => files.push(FilePath(path.to_owned())),
            _ => {}
        }
    }
    if !staged.is_empty() {
        let differing = git.paths(&["diff-index", "--cached", "--name-only", "-z", head, "--"])?;
        files.extend(differing.into_iter().filter(|file| staged.contains(file)));
    }
    Ok(files)
}
