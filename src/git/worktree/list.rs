//! A repository's checkouts.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::git::run::Git;

pub struct Worktree {
    pub path: PathBuf,
    /// `None` on a detached commit.
    pub branch: Option<String>,
    pub is_bare: bool,
}

/// The main checkout, or the bare repository, comes first.
pub fn list(dir: &Path) -> Result<Vec<Worktree>> {
    // Git has `-z` only from 2.36, and without it a path can hold a line end. The line after a path tells where it ends.
    let listing = Git::repository(dir)?.run(&["worktree", "list", "--porcelain"])?;
    let worktree = |record: &str| {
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
    Ok(format!("\n\n{listing}")
        .split("\n\nworktree ")
        .filter_map(worktree)
        .collect())
}
