//! A prompt that waits in a conversation's queue.

use serde::{Deserialize, Serialize};

use super::entry::Origin;
use super::ids::PromptId;

#[derive(Clone, Debug, PartialEq)]
pub struct Prompt {
    pub id: PromptId,
    pub text: String,
    pub origin: Origin,
    pub timing: Timing,
}

/// The time at which a queued prompt is sent to the agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Timing {
    /// Send the prompt into the running turn. If that is not possible, send it before the other queued prompts.
    AtOnce,
    InTurn,
    /// The prompt is paused until the user runs `/queue run`.
    Paused,
}
