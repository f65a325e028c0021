//! Questions, and what follows from their answers.

use super::Conversation;
use crate::model::{NOBODY_ANSWERED, QuestionId, Response};

const NOT_TRUSTED: &str = "The agent was not started, since the folder is not trusted. The next prompt asks again.";

impl Conversation {
    /// The error says why the response was not taken. The words of a refusal must be queued already.
    pub fn answer(&mut self, id: QuestionId, response: &Response) -> Result<(), String> {
        self.questions.answer(id, response)?;
        if let Response::Text { id: reason, .. } = response {
            self.queue.hurry(*reason);
        }
        self.act_on_answers();
        Ok(())
    }

    /// For when no person is there to answer.
    pub fn reject_all_questions(&mut self) {
        while let Some(question) = self.questions.first().cloned() {
            self.questions.reject(&question, Some(NOBODY_ANSWERED));
        }
        self.act_on_answers();
    }

    fn act_on_answers(&mut self) {
        if self.record_decisions() {
            self.fail_agent(NOT_TRUSTED.to_owned());
        }
        self.send_steers_and_answers();
    }
}
