//! A checkout's branch and main checkout, read from git's files, since that is too frequent to run git for.

use std::fs;
use std::path::{Path, PathBuf};

use crate::util::files::children;

/// In the git directory of a worktree that Friday made.
pub const NOTES_FILE: &str = "friday.json";

pub fn checkout_top(dir: &Path) -> Option<&Path> {
    dir.ancestors().find(|top| top.join(".git").exists())
}

/// The git directory of the checkout whose top is `dir`.
pub fn git_dir(dir: &Path) -> Option<PathBuf> {
    let dot_git = dir.join(".git");
    if dot_git.is_dir() {
        return Some(dot_git);
    }
    Some(dir.join(read_small_file(&dot_git)?.strip_prefix("gitdir: ")?))
}

/// Only small regular files: a pipe in their place would block.
pub fn read_small_file(file: &Path) -> Option<String> {
    file.metadata()
        .ok()
        .filter(|found| found.is_file() && found.len() < 1 << 20)?;
    Some(fs::read_to_string(file).ok()?.trim_end_matches(['\r', '\n']).to_owned())
}

/// The branch checked out at or above `dir`, or the start of a detached commit's id.
pub fn branch(dir: &Path) -> Option<String> {
    let head = read_small_file(&dir.ancestors().find_map(git_dir)?.join("HEAD"))?;
    let name = head.strip_prefix("ref: refs/heads/").or_else(|| head.get(..7))?;
    // Repositories that keep their references in a table leave this placeholder.
    (name != ".invalid").then(|| name.to_owned())
}

/// The main checkout, when `dir` is the top of another worktree.
pub fn main_checkout(dir: &Path) -> Option<PathBuf> {
    let own = git_dir(dir)?.canonicalize().ok()?;
    let dir = dir.canonicalize().ok()?;
    let shared = own.parent().filter(|parent| parent.ends_with("worktrees"))?.parent()?;
    if worktree_of(&own)? != dir {
        return None;
    }
    if read_small_file(&shared.join("config")).is_some_and(|config| config.contains("bare = true")) {
        return first_worktree(shared).filter(|first| *first != dir);
    }
    if shared.ends_with(".git") {
        shared.parent().map(Path::to_owned)
    } else {
        None
    }
}

/// Any folder can claim to be a worktree, and any repository to have one. It is so only if both say it.
fn worktree_of(own: &Path) -> Option<PathBuf> {
    let dir = own
        .join(read_small_file(&own.join("gitdir"))?)
        .parent()?
        .canonicalize()
        .ok()?;
    (git_dir(&dir)?.canonicalize().ok()? == own).then_some(dir)
}

/// What a bare repository has for a main checkout: the worktree of its default branch, else one that the user made.
fn first_worktree(bare: &Path) -> Option<PathBuf> {
    let default = read_small_file(&bare.join("HEAD"));
    let mut all: Vec<_> = children(&bare.join("worktrees")).map(|own| own.path()).collect();
    all.sort_by_cached_key(|own| {
        (
            read_small_file(&own.join("HEAD")) != default,
            own.join(NOTES_FILE).exists(),
            own.clone(),
        )
    });
    all.iter().find_map(|own| worktree_of(own))
}

/// For a folder in a worktree, its twin in the main checkout.
pub fn in_main_checkout(dir: &Path) -> Option<PathBuf> {
    let top = checkout_top(dir)?;
    Some(
        main_checkout(top)?
            .join(dir.strip_prefix(top).ok()?)
            .components()
            .collect(),
    )
}
