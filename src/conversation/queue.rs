//! Prompts that wait for their turn.

use super::Conversation;
use super::Effect;
use crate::model::Prompt;
use crate::model::PromptId;

impl Conversation {
    pub fn queue(&self) -> &[Prompt] {
        &self.queue
    }

    /// The prompt must be stored already.
    pub fn enqueue(&mut self, prompt: Prompt) {
        self.queue.push(prompt);
        self.changed = true;
        self.advance();
    }

    pub fn release_queue(&mut self) {
        self.queue.iter_mut().for_each(|prompt| prompt.held = false);
        self.changed = true;
        self.advance();
    }

    pub fn unqueue(&mut self, index: usize) -> Option<Prompt> {
        let id = self.queue.get(index)?.id;
        self.emit(Effect::Dequeue(id));
        Some(self.queue.remove(index))
    }

    pub fn drop_queue(&mut self) {
        while self.unqueue(0).is_some() {}
    }

    /// Keeps prompts waiting until as many calls of [`Self::unpause`].
    pub fn pause(&mut self, times: usize) {
        self.pauses += times;
    }

    pub fn pauses(&self) -> usize {
        self.pauses
    }

    pub fn unpause(&mut self) {
        self.pauses = self.pauses.saturating_sub(1);
        self.changed = true;
        self.advance();
    }

    /// Holds the prompts that were queued after `earlier`. Returns how many there are.
    pub fn hold_all_but(&mut self, earlier: &[PromptId]) -> usize {
        let mut count = 0;
        for prompt in self.queue.iter_mut().filter(|prompt| !earlier.contains(&prompt.id)) {
            prompt.held = true;
            count += 1;
        }
        self.changed = true;
        count
    }

    pub(super) fn has_prompt_due(&self) -> bool {
        self.queue.iter().any(|prompt| !prompt.held)
    }

    pub(super) fn hold_queue(&mut self) {
        self.queue.iter_mut().for_each(|prompt| prompt.held = true);
        self.changed = true;
    }

    pub(super) fn take_next(&mut self) -> Option<Prompt> {
        if self.pauses > 0 {
            return None;
        }
        self.unqueue(self.queue.iter().position(|prompt| !prompt.held)?)
    }
}
