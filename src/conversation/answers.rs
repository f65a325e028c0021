//! Questions, and what follows from their answers.

use super::machine::Conversation;
use super::{steers, turns};
use crate::model::{NOBODY_ANSWERED, QuestionId, Response};

const NOT_TRUSTED: &str = "The agent was not started, since the folder is not trusted. The next prompt asks again.";

/// The error says why the response was not taken. The words of a refusal must be queued already.
pub fn answer(conversation: &mut Conversation, id: QuestionId, response: &Response) -> Result<(), String> {
    conversation.questions.answer(id, response)?;
    if let Response::Text { id: reason, .. } = response {
        conversation.queue.hurry(*reason);
    }
    follow_up(conversation);
    Ok(())
}

/// For when no person is there to answer.
pub fn reject_all(conversation: &mut Conversation) {
    while let Some(question) = conversation.questions.first().cloned() {
        conversation.questions.reject(&question, Some(NOBODY_ANSWERED));
    }
    follow_up(conversation);
}

fn follow_up(conversation: &mut Conversation) {
    if conversation.record_decisions() {
        turns::fail(conversation, NOT_TRUSTED.to_owned());
    }
    steers::send_next(conversation);
}
