//! Finds a checkout's branch and its main checkout.
//!
//! The picker and the status line need this information very often. So these functions read git's files directly if the
//! repository has the usual layout. They run git only for other layouts. Code that changes a repository confirms the
//! result with git.

use std::fs;
use std::path::{Path, PathBuf};

use super::run::Git;
use crate::util::files::children;

/// The name of the file in which Friday stores [`super::worktree::WorktreeNotes`]. It is in the worktree's git
/// directory.
pub const NOTES_FILE: &str = "friday.json";
/// The name of the file that records the main checkout's path. The file is next to the notes file. It only exists if
/// the main checkout's `.git` is a file instead of the repository itself.
pub const MAIN_CHECKOUT_FILE: &str = "friday-main-checkout";

/// Returns the root of the checkout that contains `dir`.
pub fn checkout_top(dir: &Path) -> Option<&Path> {
    dir.ancestors().find(|top| top.join(".git").exists())
}

/// Returns the git directory of the checkout whose root is `dir`.
pub fn git_dir(dir: &Path) -> Option<PathBuf> {
    let dot_git = dir.join(".git");
    if dot_git.is_dir() {
        return Some(dot_git);
    }
    Some(dir.join(read_small_file(&dot_git)?.strip_prefix("gitdir: ")?))
}

/// The file mode that git records for a submodule.
pub const SUBMODULE_MODE: &str = "160000";

/// Returns true if the submodule at `dir` is checked out.
pub fn is_checked_out(dir: &Path) -> bool {
    dir.join(".git").exists() && !dir.is_symlink()
}

/// Reads a regular file of under 1 MiB. Anything else gives `None`, because reading a pipe would block.
pub fn read_small_file(file: &Path) -> Option<String> {
    file.metadata()
        .ok()
        .filter(|found| found.is_file() && found.len() < 1 << 20)?;
    Some(fs::read_to_string(file).ok()?.trim_end_matches(['\r', '\n']).to_owned())
}

/// Returns the branch that is checked out at or above `dir`. If HEAD is detached, returns the start of its commit id.
pub fn branch(dir: &Path) -> Option<String> {
    let head = read_small_file(&dir.ancestors().find_map(git_dir)?.join("HEAD"))?;
    let name = head.strip_prefix("ref: refs/heads/").or_else(|| head.get(..7))?;
    if name != ".invalid" {
        return Some(name.to_owned());
    }
    // In a repository that uses the reftable format, the `HEAD` file has only a placeholder, so ask git.
    let git = Git::for_preview(dir);
    let name = git.line(&["branch", "--show-current"]).ok()?;
    if name.is_empty() {
        return git.commit("HEAD")?.get(..7).map(str::to_owned);
    }
    Some(name)
}

/// Works like [`branch`], but during a rebase, which detaches HEAD, it returns the branch that is being rebased.
pub fn shown_branch(dir: &Path) -> Option<String> {
    let own = dir.ancestors().find_map(git_dir)?;
    let rebased = ["rebase-merge/head-name", "rebase-apply/head-name"]
        .iter()
        .find_map(|file| {
            Some(
                read_small_file(&own.join(file))?
                    .strip_prefix("refs/heads/")?
                    .to_owned(),
            )
        });
    rebased.or_else(|| branch(dir))
}

/// Returns the root of the main checkout, if `dir` is the root of one of the repository's other worktrees.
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
        return shared.parent().map(Path::to_owned);
    }
    // The repository is a submodule, or was made with `--separate-git-dir`.
    let recorded = read_small_file(&own.join(MAIN_CHECKOUT_FILE));
    recorded.and_then(|main| confirmed(main.as_ref(), shared)).or_else(|| {
        let main = Git::for_preview(shared).line(&["--git-dir=.", "rev-parse", "--show-toplevel"]);
        confirmed(main.ok()?.as_ref(), shared)
    })
}

/// Returns the worktree that the git directory `own` belongs to.
fn worktree_of(own: &Path) -> Option<PathBuf> {
    confirmed(own.join(read_small_file(&own.join("gitdir"))?).parent()?, own)
}

/// Returns the real path of `checkout` if the checkout points back to the git directory `own`.
///
/// Any folder can claim to belong to a repository, and any repository can claim a folder. If the user trusts a
/// repository, its worktrees are trusted too. So the folder and the repository must point to each other.
fn confirmed(checkout: &Path, own: &Path) -> Option<PathBuf> {
    let checkout = checkout.canonicalize().ok()?;
    (git_dir(&checkout)?.canonicalize().ok()? == own).then_some(checkout)
}

/// Returns the worktree that serves as a bare repository's main checkout. The worktree of the default branch is
/// preferred. The next choice is a worktree that the user made.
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

/// Given a folder in a worktree, returns the same folder in the main checkout.
pub fn in_main_checkout(dir: &Path) -> Option<PathBuf> {
    let top = checkout_top(dir)?;
    Some(
        main_checkout(top)?
            .join(dir.strip_prefix(top).ok()?)
            .components()
            .collect(),
    )
}

/// Returns the name by which the user knows the main checkout `main`.
///
/// A bare repository is either named `NAME.git`, or is a hidden folder inside the project's folder. In the second case,
/// the name is that of the project's folder.
pub fn checkout_name(main: &Path) -> String {
    let named = main
        .ancestors()
        .find(|dir| !dir.ends_with(".bare") && !dir.ends_with(".git"));
    let name = named.and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    name.trim_end_matches(".git").to_owned()
}
