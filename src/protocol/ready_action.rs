//! The things that Friday offers to do with a worktree's changes.

use serde::{Deserialize, Serialize};

use super::command::Command;
use crate::model::{DiffScope, Summary};
use crate::util::time::Timestamp;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ReadyAction {
    Review,
    Land,
    PullRequest,
}

impl ReadyAction {
    pub const ALL: [Self; 3] = [Self::Review, Self::Land, Self::PullRequest];

    pub fn label(self) -> &'static str {
        match self {
            Self::Review => "Review",
            Self::Land => "Land",
            Self::PullRequest => "Pull request",
        }
    }

    /// Returns the label for a client without a terminal. Such a client has no review, and gets the diff as text.
    pub fn button_label(self) -> &'static str {
        match self {
            Self::Review => "Diff",
            Self::Land | Self::PullRequest => self.label(),
        }
    }

    pub fn command(self) -> Command {
        match self {
            Self::Review => Command::Diff(DiffScope::Branch),
            Self::Land => Command::Land,
            Self::PullRequest => Command::LandPullRequest,
        }
    }
}

/// Identifies the worktree that a button was made for. A path is not enough, because a button can be pressed much
/// later, when another task has the same folder and the same branch name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OfferedWorktree {
    pub branch: Option<String>,
    /// The time of the offer. A worktree that was created after this time is a different one.
    pub at: Timestamp,
}

impl OfferedWorktree {
    /// Returns the worktree in which an open conversation works now, or `None` if it does not work in a worktree.
    pub fn of(summary: &Summary) -> Option<Self> {
        summary.worktree_root.is_some().then(|| Self {
            branch: summary.branch.clone(),
            at: Timestamp::now(),
        })
    }
}
