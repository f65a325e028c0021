//! Lists a repository's checkouts.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::git::checkout::{checkout_top, main_checkout};
use crate::git::run::Git;
use crate::util::files::is_same_dir;

pub struct Worktree {
    pub path: PathBuf,
    /// The branch that is checked out, or `None` if HEAD is detached.
    pub branch: Option<String>,
    pub is_bare: bool,
}

/// Lists the checkouts of the repository that contains `dir`. The main checkout, or the bare repository, comes first.
pub fn list(dir: &Path) -> Result<Vec<Worktree>> {
    // `-z` is not used, because it needs git 2.36. A path can contain a newline, so the parser finds the end of a path
    // by looking for the `HEAD` or `bare` line after it.
    let listing = match Git::at(dir).run(&["worktree", "list", "--porcelain"]) {
        Ok(listing) => listing,
        // If `dir` is not in a repository, `Git::repository` returns a clearer error.
        Err(error) => return Git::repository(dir).and(Err(error)),
    };
    let parse = |record: &str| {
        let (path, fields) = record.rsplit_once("\nHEAD ").or_else(|| record.rsplit_once("\nbare"))?;
        let branch = fields
            .lines()
            .find_map(|field| field.strip_prefix("branch refs/heads/"));
        Some(Worktree {
            path: path.into(),
            branch: branch.map(str::to_owned),
            is_bare: !record.contains("\nHEAD "),
        })
    };
    let mut all: Vec<_> = format!("\n\n{listing}")
        .split("\n\nworktree ")
        .filter_map(parse)
        .collect();
    // If the repository is kept elsewhere, as a submodule's is, git lists the git directory as the main checkout.
    // Replace that path with the real main checkout.
    if let Some((first, others)) = all.split_first_mut()
        && !first.is_bare
        && !first.path.join(".git").exists()
        && let Some(top) = checkout_top(dir)
    {
        if !others.iter().any(|other| is_same_dir(&other.path, top)) {
            first.path = top.canonicalize()?;
        } else if let Some(main) = main_checkout(top) {
            first.path = main;
        }
    }
    Ok(all)
}

/// Asks git to confirm that `main` and `top` are checkouts of one repository, before Friday changes either of them.
pub fn check_same_repository(main: &Path, top: &Path) -> Result<()> {
    let repository = |dir: &Path| anyhow::Ok(dir.join(Git::at(dir).line(&["rev-parse", "--git-common-dir"])?));
    ensure!(
        is_same_dir(&repository(main)?, &repository(top)?),
        "Git does not know this folder as a worktree of \"{}\". Run `git worktree repair`.",
        main.display()
    );
    Ok(())
}
