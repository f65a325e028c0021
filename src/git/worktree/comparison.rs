//! Compares a branch with its base: which commits are the branch's own, and whether the base has their changes.
//!
//! `/land`, `/worktree`, `/worktree remove` and `/diff branch` all get their answers here, so they always agree.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::base::{base_branch, branch_commit, current_branch};
use super::merge::{Merge, merge, tree_of};
use super::notes::WorktreeNotes;
use crate::git::checkout::checkout_top;
use crate::git::run::Git;

pub struct Commit {
    pub id: String,
    pub parents: Vec<String>,
    /// The short id and the subject.
    pub summary: String,
}

/// A local or remote branch, and the commit that it is at.
pub struct Tip {
    pub name: String,
    pub commit: String,
}

/// Each list of commits has the newest first. Together, the lists are all the commits of `head` that the base lacks.
pub struct Comparison<'a> {
    git: Git<'a>,
    pub head: String,
    pub base: Tip,
    /// The remote branch that the base follows.
    pub upstream: Option<Tip>,
    pub own: Vec<Commit>,
    /// The commits that the branch got from the base's upstream.
    pub from_upstream: Vec<Commit>,
    /// The commits that the branch got from the base, and that the base has since amended or dropped.
    pub dropped: Vec<Commit>,
    /// The newest commits under the branch's own. There is usually one, and none if the histories are unrelated.
    pub starts: Vec<String>,
}

impl<'a> Comparison<'a> {
    /// Compares the checkout that contains `dir` with `base`. `git` runs in that checkout, which is on `branch`.
    pub fn of_checkout(git: Git<'a>, dir: &Path, branch: Option<&str>, base: &str) -> Result<Self> {
        let head = git.commit("HEAD").context("This branch has no commits yet.")?;
        let notes = checkout_top(dir).map(WorktreeNotes::of).unwrap_or_default();
        // A branch that Friday did not start from this base may exist to keep commits that were taken off the base.
        let began_on_base = notes.start.is_some()
            && notes.base.as_deref() == Some(base)
            && branch.is_none_or(|branch| notes.has_created(git, branch));
        let once_on_base = if began_on_base {
            once_on_base(git, base, &notes)?
        } else {
            HashSet::new()
        };
        Self::new(git, head, base, &once_on_base)
    }

    /// Compares `head` with `base`, and counts commits that the base has dropped as the branch's own.
    pub fn of_commit(git: Git<'a>, head: &str, base: &str) -> Result<Self> {
        Self::new(git, head.to_owned(), base, &HashSet::new())
    }

    fn new(git: Git<'a>, head: String, base: &str, once_on_base: &HashSet<String>) -> Result<Self> {
        let base = Tip {
            name: base.to_owned(),
            commit: branch_commit(git, base).with_context(|| format!("The branch {base} no longer exists."))?,
        };
        let upstream = upstream_of(git, &base.name);
        let mut others = vec![base.commit.as_str()];
        others.extend(upstream.iter().map(|upstream| upstream.commit.as_str()));
        let unshared = git.run(&[&["rev-list", &head, "--not"], &others[..], &["--"]].concat())?;
        let unshared: HashSet<_> = unshared.lines().collect();

        let mut own = Vec::new();
        let mut from_upstream = Vec::new();
        let mut dropped = Vec::new();
        let mut own_ids = HashSet::new();
        for commit in commits_oldest_first(git, &base.commit, &head)? {
            // Leaving a commit out leaves out its parents too, so a commit on top of the branch's own is never dropped.
            let is_on_own_commit = commit.parents.iter().any(|parent| own_ids.contains(parent));
            if once_on_base.contains(&commit.id) && !is_on_own_commit {
                dropped.push(commit);
            } else if unshared.contains(commit.id.as_str()) {
                own_ids.insert(commit.id.clone());
                own.push(commit);
            } else {
                from_upstream.push(commit);
            }
        }
        for commits in [&mut own, &mut from_upstream, &mut dropped] {
            commits.reverse();
        }
        others.extend(newest_of(&dropped));
        let starts = merge_bases(git, &head, &others)?;
        Ok(Self {
            git,
            head,
            base,
            upstream,
            own,
            from_upstream,
            dropped,
            starts,
        })
    }

    pub fn has_merge_commits(&self) -> bool {
        self.own.iter().any(|commit| commit.parents.len() > 1)
    }

    /// Returns true if the base can move to the branch as it is.
    pub fn can_fast_forward(&self) -> bool {
        self.dropped.is_empty() && self.git.is_ancestor(&self.base.commit, &self.head)
    }

    /// Returns the base, or else its upstream, if that contains all the changes of the branch's own commits.
    pub fn merged_into(&self) -> Option<&Tip> {
        if self.is_contained_in(&self.base.commit) {
            return Some(&self.base);
        }
        let upstream = self.upstream.as_ref()?;
        if !self.is_contained_in(&upstream.commit) {
            return None;
        }
        // If the base had the changes when it parted from its upstream, it has reverted them since.
        let shared = merge_bases(self.git, &self.base.commit, &[&upstream.commit]).ok()?;
        let was_reverted = shared.iter().any(|commit| self.is_contained_in(commit));
        (!was_reverted).then_some(upstream)
    }

    fn is_contained_in(&self, target: &str) -> bool {
        if self.own.is_empty() {
            return self.git.is_ancestor(&self.head, target);
        }
        if let [start] = &self.starts[..]
            && tree_of(self.git, start).ok() == tree_of(self.git, &self.head).ok()
        {
            // Either the branch has merged a commit that has its changes, or its commits cancel each other out. In the
            // second case, no other branch has what is in those commits.
            return self.has_merge_commits() && self.git.is_ancestor(start, target);
        }
        contains_changes(self.git, target, &self.starts, &self.head).unwrap_or(false)
    }

