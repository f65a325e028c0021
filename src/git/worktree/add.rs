//! Finding the branch that a name stands for, and making its worktree.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::list::{Worktree, list};
use super::notes::WorktreeNotes;
use crate::git::checkout;
use crate::git::run::Git;
use crate::util::files::{create_private_dir, fingerprint};
use crate::util::shell::Environment;
use crate::util::text::one_line;

pub enum Resolved {
    Worktree(WorktreePlan),
    /// The name is that of a branch on several remotes: these.
    OneOf(Vec<String>),
}

pub struct WorktreePlan {
    pub path: PathBuf,
    pub branch: String,
    /// The branch comes from a remote, so it may be a stranger's code.
    pub is_remote: bool,
    pub is_prepared: bool,
    work: AddStep,
}

enum AddStep {
    None,
    /// It was deleted from outside, and git still counts the branch as checked out there.
    Replace,
    CheckOut,
    /// From this remote branch.
    Track(String),
    /// From this commit.
    Begin(String),
}

/// Each reference, with the remote that it follows.
struct References(HashMap<String, String>);

impl References {
    /// Those that end as `name` does.
    fn like(git: Git, name: &str) -> Result<Self> {
        let last = name.rsplit('/').next().unwrap_or(name);
        let listing = git.run(&[
            "for-each-ref",
            "--format=%(refname) %(upstream:remotename)",
            &format!("refs/**/{last}"),
        ])?;
        let pairs = listing.lines().filter_map(|line| line.split_once(' '));
        Ok(Self(
            pairs
                .map(|(name, remote)| (name.to_owned(), remote.to_owned()))
                .collect(),
        ))
    }

    fn has(&self, kind: &str, name: &str) -> bool {
        self.0.contains_key(&format!("refs/{kind}/{name}"))
    }

    fn follows_remote(&self, branch: &str) -> bool {
        self.0
            .get(&format!("refs/heads/{branch}"))
            .is_some_and(|remote| !["", "."].contains(&remote.as_str()))
    }

    /// Such as `origin/BRANCH`, in order.
    fn on_remotes(&self, branch: &str) -> Vec<String> {
        let remote = self.0.keys().filter_map(|name| name.strip_prefix("refs/remotes/"));
        let mut found: Vec<_> = remote
            .filter(|name| name.split_once('/').is_some_and(|(_, it)| it == branch))
            .map(str::to_owned)
            .collect();
        found.sort();
        found
    }
}

pub fn has_branch(dir: &Path, name: &str) -> bool {
    Git::at(dir)
        .run(&["show-ref", "--verify", &format!("refs/heads/{name}")])
        .is_ok()
}

/// Where under `home` the worktree of `name` is, or is to be.
pub fn plan(dir: &Path, name: &str, home: &Path) -> Result<Resolved> {
    let (all, git) = (list(dir)?, Git::at(dir));
    let name = name.strip_prefix("refs/heads/").unwrap_or(name);
    let references = References::like(git, name)?;
    let (branch, tracked) = resolve(git, &references, name)?;
    let is_name = !branch.starts_with('-')
        && !["HEAD", "@"].contains(&branch)
        && git.run(&["check-ref-format", &format!("refs/heads/{branch}")]).is_ok();
    ensure!(
        is_name,
        "\"{}\" cannot be a branch's name. Use one like fix-login.",
        one_line(name)
    );
    let mut work = match (tracked, &references.on_remotes(branch)[..]) {
        _ if references.has("heads", branch) => AddStep::CheckOut,
        (Some(tracked), _) => AddStep::Track(tracked.to_owned()),
        (None, []) => AddStep::Begin(
            git.commit("HEAD")
                .context("This repository has no commits yet. Make one first.")?,
        ),
        (None, [only]) => AddStep::Track(only.clone()),
        (None, several) => return Ok(Resolved::OneOf(several.to_vec())),
    };
    let is_remote = matches!(work, AddStep::Track(_)) || references.follows_remote(branch);
    create_private_dir(home)?;
    let home = home.canonicalize()?;
    let path = match all.iter().find(|worktree| worktree.branch.as_deref() == Some(branch)) {
        Some(Worktree { path, .. }) if path.starts_with(&home) => {
            work = if path.exists() { AddStep::None } else { AddStep::Replace };
            path.clone()
        }
        Some(Worktree { path, .. }) => bail!(
            "The branch {branch} is checked out in \"{}\". Go there with /project, or name another.",
            path.display()
        ),
        None => free_place(&all, branch, &home)?,
    };
    let is_prepared = matches!(work, AddStep::None) && !WorktreeNotes::of(&path).is_unprepared;
    Ok(Resolved::Worktree(WorktreePlan {
        path,
        branch: branch.to_owned(),
        is_remote,
        is_prepared,
        work,
    }))
}

