//! Finds the uncommitted changes in the base branch's checkout that a landing would overwrite.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Result, bail};

use crate::git::operation::unfinished_command;
use crate::git::run::Git;
use crate::model::FilePath;
use crate::util::text::name_some;

/// Fails if moving `checkout` from the commit `onto` to the commit `head` would overwrite uncommitted changes.
///
/// Git itself refuses to overwrite them, but only in the last step of a landing. This function lets the user know
/// before a long check has run. Rarer obstacles, such as an ignored file, are left to git.
pub fn check_nothing_in_the_way(checkout: &Path, onto: &str, head: &str) -> Result<()> {
    let git = Git::at(checkout);
    let uncommitted = uncommitted_files(git, head)?;
    if uncommitted.is_empty() {
        return Ok(());
    }
    let mut files = git.paths(&["diff-tree", "-r", "--name-only", "-z", onto, head, "--"])?;
    files.retain(|file| uncommitted.contains(file));
    if files.is_empty() {
        return Ok(());
    }
    // A stash would make git forget the command that is in progress.
    let advice = match unfinished_command(checkout)? {
        Some(command) => format!("Finish or abort the `git {command}` that is in progress there."),
        None => "Commit them there, or put them aside. Rename a new file. For other files, run `git stash` now and \
                 `git stash pop` after the landing."
            .to_owned(),
    };
    bail!(
        "Not landed: the landing would overwrite uncommitted changes in {}: {}\n{advice} Then run /land again. The \
         branch stays rebased.",
        checkout.display(),
        name_some(&files)
    )
}

/// Returns the files with changes that git would refuse to replace with the version in `head`.
///
/// Git accepts a file that is deleted but not staged. It also accepts a file whose staged version is the same as in
/// `head`. An interrupted landing can leave such files behind.
fn uncommitted_files(git: Git, head: &str) -> Result<HashSet<FilePath>> {
    let status = git.bytes(&[
        "status",
        "--porcelain",
        "-z",
        "--no-renames",
        "--untracked-files=all",
        "--ignore-submodules=all",
    ])?;
    let mut files = HashSet::new();
    let mut staged = HashSet::new();
    // Each line has a letter for the index, a letter for the file on disk, a space and a path.
    for line in status.split(|byte| *byte == 0) {
        match line {
            [b' ', b'D', ..] => {}
            [b' ' | b'?', _, b' ', path @ ..] => _ = files.insert(FilePath(path.to_owned())),
            [_, _, b' ', path @ ..] => _ = staged.insert(FilePath(path.to_owned())),
            _ => {}
        }
    }
    if !staged.is_empty() {
        let differing = git.paths(&["diff-index", "--cached", "--name-only", "-z", head, "--"])?;
        files.extend(differing.into_iter().filter(|file| staged.contains(file)));
    }
    Ok(files)
}
