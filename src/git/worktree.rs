//! Making and removing worktrees.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::run::Git;
use crate::util::files::{create_private_dir, fingerprint};
use crate::util::text::{head_and_tail, one_line};

pub struct Worktree {
    pub path: PathBuf,
    /// `None` on a detached commit.
    pub branch: Option<String>,
}

/// The main checkout comes first.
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
        })
    };
    Ok(format!("\n\n{listing}")
        .split("\n\nworktree ")
        .filter_map(worktree)
        .collect())
}

pub fn has_branch(dir: &Path, name: &str) -> bool {
    has_reference(Git::at(dir), &format!("refs/heads/{name}"))
}

fn has_reference(git: Git, reference: &str) -> bool {
    git.run(&["show-ref", "--verify", reference]).is_ok()
}

/// The local branch that a name stands for, and the remote branch that it is to start from.
fn resolve_branch<'a>(git: Git, name: &'a str) -> Result<(&'a str, Option<String>)> {
    let name = name.strip_prefix("refs/heads/").unwrap_or(name);
    if has_reference(git, &format!("refs/heads/{name}")) {
        return Ok((name, None));
    }
    ensure!(
        !has_reference(git, &format!("refs/tags/{}", name.trim_start_matches("refs/tags/"))),
        "\"{}\" is a tag. Name a branch, or make one from it with `git branch NAME TAG`.",
        one_line(name)
    );
    let tracking = name
        .strip_prefix("refs/remotes/")
        .or(name.strip_prefix("remotes/"))
        .unwrap_or(name);
    let remotes = git.run(&["remote"])?;
    let branches = remotes
        .lines()
        .filter_map(|remote| tracking.strip_prefix(remote)?.strip_prefix('/'));
    let start = format!("refs/remotes/{tracking}");
    let is_fetched = has_reference(git, &start);
    let without_remote = if is_fetched {
        tracking.split_once('/').map(|(_, branch)| branch)
    } else {
        None
    };
    let Some(branch) = branches.min_by_key(|branch| branch.len()).or(without_remote) else {
        return Ok((name, None));
    };
    ensure!(
        is_fetched,
        "There is no remote branch {}. `git fetch` brings new ones.",
        one_line(tracking)
    );
    let local = format!("refs/heads/{branch}");
    if !has_reference(git, &local) {
        return Ok((branch, Some(start)));
    }
    ensure!(
        git.run(&["merge-base", "--is-ancestor", &start, &local]).is_ok(),
        "The local branch {branch} lacks commits of {tracking}. Update it first, or go to it as it is with /worktree {branch}"
    );
    Ok((branch, None))
}

/// The worktree of the branch `name` under `home`, which is made if need be, and the branch with it.
pub fn add(dir: &Path, name: &str, home: &Path) -> Result<PathBuf> {
    let (all, git) = (list(dir)?, Git::at(dir));
    let (branch, start) = resolve_branch(git, name)?;
    let reference = format!("refs/heads/{branch}");
    let is_name = !branch.starts_with('-')
        && !["HEAD", "@"].contains(&branch)
        && git.run(&["check-ref-format", &reference]).is_ok();
    ensure!(
        is_name,
        "\"{}\" cannot be a branch's name. Use one like fix-login.",
        one_line(name)
    );
    ensure!(
        git.run(&["rev-parse", "--verify", "HEAD"]).is_ok(),
        "This repository has no commits yet. Make one first."
    );
    create_private_dir(home)?;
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
    let parent = home.join(format!("{repository}-{:08x}", fingerprint(main) as u32));
    let slug =
        branch[..branch.floor_char_boundary(80)].replace(|c: char| !(c.is_alphanumeric() || "._".contains(c)), "-");
    let is_free = |path: &PathBuf| {
        !path.exists()
            && all
                .iter()
                .all(|worktree| worktree.path != *path || worktree.branch.as_deref() == Some(branch))
    };
    let names = (1..).map(|number| {
        if number == 1 {
            format!("{repository}@{slug}")
        } else {
            format!("{repository}@{slug}-{number}")
        }
    });
    let path = names.map(|name| parent.join(name)).find(is_free).unwrap_or_default();
    let place = path
        .to_str()
        .context("The folder for worktrees has a name that is not UTF-8. Set XDG_DATA_HOME.")?;

    let exists = has_reference(git, &reference)
        || !git
            .run(&["for-each-ref", "--count=1", &format!("refs/remotes/*/{branch}")])?
            .is_empty();
    match start {
        Some(start) => git.run(&["worktree", "add", "-b", branch, "--", place, &start])?,
        None if exists => git.run(&["worktree", "add", "--", place, branch])?,
        None => git.run(&["worktree", "add", "-b", branch, "--", place])?,
    };
    if let Some(base) = super::checkout::branch(dir) {
        super::base::remember(&path, &base)?;
    }
    Ok(path)
}

/// The files that removing the worktree would delete without a word from git.
/// Fails when there is work that would be lost.
pub fn files_lost_on_removal(dir: &Path) -> Result<Vec<String>> {
    let git = Git::at(dir);
    let changes = git.run(&[
        "status",
        "--porcelain",
        "--untracked-files=normal",
        "--ignore-submodules=none",
    ])?;
    ensure!(
        changes.is_empty(),
        "Not removed: this would be lost. Commit or delete it first.\n{}",
        head_and_tail(changes.trim_end(), 2000)
    );
    let holders = git.run(&[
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

    let ignored = git.run(&[
        "ls-files",
        "-z",
        "--others",
        "--ignored",
        "--exclude-standard",
        "--directory",
    ])?;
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
    Git::at(main)
        .run(&["worktree", "remove", "--", &worktree.to_string_lossy()])
        .map(drop)
}
