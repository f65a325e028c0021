//! Tracks the terminal's `/search` from the request until its results are shown.

use crate::config::{KeyAction, Keymap};
use crate::model::ConversationId;
use crate::protocol::Choice;

#[derive(Default)]
pub enum SearchState {
    #[default]
    Idle,
    Running {
        /// The number of the request. The replies to all other searches are discarded.
        request: u64,
        typed_in: Option<ConversationId>,
        percent: u8,
    },
    /// The results arrived while the user was doing something else. The menu of results would receive keys that were
    /// meant for something else, so the menu opens only when the user asks for it.
    Waiting { title: String, hits: Vec<Choice> },
}

impl SearchState {
    pub fn on_progress(&mut self, now: u8) {
        if let Self::Running { percent, .. } = self {
            *percent = now;
        }
    }

    /// Returns the text for the hint line.
    pub fn hint(&self, keymap: &Keymap) -> Option<String> {
        let label = |action| keymap.label(action);
        match self {
            Self::Idle => None,
            Self::Running { percent, .. } => {
                Some(format!("Searching… {percent}% · {} stops", label(KeyAction::Cancel)))
            }
            Self::Waiting { .. } => Some(format!(
                "The search has results · {} shows them if the draft is empty · {} discards",
                label(KeyAction::Send),
                label(KeyAction::Cancel)
            )),
        }
    }
}
