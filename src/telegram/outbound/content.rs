//! The content of one Telegram message.

use serde::{Deserialize, Serialize};

use super::button::Button;
use crate::model::{ConversationId, MessageId};
use crate::telegram::api::{Keyboard, KeyboardButton};
use crate::telegram::render::{Style, Text, split};
use crate::util::text::excerpt;

const BUTTONS_PER_PAGE: usize = 8;
pub const NEXT_PAGE: &str = "more";

/// A message as it should appear in the chat. It is stored as JSON, so change it only by adding fields.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Content {
    pub html: String,
    /// The name and text of an attached file. If there is one, `html` is its caption.
    pub file: Option<(String, String)>,
    pub is_loud: bool,
    pub buttons: Vec<Button>,
    pub page: usize,
    /// The conversation that receives the user's reply to this message. It is set only if the message can quote several
    /// conversations, and is therefore stored under none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asked_in: Option<ConversationId>,
    /// Set if this message answers the user. It is the thread id of the topic that they wrote in, or 0 outside topics.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asked_at: Option<i64>,
    /// True if the buttons stay after a press, because they only show something or ask a question.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub keeps_buttons: bool,
}

impl Content {
    /// Returns the buttons of the current page. A button's data holds only the message's id and the button's index,
    /// never a path or a command.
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

    /// Removes the buttons, and appends `verdict`, which says what was chosen or why nothing can be.
    pub fn settle(&mut self, verdict: &str) {
        let verdict = split(&Text::styled(Style::italic(), &excerpt(verdict, 300)), "").concat();
        self.html = format!("{}\n\n{verdict}", self.html.trim_end());
        self.buttons.clear();
        self.is_loud = false;
    }
}
