//! The prompts that wait until the agent is free.

use crate::model::{Prompt, PromptId, QueuedPrompt, Timing};
use crate::util::text::excerpt;

#[derive(Debug, Default)]
pub struct Queue {
    prompts: Vec<Prompt>,
    /// The steer that is being sent to the agent. The database lists it as queued until the agent has accepted it.
    sending: Option<Prompt>,
    /// The number of running operations, such as a change of mode, that must end before the next prompt starts.
    blocks: usize,
    /// The prompts that were removed from the queue or returned to it. The flag is true if the prompt is now in the
    /// queue.
    moves: Vec<(PromptId, bool)>,
}

impl Queue {
    pub fn prompts(&self) -> &[Prompt] {
        &self.prompts
    }

    pub fn excerpts(&self) -> Vec<QueuedPrompt> {
        let queued = |prompt: &Prompt| QueuedPrompt {
            id: prompt.id,
            excerpt: excerpt(&prompt.text, 200),
            timing: prompt.timing,
        };
        self.sending.iter().chain(&self.prompts).map(queued).collect()
    }

    pub fn has_prompt_due(&self) -> bool {
        self.sending.is_some() || self.prompts.iter().any(|prompt| prompt.timing != Timing::Paused)
    }

    pub fn is_steer_on_its_way(&self) -> bool {
        self.sending.is_some()
    }

    pub fn has_steer(&self) -> bool {
        self.steers() > 0
    }

    /// Returns the number of steers. Steers are always at the front of the queue.
    fn steers(&self) -> usize {
        self.prompts
            .iter()
            .take_while(|prompt| prompt.timing == Timing::AtOnce)
            .count()
    }

    /// Adds a prompt. It must already be in the database.
    pub fn push(&mut self, prompt: Prompt) {
        let place = if prompt.timing == Timing::AtOnce {
            self.steers()
        } else {
            self.prompts.len()
        };
        self.prompts.insert(place, prompt);
    }

    /// Turns a queued prompt into a steer, which is a prompt that goes into the running turn.
    pub fn hurry(&mut self, id: PromptId) {
        let is_it = |prompt: &Prompt| prompt.id == id && prompt.timing == Timing::InTurn;
        if let Some(place) = self.prompts.iter().position(is_it) {
            let prompt = self.prompts.remove(place);
            self.push(Prompt {
                timing: Timing::AtOnce,
                ..prompt
            });
        }
    }

    /// Turns the next queued prompt into a steer, unless it is one of the agent's slash commands.
    pub fn make_next_a_steer(&mut self) {
        let next = self.prompts.iter().find(|prompt| prompt.timing != Timing::Paused);
        if let Some(next) = next.filter(|next| !next.text.trim_start().starts_with('/')) {
            self.hurry(next.id);
        }
    }

    pub fn remove(&mut self, index: usize) -> Option<Prompt> {
        self.moves.push((self.prompts.get(index)?.id, false));
        Some(self.prompts.remove(index))
    }

    /// Drops all prompts, and returns how many there were.
    pub fn clear(&mut self) -> usize {
        self.moves.extend(self.prompts.iter().map(|prompt| (prompt.id, false)));
        std::mem::take(&mut self.prompts).len()
    }

    /// Removes and returns the prompts for the next turn: all steers if there are any, and otherwise one prompt.
    pub fn take_next(&mut self) -> Vec<Prompt> {
        if self.is_blocked() || self.sending.is_some() {
            return Vec::new();
        }
        let Some(first) = self.prompts.iter().position(|prompt| prompt.timing != Timing::Paused) else {
            return Vec::new();
        };
        (0..self.steers().max(1)).filter_map(|_| self.remove(first)).collect()
    }

    /// Returns the text of the next steer, and marks it as being sent. Only one is sent at a time, so that they arrive in order.
    pub fn begin_steer(&mut self) -> Option<String> {
        if self.sending.is_some() || !self.has_steer() {
            return None;
        }
        Some(self.sending.insert(self.prompts.remove(0)).text.clone())
    }

    /// Removes the steer that was being sent, because the agent has accepted it.
    pub fn confirm_steer(&mut self) -> Option<Prompt> {
        let prompt = self.sending.take()?;
        self.moves.push((prompt.id, false));
        Some(prompt)
    }

    /// Moves the steer that was being sent back to the front of the queue, because the agent did not accept the steer.
    pub fn requeue_steer(&mut self) {
        self.prompts.splice(..0, self.sending.take());
    }

    /// Adds a prompt to the queue again, as paused. The agent may already have read the prompt, so only the user may
    /// decide to send it again.
    pub fn put_back_paused(&mut self, prompt: Prompt) {
        self.moves.push((prompt.id, true));
        self.push(Prompt {
            timing: Timing::Paused,
            ..prompt
        });
    }

    pub fn release(&mut self) {
        for prompt in self.prompts.iter_mut().filter(|prompt| prompt.timing == Timing::Paused) {
            prompt.timing = Timing::InTurn;
        }
    }

    pub fn release_only(&mut self, ids: &[PromptId]) {
        for prompt in self.prompts.iter_mut().filter(|prompt| ids.contains(&prompt.id)) {
            prompt.timing = Timing::InTurn;
        }
    }

    pub fn pause_only(&mut self, ids: &[PromptId]) {
        for prompt in self.prompts.iter_mut().filter(|prompt| ids.contains(&prompt.id)) {
            prompt.timing = Timing::Paused;
        }
        self.prompts.sort_by_key(|prompt| prompt.timing != Timing::AtOnce);
    }

    /// Removes and returns all prompts. They stay queued in the database, because they move to another conversation.
    pub fn hand_over(&mut self) -> Vec<Prompt> {
        std::mem::take(&mut self.prompts)
    }

    /// Pauses all prompts except the `spared` ones, and returns how many it paused.
    pub fn pause_all_but(&mut self, spared: &[PromptId]) -> usize {
        let mut count = 0;
        for prompt in self
            .sending
            .iter_mut()
            .chain(&mut self.prompts)
            .filter(|prompt| !spared.contains(&prompt.id))
        {
            prompt.timing = Timing::Paused;
            count += 1;
        }
        count
    }

    pub fn pause(&mut self) {
        self.pause_all_but(&[]);
    }

    pub fn is_blocked(&self) -> bool {
        self.blocks > 0
    }

    pub fn block(&mut self) {
        self.blocks += 1;
    }

    pub fn unblock(&mut self) {
        self.blocks = self.blocks.saturating_sub(1);
    }

    pub fn take_moves(&mut self) -> Vec<(PromptId, bool)> {
        std::mem::take(&mut self.moves)
    }
}
