//! The parts of a conversation's state that belong to a pause, but are not stored.

use std::sync::Arc;

use crate::model::{InterruptedTurn, LimitChoice, Prompt, Question};

/// The question for all of an account's paused conversations. Only one of those conversations shows it.
#[derive(Debug)]
pub struct LimitQuestion {
    pub question: Arc<Question>,
    /// The meaning of each of the question's options.
    pub choices: Vec<LimitChoice>,
}

/// The work that a pause hands to another conversation.
pub struct PausedWork {
    pub interrupted: Option<InterruptedTurn>,
    pub queue: Vec<Prompt>,
}
