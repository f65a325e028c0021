//! Continues a turn that has failed, when the user asks for that.

use super::Conversation;
use crate::model::{Account, FailedTurn, InterruptedTurn, PromptId, Timing, TurnCause};

impl Conversation {
    /// Remembers the running turn, which is about to fail, so that the user can try it again.
    pub(super) fn remember_failing_turn(&mut self) {
        self.remember_failure(self.interrupted_turn());
    }

    pub(super) fn remember_failure(&mut self, turn: Option<InterruptedTurn>) {
        let due = self.queue().iter().filter(|prompt| prompt.timing != Timing::Paused);
        let queued = due.map(|prompt| prompt.id).collect();
        self.record.failed_turn = turn.map(|turn| FailedTurn { turn, queued });
    }

    /// Fails the running turn because the model is busy, and says how to try again.
    pub(super) fn fail_for_now(&mut self, reason: &str) {
        if self.interrupted_turn().is_none() {
            return self.fail_turn(reason.to_owned());
        }
        self.fail_turn(format!(
            "{reason}\nThis is not a usage limit. To try again, run /retry."
        ));
    }

    /// Continues the turn that failed last, and then its queue. If `prompt` is given, it must be that turn's prompt.
    /// Returns false if there is no such turn. The caller has to start the agent.
    pub fn retry(&mut self, prompt: Option<PromptId>, account: Account) -> bool {
        let is_meant = |failed: &mut FailedTurn| prompt.is_none_or(|prompt| prompt == failed.turn.prompt);
        let Some(FailedTurn { turn, queued }) = self.record.failed_turn.take_if(is_meant) else {
            return false;
        };
        self.queue.release_only(&queued);
        self.schedule(TurnCause::Retry, Some(turn), account);
        true
    }
}
