//! The problems that stop a landing, and that the user or the agent can fix.

use super::rewrite::Rewrite;

/// The reason why a step of a landing failed.
#[derive(Debug, thiserror::Error)]
pub enum LandingError {
    /// A problem for which Friday can offer the user a way to continue.
    #[error(transparent)]
    Obstacle(#[from] Obstacle),
    #[error(transparent)]
    Rewrite(#[from] Rewrite),
    #[error(transparent)]
    Other(#[from] anyhow::Error),
}

#[derive(Debug, thiserror::Error)]
pub enum Obstacle {
    #[error("These changes are not committed:\n{0}")]
    Uncommitted(String),
    #[error("Rebasing onto {base} conflicts in:\n{files}")]
    Conflict {
        base: String,
        files: String,
        resolution: Resolution,
    },
    #[error("A rebase is in progress in this worktree.")]
    Rebasing,
    /// Friday stopped in the middle of an earlier landing's rebase. The string lists the uncommitted changes.
    #[error("An earlier landing was interrupted during its rebase.")]
    Interrupted(String),
    /// The repository's check command failed. The string has the command and its output, formatted for an agent.
    #[error("The repository's check command failed.")]
    FailedCheck(String),
    /// A pull request would bring back commits that the base has removed. `newest` is the id of the last of them.
    #[error("This branch has commits from {base} that {base} has since amended or dropped:\n{commits}")]
    DroppedCommits {
        base: String,
        commits: String,
        newest: String,
    },
}

/// The way to resolve a conflict without losing work, and without copying commits that are not the branch's own.
#[derive(Debug, PartialEq)]
pub enum Resolution {
    Rebase,
    /// Merge instead of rebasing. The branch has merge commits, and a rebase would drop the changes that were made in
    /// them.
    Merge,
    /// Rebase only the commits that come after the commit with this id.
    RebaseAfter(String),
}
