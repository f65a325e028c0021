//! Prompts that their sender has cancelled.
//!
//! A cancel does not wait for earlier requests, so it can arrive while its prompt is still being checked or stored.

use std::collections::VecDeque;

use crate::model::PromptId;

/// The number of cancelled prompts to remember. Far fewer prompts than this can be waiting to be checked or stored at
/// one time.
const LIMIT: usize = 1024;

#[derive(Default)]
pub struct WithdrawnPrompts(VecDeque<PromptId>);

impl WithdrawnPrompts {
    pub fn add(&mut self, prompt: PromptId) {
        self.0.push_front(prompt);
        self.0.truncate(LIMIT);
    }

    pub fn contains(&self, prompt: PromptId) -> bool {
        self.0.contains(&prompt)
    }
}
