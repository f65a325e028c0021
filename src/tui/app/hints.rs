//! The hint line, and the keys that act only when they are pressed twice in a row.

use crate::config::{KeyAction, Keymap};
use crate::model::{ConversationId, Summary};

#[derive(Default)]
pub struct Hints {
    /// A message that stays on screen until the next key.
    text: Option<String>,
    /// True if the last key was a first Ctrl+C on an empty draft.
    asked_to_quit: bool,
    /// The conversation that the last key asked to close, although it has unfinished work.
    asked_to_close: Option<ConversationId>,
}

impl Hints {
    pub fn text(&self) -> Option<&str> {
        self.text.as_deref()
    }

    pub fn show(&mut self, text: impl Into<String>) {
        self.text = Some(text.into());
    }

    pub fn clear(&mut self) {
        self.text = None;
    }

    pub fn ask_to_quit(&mut self, keymap: &Keymap) {
        self.asked_to_quit = true;
        self.show(format!("{} again quits.", keymap.label(KeyAction::Clear)));
    }

    /// Returns true if the previous key asked to quit, and forgets that it did.
    pub fn take_asked_to_quit(&mut self) -> bool {
        std::mem::take(&mut self.asked_to_quit)
    }

    /// Returns a warning to show instead of closing the conversation, so that a single key never ends any work.
    ///
    /// Returns `None` if the conversation has no unfinished work, or if the previous key already got the warning.
    pub fn warn_before_closing(&mut self, summary: &Summary, keymap: &Keymap) -> Option<String> {
        if self.asked_to_close.take() == Some(summary.id) {
            return None;
        }
        let work = summary.unfinished_work()?;
        self.asked_to_close = Some(summary.id);
        let key = keymap.label(KeyAction::Dismiss);
        Some(format!("{work} there. {key} again closes it anyway."))
    }

    pub fn forget_asked_to_close(&mut self) {
        self.asked_to_close = None;
    }
}
