//! The things that a button can do.

use serde::{Deserialize, Serialize};

use crate::model::{PromptId, QuestionId};
use crate::protocol::{Action, NewPrompt, Reply, Request, parse_input};
use crate::telegram::conversations::Address;

/// The effect of pressing a button. This type is never stored. The stored form is defined in `stored_action.rs`.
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

/// A prompt or a command, as the user wrote it. Buttons store this type as JSON, so change the type only by adding
/// fields that have a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Input {
    #[serde(flatten)]
    pub address: Address,
    pub id: PromptId,
    pub text: String,
    /// True if the text must be sent as a prompt even if it looks like a command.
    #[serde(default)]
    pub is_literal: bool,
    /// True if this is a prompt from a topic that had no conversation yet. Unless the topic has got one since, the
    /// prompt starts a conversation in the project of `address`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_for_new_topic: bool,
}

impl Input {
    pub fn new(address: Address, id: PromptId, text: String) -> Self {
        Self {
            address,
            id,
            text,
            is_literal: false,
            is_for_new_topic: false,
        }
    }

    /// Parses the user's text as a prompt or a command. If a command has wrong arguments, the error contains the reply
    /// to show to the user.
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
