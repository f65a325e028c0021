//! Compares a branch with its base, to find the branch's own commits and the point at which they start.
//!
//! `/land`, `/worktree`, `/worktree remove`, `/diff branch` and the overview all use this comparison, so they always
//! agree.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::base::{base_branch, branch_commit, current_branch, recorded_base};
use super::history::{commits_under, contains_changes, merge_bases};
use super::merge::{Merge, merge};
use super::notes::WorktreeNotes;
use super::reflog::Reflog;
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
    /// The full name, such as `refs/heads/main`.
    pub reference: String,
    pub commit: String,
}

/// The result of comparing a branch with its base.
///
/// Each list of commits has the newest first. Together, the lists contain all the commits of `head` that the base
/// lacks.
pub struct Comparison<'a> {
    pub git: Git<'a>,
    /// The branch's name, or `None` if HEAD is detached.
    branch: Option<String>,
    pub head: String,
    pub base: Tip,
    /// The remote branch that the base follows.
    pub upstream: Option<Tip>,
    pub own: Vec<Commit>,
    /// The commits that the branch got from the base's upstream.
    pub from_upstream: Vec<Commit>,
    /// The commits that the branch got from the base, and that the base has since amended or dropped.
    pub dropped: Vec<Commit>,
    /// The commits on which the branch's own commits are built. There is usually one such commit. The list is empty if
    /// the branch and the base have unrelated histories.
    pub starts: Vec<String>,
}

impl<'a> Comparison<'a> {
    /// Compares the checkout that contains `dir` with `base`. `git` runs in that checkout, which is on `branch`.
    pub fn of_checkout(git: Git<'a>, dir: &Path, branch: Option<&str>, base: &str) -> Result<Self> {
        let head = git.commit("HEAD").context("This branch has no commits yet.")?;
        let notes = checkout_top(dir).map(WorktreeNotes::of).unwrap_or_default();
        Self::of_head(git, head, branch, base, &notes)
    }

    /// Works like [`Self::of_checkout`] for the worktree that is at the commit `head` and has these `notes`. `git` may
    /// run in any checkout of the repository.
    pub fn of_head(
        git: Git<'a>,
        head: String,
        branch: Option<&str>,
        base: &str,
        notes: &WorktreeNotes,
    ) -> Result<Self> {
        Self::new(git, head, branch, base, &once_on_base(git, branch, base, notes)?)
    }

    /// Compares `head` with `base`. If a commit was once on the base but is no longer there, it counts as one of the
    /// branch's own commits.
    pub fn of_commit(git: Git<'a>, head: &str, branch: Option<&str>, base: &str) -> Result<Self> {
        Self::new(git, head.to_owned(), branch, base, &HashSet::new())
    }

