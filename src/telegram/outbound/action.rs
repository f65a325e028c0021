//! The things that a button can do.

use serde::{Deserialize, Serialize};

use crate::model::{PromptId, QuestionId};
use crate::protocol::{Action, NewPrompt, Reply, Request, parse_input};
use crate::telegram::conversations::Address;

/// The effect of pressing a button. This type is never stored: `stored_action.rs` has the form that is.
#[derive(Clone, Debug, PartialEq)]
pub enum ButtonAction {
    Request(Request),
    /// Sends what the user wrote, now that they have confirmed it.
    Send(Input),
    Reveal {
        question: QuestionId,
    },
    Nothing,
}

/// A prompt or a command, as the user wrote it. Buttons store this as JSON, so change it only by adding fields that
/// have a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Input {
    #[serde(flatten)]
    pub address: Address,
    pub id: PromptId,
    pub text: String,
    /// True if the text must be sent as a prompt even if it looks like a command.
    #[serde(default)]
    pub is_literal: bool,
}

impl Input {
    /// Parses the text. If it is a command with wrong arguments, the error is the reply to show.
    pub fn action(&self) -> Result<Action, Box<Reply>> {
        if self.is_literal {
            return Ok(Action::Prompt(NewPrompt {
                id: self.id,
                text: self.text.clone(),
            }));
        }
        parse_input(&self.text, self.id)
    }
}
