//! Holds the message on the hint line, and the warning that comes before a tab with unfinished work is closed.

use crate::config::{KeyAction, Keymap};
use crate::model::{ConversationId, Summary};

#[derive(Default)]
pub struct Hints {
    /// The message on the hint line. It stays on screen until the user presses the next key.
    text: Option<String>,
    /// The conversation that the user tried to close with the last key press. It is still open, because it has
    /// unfinished work.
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

    /// Returns a warning to show instead of closing the conversation, so that a single key press never stops any work.
    ///
    /// Returns `None` if the conversation has no unfinished work, or if the warning was already shown for the previous
    /// key press.
    pub fn warn_before_closing(&mut self, summary: &Summary, keymap: &Keymap) -> Option<String> {
        if self.asked_to_close.take() == Some(summary.id) {
            return None;
        }
        let work = summary.unfinished_work()?;
        self.asked_to_close = Some(summary.id);
        let key = keymap.label(KeyAction::Dismiss);
        Some(format!(
            "{work} in that tab. Press {key} again to close the tab anyway."
        ))
    }

    pub fn forget_asked_to_close(&mut self) {
        self.asked_to_close = None;
    }
}