    fn new(
        git: Git<'a>,
        head: String,
        branch: Option<&str>,
        base: &str,
        once_on_base: &HashSet<String>,
    ) -> Result<Self> {
        let base = Tip {
            name: base.to_owned(),
            reference: format!("refs/heads/{base}"),
            commit: branch_commit(git, base).with_context(|| format!("The branch {base} no longer exists."))?,
        };
        let upstream = upstream_of(git, &base.name);
        let mut others = vec![base.commit.as_str()];
        others.extend(upstream.iter().map(|upstream| upstream.commit.as_str()));
        // Commits can only have come from the upstream if it is not at the base's commit.
        let mut unshared = None;
        if others.iter().any(|other| *other != base.commit) {
            unshared = Some(commits_under(git, &[&head], &others)?);
        }

        let mut own = Vec::new();
        let mut from_upstream = Vec::new();
        let mut dropped = Vec::new();
        let mut own_ids = HashSet::new();
        for commit in commits_oldest_first(git, &base.commit, &head)? {
            // A commit whose parent is one of the branch's own commits never counts as dropped. Leaving that commit out
            // of the landing would leave out its parents too.
            let is_on_own_commit = commit.parents.iter().any(|parent| own_ids.contains(parent));
            if once_on_base.contains(&commit.id) && !is_on_own_commit {
                dropped.push(commit);
            } else if unshared.as_ref().is_none_or(|ids| ids.contains(&commit.id)) {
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
        // Most branches are one straight line of their own commits. Such a line starts at its oldest commit's parent.
        let is_straight =
            from_upstream.is_empty() && dropped.is_empty() && own.iter().all(|commit| commit.parents.len() == 1);
        let starts = match own.last() {
            Some(oldest) if is_straight => oldest.parents.clone(),
            None if is_straight => vec![head.clone()],
            _ => merge_bases(git, &head, &others)?,
        };
        Ok(Self {
            git,
            branch: branch.map(str::to_owned),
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

    /// Returns true if the base can be fast-forwarded to the branch, without a rebase.
    pub fn can_fast_forward(&self) -> bool {
        self.dropped.is_empty() && self.git.is_ancestor(&self.base.commit, &self.head)
    }

    /// Returns the base, and then its upstream if it has one.
    pub fn targets(&self) -> impl Iterator<Item = &Tip> {
        [&self.base].into_iter().chain(&self.upstream)
    }

    pub fn reflog(&self) -> Reflog {
        match &self.branch {
            Some(branch) => Reflog::of_branch(self.git, branch),
            None => Reflog::of(self.git, "HEAD"),
        }
    }

    /// Describes the commits that the base has dropped. A commit is skipped if the base still has its changes, as
    /// happens after `git pull --rebase`.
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

/// Returns the commits that certainly came from the base, even if the base no longer has them.
///
/// Only commits that were made on the base count. `git merge-base --fork-point` is not used, because it trusts the
/// base's whole reflog. If the base was moved to the branch and then reset, that command would count the branch's own
/// work as part of the base.
pub fn once_on_base(git: Git, branch: Option<&str>, base: &str, notes: &WorktreeNotes) -> Result<HashSet<String>> {
    if recorded_base(git, notes).as_deref() != Some(base) {
        return Ok(HashSet::new());
    }
    let mut commits: HashSet<_> = notes.inherited.iter().cloned().collect();
    // If Friday did not create the branch from this base, the user may have created it to keep commits that were
    // removed from the base. Those commits must count as the branch's own, so add no more.
    if notes.start.is_none() || branch.is_some_and(|branch| !notes.has_created(git, branch)) {
        return Ok(commits);
    }
    let base = format!("refs/heads/{base}");
    let tips: Vec<_> = notes
        .start
        .iter()
        .chain(&notes.rebased_onto)
        .map(String::as_str)
        .collect();
    commits.extend(commits_under(git, &tips, &[&base])?);
    for entry in Reflog::of(git, &base).entries {
        if entry.action.starts_with("commit") || entry.action.starts_with("revert") {
            commits.insert(entry.commit);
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
    let reference = format!("refs/remotes/{name}");
    let commit = git.commit(&reference)?;
    Some(Tip {
        name,
        reference,
        commit,
    })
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

/// Returns the ids of the commits that are not a parent of any other commit in `commits`.
fn newest_of(commits: &[Commit]) -> impl Iterator<Item = &str> {
    let parents: HashSet<_> = commits.iter().flat_map(|commit| &commit.parents).collect();
    let ids = commits.iter().map(|commit| &commit.id);
    ids.filter(move |id| !parents.contains(id)).map(String::as_str)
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
    let tree = start_tree(git, &comparison)?;
    Ok(BranchStart { base, tree })
}

/// Returns the commit or the tree that the branch's own work started from. A new tree is written with `git`.
pub fn start_tree(git: Git, comparison: &Comparison) -> Result<String> {
    let base = &comparison.base.name;
    Ok(match &comparison.starts[..] {
        [] => bail!("This branch shares no commit with {base}. Run /diff to see the uncommitted changes."),
        // Both the base and its upstream were merged into the branch, so there are two starts. Combine them, so that
        // the changes of neither one appear as the branch's own work.
        [first, second] => match merge(git, first, &merge_bases(git, first, &[second])?, second) {
            Ok(Merge::Clean(tree)) => tree,
            _ => first.clone(),
        },
        [first, ..] => first.clone(),
    })
}
