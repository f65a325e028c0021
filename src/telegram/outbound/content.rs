//! The content of one Telegram message.

use serde::{Deserialize, Serialize};

use super::button::Button;
use crate::model::{ConversationId, MessageId};
use crate::telegram::api::{Keyboard, KeyboardButton};
use crate::telegram::render::{Style, Text, split};
use crate::util::text::excerpt;

const BUTTONS_PER_PAGE: usize = 8;
pub const NEXT_PAGE: &str = "more";

/// A message as it should appear in the chat. The message is stored as JSON, so change this type only by adding fields.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Content {
    pub html: String,
    /// The name and text of an attached file. If a file is attached, `html` is the file's caption.
    pub file: Option<(String, String)>,
    pub is_loud: bool,
    pub buttons: Vec<Button>,
    pub page: usize,
    /// The conversation that receives the user's reply to this message. This field is set only if the message can quote
    /// several conversations, because the database row of such a message names no conversation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asked_in: Option<ConversationId>,
    /// The thread id of the topic where the user wrote the message that this message answers, or 0 if the user wrote
    /// outside any topic. `None` if this message does not answer the user.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asked_at: Option<i64>,
    /// True if the buttons remain after the user presses one. Such buttons only show information or ask a question.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub keeps_buttons: bool,
}

impl Content {
    /// Returns the buttons on the current page of this message's buttons. A button's data holds only the message's id
    /// and the button's index, never a path or a command.
    pub fn keyboard(&self, id: MessageId) -> Keyboard {
        let pages = self.buttons.len().div_ceil(BUTTONS_PER_PAGE).max(1);
        let page = self.page % pages;
        let shown = self
            .buttons
            .iter()
            .enumerate()
            .skip(page * BUTTONS_PER_PAGE)
            .take(BUTTONS_PER_PAGE);
        let mut keyboard: Keyboard = shown
            .map(|(index, button)| KeyboardButton {
                label: button.label().to_owned(),
                data: format!("{id}:{index}"),
            })
            .collect();
        if pages > 1 {
            keyboard.push(KeyboardButton {
                label: format!("More… ({}/{pages})", page + 1),
                data: format!("{id}:{NEXT_PAGE}"),
            });
        }
        keyboard
    }

    /// Removes the buttons, and appends `verdict` to the message. `verdict` says what the user chose, or why a choice
    /// is no longer possible.
    pub fn settle(&mut self, verdict: &str) {
        let verdict = split(&Text::styled(Style::italic(), &excerpt(verdict, 300)), "").concat();
        self.html = format!("{}\n\n{verdict}", self.html.trim_end());
        self.buttons.clear();
        self.is_loud = false;
    }
}
