//! Prompts that wait for their turn.

use crate::model::{Prompt, PromptId, QueuedPrompt};
use crate::util::text::excerpt;

#[derive(Debug, Default)]
pub struct Queue {
    prompts: Vec<Prompt>,
    /// How many changes of mode or model are under way. No prompt starts before they are made.
    pauses: usize,
    removed: Vec<PromptId>,
}

impl Queue {
    pub fn prompts(&self) -> &[Prompt] {
        &self.prompts
    }

    pub fn excerpts(&self) -> Vec<QueuedPrompt> {
        let queued = |prompt: &Prompt| QueuedPrompt {
            id: prompt.id,
            excerpt: excerpt(&prompt.text, 200),
            held: prompt.held,
        };
        self.prompts.iter().map(queued).collect()
    }

    pub fn has_prompt_due(&self) -> bool {
        self.prompts.iter().any(|prompt| !prompt.held)
    }

    /// The prompt must be stored already.
    pub fn push(&mut self, prompt: Prompt) {
        self.prompts.push(prompt);
    }

    pub fn move_to_front(&mut self, id: PromptId) {
        if let Some(place) = self.prompts.iter().position(|prompt| prompt.id == id) {
            self.prompts[..=place].rotate_right(1);
        }
    }

    pub fn remove(&mut self, index: usize) -> Option<Prompt> {
        self.removed.push(self.prompts.get(index)?.id);
        Some(self.prompts.remove(index))
    }

    /// Returns how many there were.
    pub fn clear(&mut self) -> usize {
        self.removed.extend(self.prompts.iter().map(|prompt| prompt.id));
        std::mem::take(&mut self.prompts).len()
    }

    pub fn take_next(&mut self) -> Option<Prompt> {
        if self.pauses > 0 {
            return None;
        }
        self.remove(self.prompts.iter().position(|prompt| !prompt.held)?)
    }

    pub fn release(&mut self) {
        for prompt in &mut self.prompts {
            prompt.held = false;
        }
    }

    /// Returns how many prompts that holds.
    pub fn hold_all_but(&mut self, spared: &[PromptId]) -> usize {
        let mut count = 0;
        for prompt in self.prompts.iter_mut().filter(|prompt| !spared.contains(&prompt.id)) {
            prompt.held = true;
            count += 1;
        }
        count
    }

    pub fn hold(&mut self) {
        self.hold_all_but(&[]);
    }

    pub fn is_paused(&self) -> bool {
        self.pauses > 0
    }

    pub fn pause(&mut self) {
        self.pauses += 1;
    }

    pub fn unpause(&mut self) {
        self.pauses = self.pauses.saturating_sub(1);
    }

    pub fn take_removed(&mut self) -> Vec<PromptId> {
        std::mem::take(&mut self.removed)
    }
}
