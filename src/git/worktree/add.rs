//! Finds the branch that a name stands for, and makes its worktree.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::thread;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::base::current_branch;
use super::branches::delete_branch;
use super::list::{Worktree, list};
use super::notes::WorktreeNotes;
use crate::git::checkout::{MAIN_CHECKOUT_FILE, git_dir, read_small_file};
use crate::git::checkout_name;
use crate::git::run::Git;
use crate::model::is_own_worktree;
use crate::util::files::{Durability, cannot_write, create_private_dir, fingerprint, write_private};
use crate::util::process::joined;
use crate::util::shell::Environment;
use crate::util::text::one_line;

pub enum Resolved {
    Worktree(WorktreePlan),
    /// Several remotes have a branch with the requested name. The list has the names of those remote branches.
    OneOf(Vec<String>),
}

pub struct WorktreePlan {
    pub path: PathBuf,
    pub branch: String,
    /// True if the branch comes from a remote, so it may contain a stranger's code.
    pub is_remote: bool,
    pub is_prepared: bool,
    step: AddStep,
    /// The branch that is checked out where the user ran the command.
    base: Option<String>,
    main: PathBuf,
}

enum AddStep {
    /// The worktree exists already.
    None,
    /// The worktree's folder was deleted, but git still counts the branch as checked out there.
    Replace,
    /// Check out a branch that exists.
    CheckOut,
    /// Create the branch from this remote branch.
    Track(String),
    /// Create the branch at this commit.
    Begin(String),
}

/// Maps the full name of each ref to the remote that it follows.
struct References(HashMap<String, String>);

impl References {
    /// Lists the refs whose last component is the same as that of `name`.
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

    /// Lists the remote branches of this name, such as `origin/BRANCH`, in alphabetical order.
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

/// Finds the worktree of the branch `name` under `home`, or plans a new one there.
pub fn plan(dir: &Path, name: &str, home: &Path) -> Result<Resolved> {
    plan_with_label(dir, name, None, home)
}

/// Works like [`plan`]. If `label` is given, the folder of a new worktree is named after it, and not after the branch.
pub fn plan_with_label(dir: &Path, name: &str, label: Option<&str>, home: &Path) -> Result<Resolved> {
    let git = Git::at(dir);
    let name = name.strip_prefix("refs/heads/").unwrap_or(name);
    // Each query starts a git process, and the user is waiting, so run the independent queries at the same time.
    let (all, references, head, base) = thread::scope(|scope| {
        let references = scope.spawn(|| References::like(Git::at(dir), name));
        let head = scope.spawn(|| Git::at(dir).commit("HEAD"));
        let base = scope.spawn(|| current_branch(Git::at(dir)));
        (list(dir), joined(references), joined(head), joined(base))
    });
    let all = all?;
    let references = references?;
    let main = &all.first().context("Git lists no checkout.")?.path;
    let (branch, tracked) = resolve(git, &references, name)?;
    ensure!(
        is_branch_name(git, branch),
        "\"{}\" cannot be a branch's name. Use a name such as fix-login.",
        one_line(name)
    );
    let mut step = match (tracked, &references.on_remotes(branch)[..]) {
        _ if references.has("heads", branch) => AddStep::CheckOut,
        (Some(tracked), _) => AddStep::Track(tracked.to_owned()),
        (None, []) => AddStep::Begin(head.context("This repository has no commits yet. Make a commit first.")?),
        (None, [only]) => AddStep::Track(only.clone()),
        (None, several) => return Ok(Resolved::OneOf(several.to_vec())),
    };
    let is_remote = matches!(step, AddStep::Track(_)) || references.follows_remote(branch);
    create_private_dir(home)?;
    let home = home.canonicalize()?;
    let path = match all.iter().find(|worktree| worktree.branch.as_deref() == Some(branch)) {
        Some(Worktree { path, .. }) if path.starts_with(&home) || is_own_worktree(path) => {
            step = if path.exists() { AddStep::None } else { AddStep::Replace };
            ensure!(
                !path.exists() || is_fully_checked_out(path),
                "Git has not finished checking out the worktree of {branch}. If git was interrupted, run \
                 `git worktree remove --force --force {}` and try again.",
                shell_words::quote(&path.to_string_lossy())
            );
            path.clone()
        }
        Some(Worktree { path, .. }) => bail!(
            "The branch {branch} is checked out in \"{}\". Go there with /project, or name another branch.",
            path.display()
        ),
        None => unused_path(&all, main, label.unwrap_or(branch), &home),
    };
    let is_prepared = matches!(step, AddStep::None) && !WorktreeNotes::of(&path).is_unprepared;
    Ok(Resolved::Worktree(WorktreePlan {
        path,
        branch: branch.to_owned(),
        is_remote,
        is_prepared,
        step,
        base,
        main: main.clone(),
    }))
}

fn is_branch_name(git: Git, name: &str) -> bool {
    if name.starts_with('-') || ["", "HEAD", "@"].contains(&name) {
        return false;
    }
    // Most names are so plain that git need not be started to judge them.
    name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_')
        || git.run(&["check-ref-format", &format!("refs/heads/{name}")]).is_ok()
}

/// Returns the local branch that `name` refers to. If `name` is a remote branch, also returns that remote branch.
fn resolve<'a>(git: Git, references: &References, name: &'a str) -> Result<(&'a str, Option<&'a str>)> {
    if references.has("heads", name) {
        return Ok((name, None));
    }
    ensure!(
        !references.has("tags", name.trim_start_matches("refs/tags/")),
        "\"{}\" is a tag. Give a branch name, or create a branch from the tag with `git branch NAME TAG`.",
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
        "There is no remote branch {}. If the branch is new, run `git fetch` first.",
        one_line(tracked)
    );
    ensure!(
        !references.has("heads", branch)
            || git.is_ancestor(&format!("refs/remotes/{tracked}"), &format!("refs/heads/{branch}")),
        "The local branch {branch} lacks commits of {tracked}. Update the local branch first. \
         To use it without updating, run /worktree {branch}"
    );
    Ok((branch, Some(tracked)))
}

