//! The parts of a conversation's state that belong to a pause, but are not stored.

use std::sync::Arc;

use crate::model::{CheckLoop, InterruptedTurn, LimitChoice, Prompt, Question};

/// The question that asks the user what to do at a usage limit. The answer applies to all paused conversations of the
/// account, but only one of those conversations shows the question.
#[derive(Debug)]
pub struct LimitQuestion {
    pub question: Arc<Question>,
    /// The meaning of each of the question's options.
    pub choices: Vec<LimitChoice>,
}

/// The paused work that moves to another conversation when the user gives the work to another agent.
pub struct PausedWork {
    pub interrupted: Option<InterruptedTurn>,
    pub queue: Vec<Prompt>,
    pub check_loop: Option<CheckLoop>,
}
