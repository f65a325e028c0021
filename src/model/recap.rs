//! Builds a recap of a conversation, for an agent that does not remember the conversation.

use super::entry::{Entry, EntryKind, PromptSource};
use crate::util::quote;
use crate::util::text::{excerpt, head_and_tail};

const RECAP_BYTES: usize = 32 << 10;
const ENTRY_BYTES: usize = 4 << 10;

/// A recap that is being built. Add entries from the newest to the oldest, until it is full.
#[derive(Default)]
pub struct Recap {
    parts: Vec<String>,
    bytes: usize,
    has_prompt: bool,
}

impl Recap {
    pub fn is_full(&self) -> bool {
        self.bytes >= RECAP_BYTES
    }

    pub fn add_earlier(&mut self, Entry { kind, text, .. }: &Entry) {
        let text = head_and_tail(text, ENTRY_BYTES);
        let part = match kind {
            _ if self.is_full() => return,
            EntryKind::Prompt {
                cause: PromptSource::Priming | PromptSource::Automatic(..),
                ..
            } => format!("User: {text}"),
            EntryKind::Prompt { .. } | EntryKind::Steer { .. } => {
                self.has_prompt = true;
                format!("User: {text}")
            }
            EntryKind::Answer => format!("Agent: {text}"),
            EntryKind::Tool(tool) => format!("Tool call: {}", excerpt(&tool.headline(&text), 200)),
            _ => return,
        };
        self.bytes += part.len();
        self.parts.push(part);
    }

    /// Returns the text for the agent, or `None` if the user has not sent a prompt yet.
    pub fn finish(mut self) -> Option<String> {
        if self.is_full() {
            self.parts.push("[What came earlier is left out.]".to_owned());
        } else if !self.has_prompt {
            return None;
        }
        self.parts.reverse();
        Some(format!(
            "For context only, this is a recap of our conversation before the message above:\n{}",
            quote::fenced("", &self.parts.join("\n\n"))
        ))
    }
}
