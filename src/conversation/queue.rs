//! Prompts that wait for their turn.

use crate::model::{Prompt, PromptId, QueuedPrompt, Timing};
use crate::util::text::excerpt;

#[derive(Debug, Default)]
pub struct Queue {
    prompts: Vec<Prompt>,
    /// A steer that is on its way to the agent. It stays queued on disk until the agent has taken it.
    lent: Option<Prompt>,
    /// How many things are under way that prompts wait for, such as a change of mode.
    pauses: usize,
    /// Each prompt that left the queue or came back, with whether it is queued now.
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
        self.lent.iter().chain(&self.prompts).map(queued).collect()
    }

    pub fn has_prompt_due(&self) -> bool {
        self.lent.is_some() || self.prompts.iter().any(|prompt| prompt.timing != Timing::Held)
    }

    pub fn is_steer_on_its_way(&self) -> bool {
        self.lent.is_some()
    }

    pub fn has_steer(&self) -> bool {
        self.steers() > 0
    }

    /// They are at the front.
    fn steers(&self) -> usize {
        self.prompts
            .iter()
            .take_while(|prompt| prompt.timing == Timing::AtOnce)
            .count()
    }

    /// The prompt must be stored already.
    pub fn push(&mut self, prompt: Prompt) {
        let place = if prompt.timing == Timing::AtOnce {
            self.steers()
        } else {
            self.prompts.len()
        };
        self.prompts.insert(place, prompt);
    }

    /// Makes a steer of a prompt that waits for its turn.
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

    /// Makes a steer of the prompt that would begin the next turn, unless that is a command of the agent's.
    pub fn hurry_next(&mut self) {
        let next = self.prompts.iter().find(|prompt| prompt.timing != Timing::Held);
        if let Some(next) = next.filter(|next| !next.text.trim_start().starts_with('/')) {
            self.hurry(next.id);
        }
    }

    pub fn remove(&mut self, index: usize) -> Option<Prompt> {
        self.moves.push((self.prompts.get(index)?.id, false));
        Some(self.prompts.remove(index))
    }

    /// Returns how many there were.
    pub fn clear(&mut self) -> usize {
        self.moves.extend(self.prompts.iter().map(|prompt| (prompt.id, false)));
        std::mem::take(&mut self.prompts).len()
    }

    /// What the next turn begins with: all the steers, or else one prompt.
    pub fn take_next(&mut self) -> Vec<Prompt> {
        if self.is_paused() || self.lent.is_some() {
            return Vec::new();
        }
        let Some(first) = self.prompts.iter().position(|prompt| prompt.timing != Timing::Held) else {
            return Vec::new();
        };
        (0..self.steers().max(1)).filter_map(|_| self.remove(first)).collect()
    }

    /// The text of the next steer. Only one is out at a time, so that they arrive in order.
    pub fn lend_steer(&mut self) -> Option<String> {
        if self.lent.is_some() || !self.has_steer() {
            return None;
        }
        Some(self.lent.insert(self.prompts.remove(0)).text.clone())
    }

    /// The agent has taken the steer.
    pub fn give_up_lent(&mut self) -> Option<Prompt> {
        let prompt = self.lent.take()?;
        self.moves.push((prompt.id, false));
        Some(prompt)
    }

    /// The agent has not taken the steer.
    pub fn take_back_lent(&mut self) {
        self.prompts.splice(..0, self.lent.take());
    }

    /// Queues a prompt again that the agent may have had, so only the user can send it.
    pub fn put_back_held(&mut self, prompt: Prompt) {
        self.moves.push((prompt.id, true));
        self.push(Prompt {
            timing: Timing::Held,
            ..prompt
        });
    }

    pub fn release(&mut self) {
        for prompt in self.prompts.iter_mut().filter(|prompt| prompt.timing == Timing::Held) {
            prompt.timing = Timing::InTurn;
        }
    }

    /// Returns how many prompts that holds.
    pub fn hold_all_but(&mut self, spared: &[PromptId]) -> usize {
        let mut count = 0;
        for prompt in self
            .lent
            .iter_mut()
            .chain(&mut self.prompts)
            .filter(|prompt| !spared.contains(&prompt.id))
        {
            prompt.timing = Timing::Held;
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

    pub fn take_moves(&mut self) -> Vec<(PromptId, bool)> {
        std::mem::take(&mut self.moves)
    }
}
