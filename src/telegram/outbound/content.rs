//! One message as it should read.

use serde::{Deserialize, Serialize};

use super::button::Button;
use crate::model::{ConversationId, MessageId};
use crate::telegram::api::{Keyboard, KeyboardButton};
use crate::telegram::render::{Style, Text, split};
use crate::util::text::excerpt;

const BUTTONS_PER_PAGE: usize = 8;
pub const NEXT_PAGE: &str = "more";

/// Stored as JSON, so change it only by adding.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Content {
    pub html: String,
    /// A file's name and text. The HTML is its caption.
    pub file: Option<(String, String)>,
    pub is_loud: bool,
    pub buttons: Vec<Button>,
    pub page: usize,
    /// Where a reply goes, for a message that is stored under no conversation because it can quote several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asked_in: Option<ConversationId>,
    /// For an answer to the user: the topic that they wrote in, or 0 outside topics.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asked_at: Option<i64>,
    /// Its buttons only show or ask something, so a press leaves them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub keeps_buttons: bool,
}

impl Content {
    /// The data of a button names the stored message, never a path or a command.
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

    /// Takes the buttons away, and says what came of them.
    pub fn settle(&mut self, verdict: &str) {
        let verdict = split(&Text::styled(Style::italic(), &excerpt(verdict, 300)), "").concat();
        self.html = format!("{}\n\n{verdict}", self.html.trim_end());
        self.buttons.clear();
        self.is_loud = false;
    }
}