/// The local branch that a name stands for, and the remote branch that it names.
fn resolve<'a>(git: Git, references: &References, name: &'a str) -> Result<(&'a str, Option<&'a str>)> {
    if references.has("heads", name) {
        return Ok((name, None));
    }
    ensure!(
        !references.has("tags", name.trim_start_matches("refs/tags/")),
        "\"{}\" is a tag. Name a branch, or make one from it with `git branch NAME TAG`.",
        one_line(name)
    );
    let tracked = name
        .strip_prefix("refs/remotes/")
        .or(name.strip_prefix("remotes/"))
        .unwrap_or(name);
    let Some((_, after_slash)) = tracked.split_once('/') else {
        return Ok((name, None));
    };
    let remotes = git.run(&["remote"])?;
    let branches = remotes
        .lines()
        .filter_map(|remote| tracked.strip_prefix(remote)?.strip_prefix('/'));
    let is_fetched = references.has("remotes", tracked);
    let Some(branch) = branches
        .min_by_key(|branch| branch.len())
        .or(is_fetched.then_some(after_slash))
    else {
        return Ok((name, None));
    };
    ensure!(
        is_fetched,
        "There is no remote branch {}. `git fetch` brings new ones.",
        one_line(tracked)
    );
    ensure!(
        !references.has("heads", branch)
            || git.is_ancestor(&format!("refs/remotes/{tracked}"), &format!("refs/heads/{branch}")),
        "The local branch {branch} lacks commits of {tracked}. Update it first, or go to it as it is with /worktree {branch}"
    );
    Ok((branch, Some(tracked)))
}

fn free_place(all: &[Worktree], branch: &str, home: &Path) -> Result<PathBuf> {
    let main = &all.first().context("git lists no checkout.")?.path;
    // A bare repository is `NAME.git`, or hides in its project's folder.
    let named = main
        .ancestors()
        .find(|dir| !dir.ends_with(".bare") && !dir.ends_with(".git"));
    let repository = named.and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    let repository = repository.trim_end_matches(".git");
    let parent = home.join(format!("{repository}-{:08x}", fingerprint(main) as u32));
    let slug =
        branch[..branch.floor_char_boundary(80)].replace(|c: char| !(c.is_alphanumeric() || "._".contains(c)), "-");
    let suffixes = [String::new()]
        .into_iter()
        .chain((2..).map(|number| format!("-{number}")));
    let mut places = suffixes.map(|suffix| parent.join(format!("{repository}@{slug}{suffix}")));
    Ok(places
        .find(|path| !path.exists() && all.iter().all(|worktree| worktree.path != *path))
        .unwrap_or_default())
}

/// Returns what a hook said as it failed. The worktree is whole then too.
pub fn add(
    dir: &Path,
    WorktreePlan { path, branch, work, .. }: &WorktreePlan,
    env: &Environment,
) -> Result<Option<String>> {
    let git = Git::for_user(dir, env);
    let place = path
        .to_str()
        .context("The folder for worktrees has a name that is not UTF-8. Set XDG_DATA_HOME.")?;
    if let AddStep::Replace = work {
        git.run(&["worktree", "remove", "--", place])?;
    }
    let add = |arguments: &[&str]| git.run(&[&["worktree", "add", "--quiet"], arguments].concat());
    let (added, start) = match work {
        AddStep::None => return Ok(None),
        AddStep::Replace | AddStep::CheckOut => (add(&["--", place, branch]), None),
        AddStep::Track(tracked) => (
            add(&["-b", branch, "--", place, &format!("refs/remotes/{tracked}")]),
            None,
        ),
        AddStep::Begin(commit) => (add(&["-b", branch, "--", place, commit]), Some(commit.clone())),
    };
    let complaint = match added {
        Ok(_) => None,
        Err(error) if path.join(".git").exists() => Some(format!("{error:#}")),
        Err(error) => return Err(error),
    };
    WorktreeNotes::update(path, |notes| {
        *notes = WorktreeNotes {
            base: checkout::branch(dir),
            start,
            is_unprepared: true,
            ..WorktreeNotes::default()
        }
    })?;
    Ok(complaint)
}
