//! A checkout's branch and main checkout, read from git's files, since that is too frequent to run git for.

use std::fs;
use std::path::{Path, PathBuf};

pub fn checkout_top(dir: &Path) -> Option<&Path> {
    dir.ancestors().find(|top| top.join(".git").exists())
}

/// The git directory of the checkout whose top is `dir`.
pub fn git_dir(dir: &Path) -> Option<PathBuf> {
    let dot_git = dir.join(".git");
    if dot_git.is_dir() {
        return Some(dot_git);
    }
    Some(dir.join(read_line(&dot_git)?.strip_prefix("gitdir: ")?))
}

/// Only small regular files: a pipe in their place would block.
pub fn read_line(file: &Path) -> Option<String> {
    file.metadata()
        .ok()
        .filter(|found| found.is_file() && found.len() < 8192)?;
    Some(fs::read_to_string(file).ok()?.trim_end_matches(['\r', '\n']).to_owned())
}

/// The branch checked out at or above `dir`, or the start of a detached commit's id.
pub fn branch(dir: &Path) -> Option<String> {
    let head = read_line(&dir.ancestors().find_map(git_dir)?.join("HEAD"))?;
    let name = head.strip_prefix("ref: refs/heads/").or_else(|| head.get(..7))?;
    // Repositories that keep their references in a table leave this placeholder.
    (name != ".invalid").then(|| name.to_owned())
}

/// The main checkout, when `dir` is the top of a linked worktree.
pub fn main_checkout(dir: &Path) -> Option<PathBuf> {
    let own = git_dir(dir)?.canonicalize().ok()?;
    // Any folder can claim to be a worktree. It is one only if the repository says so too.
    let is_registered =
        own.join(read_line(&own.join("gitdir"))?).canonicalize().ok()? == dir.canonicalize().ok()?.join(".git");
    let shared = own.parent().filter(|parent| parent.ends_with("worktrees"))?.parent()?;
    (is_registered && shared.ends_with(".git")).then(|| shared.parent().map(Path::to_owned))?
}
