//! Reads a reflog, which is git's record of where a branch has been and what moved it.

use crate::git::run::Git;

pub struct Entry {
    pub commit: String,
    /// The action that moved the branch to the commit, such as `commit (amend): Fix a typo`.
    pub action: String,
}

/// The action that a landing records when it moves a branch to its rebased commits.
pub const LANDING_REBASE: &str = "land: rebase";

impl Entry {
    /// Returns true if the action made a new commit, and did not only move the branch to an existing one.
    pub fn has_made_commit(&self) -> bool {
        let Self { commit, action } = self;
        let has_rebased_commits = action.contains("finish") && action.contains(" onto ") && !action.ends_with(commit);
        let makers = ["commit", "cherry-pick", "revert", "am:", LANDING_REBASE];
        has_rebased_commits || action.contains(": Merge made") || makers.iter().any(|maker| action.starts_with(maker))
    }
}

pub struct Reflog {
    /// The newest entry comes first.
    pub entries: Vec<Entry>,
}

impl Reflog {
    /// Reads the reflog of a full ref name or of `HEAD`. It is empty if git keeps none.
    pub fn of(git: Git, reference: &str) -> Self {
        #[rustfmt::skip]
        let listing = git.run(&["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", reference, "--"]);
        let listing = listing.unwrap_or_default();
        let lines = listing.lines().filter_map(|line| line.split_once(' '));
        let entries = lines.map(|(commit, action)| Entry {
            commit: commit.to_owned(),
            action: action.to_owned(),
        });
        Self {
            entries: entries.collect(),
        }
    }

    pub fn of_branch(git: Git, branch: &str) -> Self {
        Self::of(git, &format!("refs/heads/{branch}"))
    }

    pub fn commits(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|entry| entry.commit.as_str())
    }

    /// Returns the name or id that the branch was created from, if the reflog goes back that far.
    pub fn created_from(&self) -> Option<&str> {
        self.entries.last()?.action.strip_prefix("branch: Created from ")
    }

    /// Returns the commits that the branch was at just before each action that starts with `action`.
    pub fn commits_before(&self, action: &str) -> Vec<&str> {
        let pairs = self.entries.iter().zip(self.commits().skip(1));
        let matching = pairs.filter(|(entry, _)| entry.action.starts_with(action));
        matching.map(|(_, previous)| previous).collect()
    }
}
