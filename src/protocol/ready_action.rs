//! The things that the user can do with a worktree that the overview lists as ready.

use super::command::Command;
use super::request::Request;
use crate::model::{ConversationId, DiffScope};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

    pub fn request(self, conversation: ConversationId) -> Request {
        let command = match self {
            Self::Review => Command::Diff(DiffScope::Branch),
            Self::Land => Command::Land,
            Self::PullRequest => Command::LandPullRequest,
        };
        Request::to(conversation, command)
    }
}
