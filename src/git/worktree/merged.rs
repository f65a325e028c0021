//! Decides whether a branch is merged, and what happened to its changes after the merge.
//!
//! A revert leaves the branch's commits in the base's history. So finding the commits in that history does not prove
//! that the base still has their changes.

use std::collections::HashSet;

use anyhow::Result;

use super::comparison::{Comparison, Tip};
use super::history::{changed_files, commits_under, contains_changes, merge_bases};
use super::merge::{Merge, merge, tree_of};
use super::reflog::Reflog;
use super::rewrite::Rewrite;

/// A merge of the branch that has already happened.
#[derive(Clone, Debug, PartialEq)]
pub struct PastMerge {
    /// The name of the base or of its upstream.
    pub target: String,
    pub changes: Changes,
}

/// The state of the branch's changes in the target, after the merge and any later commits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Changes {
    Kept,
    /// Later commits in the target have edited the same lines as the branch.
    Edited,
    /// Some of the branch's changes were reverted in the target, so the branch does not count as merged.
    Reverted,
}

impl PastMerge {
    pub fn is_reverted(&self) -> bool {
        self.changes == Changes::Reverted
    }
}

impl Comparison<'_> {
    pub fn is_merged(&self) -> bool {
        self.past_merge().is_some_and(|merge| !merge.is_reverted())
            && Rewrite::find(self).is_ok_and(|rewrite| rewrite.is_none())
    }

    /// Returns the earlier merge that already landed all of the branch's work. Looks in the base first, and then in the
    /// base's upstream.
    pub fn past_merge(&self) -> Option<PastMerge> {
        let merge_into = |tip: &Tip| {
            Some(PastMerge {
                changes: self.changes_in(&tip.commit)?,
                target: tip.name.clone(),
            })
        };
        merge_into(&self.base).or_else(|| {
            let upstream = self.upstream.as_ref()?;
            let merge = merge_into(upstream)?;
            // The upstream has the branch's changes, but the base does not. If the last commit that the two share had
            // the changes, then the base reverted them later. In that case, the merge into the upstream does not count.
            let shared = merge_bases(self.git, &self.base.commit, &[&upstream.commit]).ok()?;
            let was_reverted = shared.iter().any(|commit| self.changes_in(commit).is_some());
            (!was_reverted).then_some(merge)
        })
    }

    /// Returns what has happened to the branch's changes in `target`, or `None` if the branch still has something to
    /// land there.
    fn changes_in(&self, target: &str) -> Option<Changes> {
        let git = self.git;
        let is_in_history = if self.own.is_empty() {
            git.is_ancestor(&self.head, target)
        } else if let [start] = &self.starts[..]
            && tree_of(git, start).ok() == tree_of(git, &self.head).ok()
        {
            // The branch has the same files as its start. Either a commit that already had the branch's changes was
            // merged into the branch, or the branch's commits cancel each other out. Only the first case counts as
            // merged, and that case needs a merge commit.
            self.has_merge_commits() && git.is_ancestor(start, target)
        } else if let [start, _, ..] = &self.starts[..]
            && contains_changes(git, start, &self.starts, &self.head).ok()?
        {
            // Both the base and its upstream were merged into the branch, and the branch's changes may be in only
            // one of them. So check that merging the branch into `target` would change no file.
            let starts = merge_bases(git, &self.head, &[target]).ok()?;
            let target_tree = tree_of(git, target).ok()?;
            matches!(merge(git, target, &starts, &self.head).ok()?, Merge::Clean(tree) if tree == target_tree)
        } else {
            let is_contained = contains_changes(git, target, &self.starts, &self.head).unwrap_or(false);
            return is_contained.then_some(Changes::Kept);
        };
        // If git cannot tell whether the changes are still in the target, the branch counts as not merged.
        is_in_history.then(|| self.changes_since_merge(target).unwrap_or(Changes::Reverted))
    }

    fn changes_since_merge(&self, target: &str) -> Result<Changes> {
        let Self { git, head, .. } = self;
        if target == head {
            return Ok(Changes::Kept);
        }
        let starts = self.starts_before_merge()?;
        let Some(start) = starts.first() else {
            return Ok(Changes::Kept);
        };
        let work = changed_files(*git, start, head)?;
        if work.is_disjoint(&changed_files(*git, head, target)?) {
            return Ok(Changes::Kept);
        }
        let has_restored_a_file = || anyhow::Ok(!work.is_subset(&changed_files(*git, start, target)?));
        Ok(match merge(*git, target, &starts, head)? {
            Merge::Clean(tree) if tree == tree_of(*git, target)? => Changes::Kept,
            Merge::Clean(_) => Changes::Reverted,
            Merge::Conflict(_) if has_restored_a_file()? || self.has_revert_commit(target, &starts)? => {
                Changes::Reverted
            }
            Merge::Conflict(_) => Changes::Edited,
        })
    }

    /// Returns the commits that the branch's work started from. There are none if the branch never had any work.
    fn starts_before_merge(&self) -> Result<Vec<String>> {
        let git = self.git;
        let reflog = self.reflog();
        let made = reflog.entries.iter().rev().filter(|entry| entry.has_made_commit());
        let made: Vec<_> = made.map(|entry| entry.commit.as_str()).collect();
        let is_from_base = reflog.created_from().is_some_and(|source| {
            source == "HEAD" || source == self.base.name || reflog.commits().last() == Some(source)
        });
        if made.is_empty() && is_from_base {
            return Ok(Vec::new());
        }
        // A rebase replaces commits, so prefer the oldest commit that is still on the branch.
        let replaced = commits_under(git, &made, &[&self.head])?;
        let surviving = made.iter().find(|commit| !replaced.contains(**commit));
        let first = surviving.or(made.first()).copied().unwrap_or(&self.head);

        let mut earlier = Vec::new();
        for tip in self.targets() {
            earlier.extend(self.last_commit_without(tip, first)?);
        }
        if earlier.is_empty() {
            return Ok(Vec::from_iter(git.commit(&format!("{first}^"))));
        }
        // A squash merge adds the branch's work to the base as one new commit. If the base was then merged back into
        // the branch, `head` shares that commit with the base, although the work started before it. So after a squash,
        // look for the merge base of `first` instead of `head`.
        let was_squashed = !self.own.is_empty() || replaced.contains(first);
        let newest = if was_squashed { first } else { &self.head };
        merge_bases(git, newest, &earlier.iter().map(String::as_str).collect::<Vec<_>>())
    }

    /// Returns the commit that `tip` was at before it contained `commit`. After a fast-forward, only the reflog of
    /// `tip` has this information.
    fn last_commit_without(&self, tip: &Tip, commit: &str) -> Result<Option<String>> {
        let git = self.git;
        let range = format!("{commit}..{}", tip.commit);
        let descendants = git.run(&["rev-list", "--ancestry-path", &range, "--"])?;
        let descendants: HashSet<_> = descendants.lines().collect();
        let reflog = Reflog::of(git, &tip.reference);
        let first_parents = git.run(&["rev-list", "--first-parent", "--boundary", &range, "--"])?;
        let first_parents = first_parents.lines().map(|line| line.trim_start_matches('-'));
        let found = (reflog.commits().chain(first_parents))
            .find(|earlier| !descendants.contains(earlier) && !git.is_ancestor(commit, earlier));
        Ok(found.map(str::to_owned))
    }

    /// Returns true if a commit message in `target` says that it reverts one of the branch's commits, or their merge.
    ///
    /// If the same lines were changed more than once, the files alone cannot tell a revert from a further edit.
    fn has_revert_commit(&self, target: &str, starts: &[String]) -> Result<bool> {
        let git = self.git;
        let starts: Vec<_> = starts.iter().map(String::as_str).collect();
        let work = commits_under(git, &[&self.head], &starts)?;
        let range = format!("{}..{target}", self.head);
        let merges = git.run(&["rev-list", "--merges", "--parents", &range, "--"])?;
        let merges = merges
            .lines()
            .filter(|line| line.split(' ').skip(2).any(|parent| work.contains(parent)))
            .filter_map(|line| line.split(' ').next());
        let messages = git.run(&["rev-list", "--format=%B", "--grep=This reverts commit", &range, "--"])?;
        let mut commits = work.iter().map(String::as_str).chain(merges);
        Ok(commits.any(|commit| messages.contains(&format!("This reverts commit {commit:.7}"))))
    }
}
