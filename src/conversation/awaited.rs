//! Tracks the prompts that scripts are waiting for. If a script has been told that its prompt failed, Friday must never
//! run that prompt automatically.

use super::Conversation;
use crate::model::{LoopEnd, PromptId, Timing};

impl Conversation {
    /// Records that a script waits for the outcome of this prompt.
    pub fn mark_awaited(&mut self, prompt: PromptId) {
        let mut awaited = std::mem::take(&mut self.record.awaited);
        awaited.retain(|id| self.has_prompt(*id));
        awaited.push(prompt);
        self.record.awaited = awaited;
    }

    /// Returns true if this prompt is running, is queued, or began the turn that is paused. The id of an active
    /// `/until` loop counts as such a prompt too.
    pub fn has_prompt(&self, prompt: PromptId) -> bool {
        self.is_active_loop(prompt)
            || self.is_running_prompt(prompt)
            || self.is_paused_prompt(prompt)
            || self.queue().iter().any(|it| it.id == prompt)
    }

    pub fn is_paused_prompt(&self, prompt: PromptId) -> bool {
        self.pause().is_some_and(|pause| pause.interrupts(prompt))
    }

    /// Returns true if a script waits for the running turn, or for the loop that the turn is a round of.
    pub(super) fn is_turn_awaited(&self) -> bool {
        let is_running = |id| self.is_running_prompt(id) || (self.is_active_loop(id) && self.is_in_round());
        self.record.awaited.iter().copied().any(is_running)
    }

    /// Returns true if a script would have to wait for this conversation's pause to end.
    pub fn keeps_a_script_waiting(&self) -> bool {
        self.is_at_limit() && self.record.awaited.iter().any(|id| self.has_prompt(*id))
    }

    /// Fails the prompts that scripts are waiting for.
    pub fn fail_awaited_prompts(&mut self) {
        let awaited = std::mem::take(&mut self.record.awaited);
        let is_loop_awaited = awaited.iter().any(|id| self.is_active_loop(*id));
        let has_nothing_else = self.pause().is_some_and(|pause| pause.interrupted.is_none())
            && self
                .queue()
                .iter()
                .all(|prompt| awaited.contains(&prompt.id) || prompt.timing == Timing::Paused);
        if has_nothing_else
            || (is_loop_awaited && self.is_in_round())
            || awaited.iter().any(|id| self.is_paused_prompt(*id))
        {
            self.give_up_pause("Friday does not continue this turn, because the script that sent the prompt can no longer wait for it.");
        } else if self.pause().is_some() {
            self.queue.pause_only(&awaited);
            if is_loop_awaited {
                self.end_loop(LoopEnd::TurnFailed);
            }
        }
    }
}