fn unused_path(all: &[Worktree], main: &Path, branch: &str, home: &Path) -> PathBuf {
    let repository = checkout_name(main);
    let parent = home.join(format!("{repository}-{:08x}", fingerprint(main) as u32));
    let slug =
        branch[..branch.floor_char_boundary(80)].replace(|c: char| !(c.is_alphanumeric() || "._".contains(c)), "-");
    let suffixes = [String::new()]
        .into_iter()
        .chain((2..).map(|number| format!("-{number}")));
    let mut places = suffixes.map(|suffix| parent.join(format!("{repository}@{slug}{suffix}")));
    places
        .find(|path| !path.exists() && all.iter().all(|worktree| worktree.path != *path))
        .unwrap_or_default()
}

/// Returns true if git has finished creating the worktree. Git locks a new worktree until its files are written, and
/// writes the index last.
fn is_fully_checked_out(top: &Path) -> bool {
    git_dir(top).is_some_and(|own| {
        own.join("index").exists() && read_small_file(&own.join("locked")).as_deref() != Some("initializing")
    })
}

/// Makes the planned worktree from the checkout at `dir`. If this fails, no part of the worktree is left.
///
/// Returns the error of a post-checkout hook that failed. The worktree is complete in that case.
pub fn add(dir: &Path, plan: &WorktreePlan, env: &Environment) -> Result<Option<String>> {
    let WorktreePlan { path, branch, step, .. } = plan;
    let git = Git::for_user(dir, env);
    let folder = path
        .to_str()
        .context("The path of the folder for worktrees is not UTF-8. Set XDG_DATA_HOME to another folder.")?;
    // The commit or remote branch that a new branch is created from.
    let source = match step {
        AddStep::None => return Ok(None),
        AddStep::Replace => {
            git.run(&["worktree", "remove", "--", folder])?;
            None
        }
        AddStep::CheckOut => None,
        AddStep::Track(tracked) => Some(format!("refs/remotes/{tracked}")),
        AddStep::Begin(commit) => Some(commit.clone()),
    };
    let notes = WorktreeNotes {
        base: plan.base.clone(),
        created_branch: source.is_some().then(|| branch.clone()),
        start: source.clone().filter(|_| matches!(step, AddStep::Begin(_))),
        is_unprepared: true,
        ..WorktreeNotes::default()
    };
    // If two requests run at once, only one can create the folder. So a request that fails never removes the other
    // request's worktree.
    fs::create_dir_all(path.parent().unwrap_or(path)).with_context(|| cannot_write(path))?;
    fs::create_dir(path).with_context(|| format!("Cannot create \"{folder}\". Try again"))?;
    let added = match &source {
        Some(source) => git.run(&["worktree", "add", "--quiet", "-b", branch, "--", folder, source]),
        None => git.run(&["worktree", "add", "--quiet", "--", folder, branch]),
    };
    let hook_error = match added {
        Ok(_) => None,
        Err(error) if is_fully_checked_out(path) => Some(format!("{error:#}")),
        Err(error) => {
            _ = git.run(&["worktree", "remove", "--force", "--force", "--", folder]);
            _ = fs::remove_dir_all(path);
            let start = source.and_then(|source| git.commit(&source));
            let deleted = start.and_then(|start| delete_branch(git, branch, &start).ok());
            let deleted = deleted.map(|deleted| format!("\n{deleted}")).unwrap_or_default();
            return Err(anyhow!(
                "The worktree was not made, because git failed or was interrupted. {error:#}{deleted}"
            ));
        }
    };
    WorktreeNotes::update(path, |stored| *stored = notes)?;
    record_main_checkout(plan)?;
    Ok(hook_error)
}

/// Records where the main checkout is, if the repository's own path does not show that.
fn record_main_checkout(WorktreePlan { main, path, .. }: &WorktreePlan) -> Result<()> {
    if main.join(".git").is_file()
        && let Some(own) = git_dir(path)
    {
        write_private(
            &own.join(MAIN_CHECKOUT_FILE),
            main.as_os_str().as_encoded_bytes(),
            Durability::Cached,
        )?;
    }
    Ok(())
}
