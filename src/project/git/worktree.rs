//! Making and removing worktrees.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::run::Git;
use crate::paths;
use crate::text::{head_and_tail, one_line};

pub struct Worktree {
    pub path: PathBuf,
    /// `None` on a detached commit.
    pub branch: Option<String>,
}

/// The main checkout comes first.
pub fn list(dir: &Path) -> Result<Vec<Worktree>> {
    let listing = Git::repository(dir)?.run(&["worktree", "list", "--porcelain", "-z"])?;
    let worktree = |record: &str| {
        let field = |name| record.split('\0').find_map(|field| field.strip_prefix(name));
        Some(Worktree { path: field("worktree ")?.into(), branch: field("branch refs/heads/").map(str::to_owned) })
    };
    Ok(listing.split("\0\0").filter_map(worktree).collect())
}

/// The worktree of `branch` under `home`, which is made if need be, and the branch with it.
pub fn add(dir: &Path, branch: &str, home: &Path) -> Result<PathBuf> {
    let (all, git) = (list(dir)?, Git::at(dir));
    let reference = format!("refs/heads/{branch}");
    let is_name = !branch.starts_with('-')
        && !["HEAD", "@"].contains(&branch)
        && git.run(&["check-ref-format", &reference]).is_ok();
    ensure!(is_name, "\"{}\" cannot be a branch's name. Use one like fix-login.", one_line(branch));
    ensure!(git.run(&["rev-parse", "--verify", "HEAD"]).is_ok(), "This repository has no commits yet. Make one first.");
    paths::create_private_dir(home)?;
    let home = home.canonicalize()?;
    if let Some(Worktree { path, .. }) = all.iter().find(|worktree| worktree.branch.as_deref() == Some(branch)) {
        match (path.starts_with(&home), path.exists()) {
            (true, true) => return Ok(path.clone()),
            // Deleted from outside; git still counts the branch as checked out there.
            (true, false) => _ = git.run(&["worktree", "remove", "--", &path.to_string_lossy()])?,
            (false, _) => bail!(
                "The branch {branch} is checked out in \"{}\". Go there with /project, or name another.",
                path.display()
            ),
        }
    }

    let main = &all.first().context("git lists no checkout.")?.path;
    let repository = main.file_name().unwrap_or_default().to_string_lossy();
    let parent = home.join(format!("{repository}-{:08x}", paths::fingerprint(main) as u32));
    let slug =
        branch[..branch.floor_char_boundary(80)].replace(|c: char| !(c.is_alphanumeric() || "._".contains(c)), "-");
    let is_free = |path: &PathBuf| {
        !path.exists()
            && all.iter().all(|worktree| worktree.path != *path || worktree.branch.as_deref() == Some(branch))
    };
    let names =
        (1..).map(
            |number| if number == 1 { format!("{repository}@{slug}") } else { format!("{repository}@{slug}-{number}") },
        );
    let path = names.map(|name| parent.join(name)).find(is_free).unwrap_or_default();
    let place = path.to_str().context("The folder for worktrees has a name that is not UTF-8. Set XDG_DATA_HOME.")?;

    let exists = git.run(&["show-ref", "--verify", &reference]).is_ok()
        || !git.run(&["for-each-ref", "--count=1", &format!("refs/remotes/*/{branch}")])?.is_empty();
    match exists {
        true => git.run(&["worktree", "add", "--", place, branch])?,
        false => git.run(&["worktree", "add", "-b", branch, "--", place])?,
    };
    Ok(path)
}

/// The files that removing the worktree would delete without a word from git.
/// Fails when there is work that would be lost.
pub fn overlooked_files(dir: &Path) -> Result<Vec<String>> {
    let git = Git::at(dir);
    let changes = git.run(&["status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none"])?;
    ensure!(
        changes.is_empty(),
        "Not removed: this would be lost. Commit or delete it first.\n{}",
        head_and_tail(changes.trim_end(), 2000)
    );
    let holders =
        git.run(&["for-each-ref", "--count=1", "--contains=HEAD", "refs/heads", "refs/remotes", "refs/tags"])?;
    ensure!(
        !holders.is_empty(),
        "Not removed: its commits are on no branch, and would be lost. `git switch -c NAME` keeps them."
    );

    let ignored = git.run(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"])?;
    // Git was told not to look for changes in these.
    let tracked = git.run(&["ls-files", "-z", "-v"])?;
    let unwatched = tracked
        .split('\0')
        .filter_map(|line| line.strip_prefix(['h', 's', 'S'])?.get(1..))
        .filter(|file| dir.join(file).exists());
    Ok(ignored.split_terminator('\0').chain(unwatched).map(one_line).collect())
}

/// Without `--force`, so that git has the last word on what is safe.
pub fn remove(main: &Path, worktree: &Path) -> Result<()> {
    Git::at(main).run(&["worktree", "remove", "--", &worktree.to_string_lossy()]).map(drop)
}
