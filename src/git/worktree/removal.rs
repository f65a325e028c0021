//! Removing a worktree, and its branch, without losing anything.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::notes::WorktreeNotes;
use super::state::uncommitted;
use crate::git::checkout::git_dir;
use crate::git::disk::{Disk, OnDisk};
use crate::git::ignored;
use crate::git::run::Git;
use crate::model::FilePath;
use crate::util::files::children;
use crate::util::shell::Environment;
use crate::util::text::{head_and_tail, one_line};

/// The files that removing the worktree would delete without a word from git, but for copies that the main checkout
/// still has. Fails when there is work that would be lost.
pub fn files_lost_on_removal(main: &Path, top: &Path) -> Result<Vec<String>> {
    let changes = uncommitted(top)?;
    ensure!(
        changes.is_empty(),
        "Not removed: this would be lost. Commit or delete it first.\n{}",
        head_and_tail(&changes, 2000)
    );
    let holders = Git::at(top).run(&[
        "for-each-ref",
        "--count=1",
        "--contains=HEAD",
        "refs/heads",
        "refs/remotes",
        "refs/tags",
    ])?;
    ensure!(
        !holders.is_empty(),
        "Not removed: its commits are on no branch, and would be lost. `git switch -c NAME` keeps them."
    );
    let submodules = submodules(top)?;
    for repository in submodules
        .iter()
        .filter_map(|dir| git_dir(&top.join(dir)))
        .chain(kept_modules(top))
    {
        let unpushed = Git::at(&repository).run(&[
            "--work-tree=.",
            "rev-list",
            "--max-count=1",
            "--all",
            "--not",
            "--remotes",
            "--tags",
        ])?;
        ensure!(
            unpushed.is_empty(),
            "Not removed: the submodule {} has commits or a stash that no remote has. Push them first.",
            one_line(&repository.file_name().unwrap_or_default().to_string_lossy())
        );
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

/// The files that git ignores, or was told not to look for changes in.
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

/// A folder is one if all that it holds are.
fn is_unchanged_copy(main: &Path, top: &Path, copies: &HashSet<FilePath>, file: &Path) -> bool {
    let path = FilePath::from(file);
    let [original, copy] = [main, top].map(|dir| dir.join(file));
    match Disk::new(top).find(&path) {
        OnDisk::Folder => {
            children(&copy).all(|child| is_unchanged_copy(main, top, copies, &file.join(child.file_name())))
        }
        _ if !copies.contains(&path) => false,
        OnDisk::File(found) if found.is_symlink() => fs::read_link(original).ok() == fs::read_link(copy).ok(),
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

/// Those that are checked out, and theirs, from the top.
fn submodules(top: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for FilePath(entry) in Git::at(top).paths(&["ls-files", "-z", "--stage"])? {
        let is_submodule = entry.starts_with(b"160000");
        let (true, Some(tab)) = (is_submodule, entry.iter().position(|byte| *byte == b'\t')) else {
            continue;
        };
        let dir = FilePath(entry[tab + 1..].to_owned()).as_path().to_owned();
        if top.join(&dir).join(".git").exists() && !top.join(&dir).is_symlink() {
            found.extend(submodules(&top.join(&dir))?.into_iter().map(|inner| dir.join(inner)));
            found.push(dir);
        }
    }
    Ok(found)
}

/// The repositories of submodules in the worktree's git directory, which go with it.
fn kept_modules(top: &Path) -> Vec<PathBuf> {
    let mut unseen = Vec::from_iter(git_dir(top).map(|own| own.join("modules")));
    let mut found = Vec::new();
    while let Some(dir) = unseen.pop() {
        if dir.join("HEAD").is_file() {
            unseen.push(dir.join("modules"));
            found.push(dir);
        } else {
            unseen.extend(children(&dir).map(|child| child.path()));
        }
    }
    found
}

/// Git has the last word on what is safe, except with submodules, where it always refuses.
pub fn remove(main: &Path, top: &Path, env: &Environment) -> Result<()> {
    let mut arguments = vec![Path::new("worktree"), Path::new("remove")];
    if !kept_modules(top).is_empty() || !submodules(top)?.is_empty() {
        arguments.push(Path::new("--force"));
    }
    arguments.push(top);
    Git::for_user(main, env).bytes(&arguments).map(drop)
}

/// Only while it is still at `commit`.
pub fn delete_branch(dir: &Path, branch: &str, commit: &str, env: &Environment) -> Result<()> {
    let git = Git::for_user(dir, env);
    ensure!(
        git.commit(&format!("refs/heads/{branch}")).as_deref() == Some(commit),
        "The branch {branch} has moved or gone since, so it was not deleted."
    );
    git.run(&["branch", "--delete", "--force", "--", branch]).map(drop)
}
