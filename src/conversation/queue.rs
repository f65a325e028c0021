//! Prompts that wait for their turn.

use super::{Conversation, Effect};
use crate::clock::PromptId;
use crate::protocol::Origin;

#[derive(Clone, Debug, PartialEq)]
pub struct Prompt {
    pub id: PromptId,
    pub text: String,
    pub origin: Origin,
    /// It runs only after `/queue run`.
    pub held: bool,
}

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

    pub(super) fn hold_queue(&mut self) {
        self.queue.iter_mut().for_each(|prompt| prompt.held = true);
        self.changed = true;
    }

    pub(super) fn take_next(&mut self) -> Option<Prompt> {
        self.unqueue(self.queue.iter().position(|prompt| !prompt.held)?)
    }
}
