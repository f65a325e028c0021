//! The problems that stop a landing, and that the user or the agent can fix.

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
    /// Holds the uncommitted changes.
    #[error("An earlier landing was interrupted during its rebase.")]
    Interrupted(String),
    /// Holds the command and its output, in the form that an agent reads.
    #[error("The check failed. The branch stays rebased.")]
    FailedCheck(String),
}

/// How to resolve a conflict without losing work, and without copying commits that are not the branch's own.
#[derive(Debug, PartialEq)]
pub enum Resolution {
    Rebase,
    /// The branch has merge commits, and a rebase would drop the changes that were made in them.
    Merge,
    /// Rebase only the commits that come after this one.
    RebaseAfter(String),
}