    /// Describes the dropped commits, unless the base has their changes anyway, as it does after `git pull --rebase`.
    pub fn left_out(&self) -> Vec<String> {
        let is_in_base = |commit: &str| {
            let starts = merge_bases(self.git, commit, &[&self.base.commit])?;
            contains_changes(self.git, &self.base.commit, &starts, commit)
        };
        if newest_of(&self.dropped).all(|commit| is_in_base(commit).unwrap_or(false)) {
            return Vec::new();
        }
        summaries(&self.dropped)
    }
}

pub fn summaries(commits: &[Commit]) -> Vec<String> {
    commits.iter().map(|commit| commit.summary.clone()).collect()
}

/// Returns true if merging the changes between `starts` and `head` into `target` would change no file.
fn contains_changes(git: Git, target: &str, starts: &[String], head: &str) -> Result<bool> {
    match starts {
        [] => return Ok(false),
        // Most branches change a file that the target has not touched, and that is quicker to see than to merge.
        [start] => {
            let changed = |commit| git.paths(&["diff-tree", "-r", "-z", "--name-only", start, commit, "--"]);
            let changed_in_target: HashSet<_> = changed(target)?.into_iter().collect();
            if !changed(head)?.iter().any(|path| changed_in_target.contains(path)) {
                return Ok(false);
            }
        }
        _ => {}
    }
    Ok(match merge(git, target, starts, head)? {
        Merge::Clean(tree) => tree == tree_of(git, target)?,
        Merge::Conflict(_) => false,
    })
}

/// Returns commits that certainly came from the base, whether or not it still has them.
///
/// `git merge-base --fork-point` would trust the base's whole reflog. If the base was moved to the branch and then
/// reset, that would count the branch's own work as the base's. So only commits that were made on the base count here.
fn once_on_base(git: Git, base: &str, notes: &WorktreeNotes) -> Result<HashSet<String>> {
    let base = format!("refs/heads/{base}");
    let mut arguments = vec!["rev-list", "--ignore-missing"];
    arguments.extend(notes.start.as_deref());
    arguments.extend(notes.rebased_onto.as_deref());
    arguments.extend(["--not", &base, "--"]);
    let mut commits: HashSet<_> = git.run(&arguments)?.lines().map(str::to_owned).collect();

    let reflog = git.run(&[
        "log",
        "--walk-reflogs",
        "--no-show-signature",
        "--format=%H %gs",
        &base,
        "--",
    ])?;
    for (commit, action) in reflog.lines().filter_map(|entry| entry.split_once(' ')) {
        if action.starts_with("commit") || action.starts_with("revert") {
            commits.insert(commit.to_owned());
        }
    }
    Ok(commits)
}

/// Returns the remote branch that `base` follows, or else the branch of that name on `origin`.
fn upstream_of(git: Git, base: &str) -> Option<Tip> {
    let configured = git.line(&["for-each-ref", "--format=%(upstream)", &format!("refs/heads/{base}")]);
    let name = match configured.ok()?.strip_prefix("refs/remotes/") {
        Some(name) => name.to_owned(),
        None => format!("origin/{base}"),
    };
    let commit = git.commit(&format!("refs/remotes/{name}"))?;
    Some(Tip { name, commit })
}

/// Lists the commits of `head` that `base` lacks, each after its parents.
fn commits_oldest_first(git: Git, base: &str, head: &str) -> Result<Vec<Commit>> {
    #[rustfmt::skip]
    let listing = git.run(&[
        "rev-list", "--topo-order", "--reverse", "--no-commit-header", "--format=%H %P%x09%h %s",
        head, "--not", base, "--",
    ])?;
    let parse = |line: &str| {
        let (ids, summary) = line.split_once('\t')?;
        let mut ids = ids.split_whitespace().map(str::to_owned);
        Some(Commit {
            id: ids.next()?,
            parents: ids.collect(),
            summary: summary.to_owned(),
        })
    };
    Ok(listing.lines().filter_map(parse).collect())
}

/// Returns the ids of those commits that are not a parent of another one in the list.
fn newest_of(commits: &[Commit]) -> impl Iterator<Item = &str> {
    let parents: HashSet<_> = commits.iter().flat_map(|commit| &commit.parents).collect();
    let ids = commits.iter().map(|commit| &commit.id);
    ids.filter(move |id| !parents.contains(id)).map(String::as_str)
}

/// Returns the newest commits that `commit` shares with any of `others`.
fn merge_bases(git: Git, commit: &str, others: &[&str]) -> Result<Vec<String>> {
    let listing = git
        .searching()
        .run(&[&["merge-base", "--all", commit], others].concat())?;
    Ok(listing.lines().map(str::to_owned).collect())
}

/// The files that a branch's own work started from.
pub struct BranchStart {
    pub base: String,
    /// The id of a commit or a tree.
    pub tree: String,
}

pub fn branch_start(dir: &Path) -> Result<BranchStart> {
    let git = Git::repository(dir)?;
    let branch = current_branch(git);
    let base = base_branch(dir, branch.as_deref())?;
    let comparison = Comparison::of_checkout(git, dir, branch.as_deref(), &base)?;
    let tree = match &comparison.starts[..] {
        [] => bail!("This branch shares no commit with {base}. Run /diff to see the uncommitted changes."),
        // The branch has merged both the base and its upstream, and the changes of neither are its own.
        [first, second] => match merge(git, first, &merge_bases(git, first, &[second])?, second) {
            Ok(Merge::Clean(tree)) => tree,
            _ => first.clone(),
        },
        [first, ..] => first.clone(),
    };
    Ok(BranchStart { base, tree })
}
