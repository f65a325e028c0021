//! Removes a worktree without losing anything.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::base::base_branch;
use super::branches::{DeletedBranch, is_fully_merged};
use super::copies::absolute_target;
use super::landing::Landing;
use super::notes::WorktreeNotes;
use super::state::uncommitted;
use super::submodules;
use super::writable::Writable;
use crate::git::checkout::git_dir;
use crate::git::disk::{Disk, OnDisk};
use crate::git::ignored;
use crate::git::run::Git;
use crate::model::FilePath;
use crate::util::files::children;
use crate::util::shell::Environment;
use crate::util::text::{head_and_tail, one_line};

/// Lists the files that git would delete without a warning if the worktree were removed.
///
/// Copies that are the same as in the main checkout are not listed. This fails if changes or commits would be lost.
pub fn files_lost_on_removal(main: &Path, top: &Path, env: &Environment) -> Result<Vec<String>> {
    let changes = uncommitted(top)?;
    ensure!(
        changes.is_empty(),
        "Not removed: these changes would be lost. Commit or delete them first.\n{}",
        head_and_tail(&changes, 2000)
    );
    check_commits_are_kept(top)?;
    let submodules = submodules::checked_out(top)?;
    let repositories = submodules.iter().filter_map(|dir| git_dir(&top.join(dir)));
    for repository in repositories.chain(submodules::stored_repositories(top)) {
        submodules::check_is_pushed(main, top, &repository, env)?;
    }
    let copies = WorktreeNotes::of(top).copies.into_iter().collect();
    let mut files = Vec::new();
    for dir in [PathBuf::new()].into_iter().chain(submodules) {
        for file in unwatched(&top.join(&dir))? {
            let file = dir.join(file.as_path());
            if !is_unchanged_copy(main, top, &copies, &file) {
                files.push(one_line(&file.to_string_lossy()));
            }
        }
    }
    Ok(files)
}

fn check_commits_are_kept(top: &Path) -> Result<()> {
    let git = Git::at(top);
    let holders = git.run(&[
        "for-each-ref",
        "--count=1",
        "--contains=HEAD",
        "refs/heads",
        "refs/remotes",
        "refs/tags",
    ])?;
    // An interrupted landing may have deleted a squashed branch, but not yet its worktree. The commits are then on no
    // branch, but removal is safe if the base has all their changes.
    let has_landed = || {
        WorktreeNotes::of(top).landed.is_some()
            && base_branch(top, None).is_ok_and(|base| is_fully_merged(git, "HEAD", None, &base))
    };
    ensure!(
        !holders.is_empty() || has_landed(),
        "Not removed: this worktree's commits are on no branch, and would be lost. Run `git switch -c NAME` to keep them."
    );
    Ok(())
}

/// Lists the files that git ignores, and those that it was told not to check for changes.
fn unwatched(dir: &Path) -> Result<Vec<FilePath>> {
    let git = Git::at(dir);
    let mut files = ignored::all(git)?;
    for FilePath(line) in git.paths(&["ls-files", "-z", "-v"])? {
        if let [b'h' | b's' | b'S', b' ', path @ ..] = &line[..] {
            files.extend(Some(FilePath(path.to_owned())).filter(|file| dir.join(file.as_path()).exists()));
        }
    }
    Ok(files)
}

/// Returns true if Friday copied `file` from the main checkout, and it is still the same as the original. A folder
/// counts if that is true of everything in it.
fn is_unchanged_copy(main: &Path, top: &Path, copies: &HashSet<FilePath>, file: &Path) -> bool {
    let path = FilePath::from(file);
    let [original, copy] = [main, top].map(|dir| dir.join(file));
    match Disk::new(top).find(&path) {
        OnDisk::Folder => {
            children(&copy).all(|child| is_unchanged_copy(main, top, copies, &file.join(child.file_name())))
        }
        _ if !copies.contains(&path) => false,
        OnDisk::File(found) if found.is_symlink() => fs::read_link(copy).is_ok_and(|target| {
            [fs::read_link(&original), absolute_target(&original)]
                .into_iter()
                .flatten()
                .any(|wanted| wanted == target)
        }),
        _ => have_same_bytes(&original, &copy).unwrap_or(false),
    }
}

fn have_same_bytes(one: &Path, other: &Path) -> io::Result<bool> {
    if !one.is_file() || !other.is_file() {
        return Ok(false);
    }
    let mut files = [File::open(one)?, File::open(other)?];
    loop {
        let mut blocks = [Vec::new(), Vec::new()];
        for (file, block) in files.iter_mut().zip(&mut blocks) {
            file.take(1 << 20).read_to_end(block)?;
        }
        if blocks[0] != blocks[1] || blocks[0].is_empty() {
            return Ok(blocks[0] == blocks[1]);
        }
    }
}

/// Removes the worktree at `top`. After a `landing`, this also deletes the branch if the landing says so.
///
/// Call [`files_lost_on_removal`] first. Git normally checks for changes too. But git refuses to remove any worktree
/// that has submodules, so such a removal is forced, which skips git's check.
pub fn remove(main: &Path, top: &Path, landing: Option<&Landing>, env: &Environment) -> Result<Option<DeletedBranch>> {
    let mut arguments = vec![Path::new("worktree"), Path::new("remove")];
    if !submodules::stored_repositories(top).is_empty() || !submodules::checked_out(top)?.is_empty() {
        arguments.push(Path::new("--force"));
    }
    arguments.push(top);
    let _writable = Writable::make(top)?;
    let deleted = match landing {
        Some(landing) => {
            landing.pass_on_base()?;
            landing.delete_branch(env)?
        }
        None => None,
    };
    Git::for_user(main, env)
        .bytes(&arguments)
        .with_context(|| match &deleted {
            Some(deleted) => format!("{deleted} Git could not remove the worktree"),
            None => "Git could not remove the worktree".to_owned(),
        })?;
    Ok(deleted)
}
