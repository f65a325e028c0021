//! The content of one Telegram message.

use serde::{Deserialize, Serialize};
use unicode_width::UnicodeWidthStr;

use super::attachment::Attachment;
use super::button::Button;
use crate::model::{ConversationId, MessageId};
use crate::store::telegram::Landing;
use crate::telegram::api::{Keyboard, KeyboardButton};
use crate::telegram::render::{Style, Text, escape, split};
use crate::util::text::excerpt;
use crate::util::time::Timestamp;

const BUTTONS_PER_PAGE: usize = 8;
const BUTTONS_PER_ROW: usize = 3;
/// The number of characters that fit in one row of buttons on a narrow phone.
const ROW_WIDTH: usize = 32;
pub const NEXT_PAGE: &str = "more";

/// Where a message shows its heading.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum HeadingPosition {
    #[default]
    First,
    /// The heading follows the text, so that a notification starts with the text.
    Last,
}

/// What a message remembers about the question that it asks.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PostedQuestion {
    pub posted_at: Timestamp,
    /// The question's title, or `None` if the question is hidden behind a Show button.
    pub title: Option<String>,
    /// The short text that replaces the message's text when the question closes. The decision is added below it.
    pub settled_html: String,
}

/// A message as it should appear in the chat. The message is stored as JSON, so change this type only by adding fields.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Content {
    pub html: String,
    /// The plain text that names the message's conversation. It is empty if the message needs no heading, or if an
    /// earlier version of Friday stored the heading as part of `html`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub heading: String,
    pub heading_position: HeadingPosition,
    /// The name and text of an attached file. If a file is attached, `html` is the file's caption.
    pub file: Option<(String, String)>,
    /// A file that the user asked for with `/file`. `html` is the file's caption.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attachment: Option<Attachment>,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<PostedQuestion>,
}

impl Content {
    /// Returns the whole text of the message. In its conversation's own topic the message has no heading, because the
    /// topic's name says the same.
    pub fn html_at(&self, landing: Landing) -> String {
        if self.heading.is_empty() || landing.is_in_own_topic {
            return self.html.clone();
        }
        let heading = escape(&excerpt(&self.heading, 200));
        match self.heading_position {
            HeadingPosition::First => format!("<b>{heading}</b>\n{}", self.html),
            HeadingPosition::Last => format!("{}\n<b>{heading}</b>", self.html.trim_end()),
        }
    }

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
        let mut keyboard = in_rows(shown.map(|(index, button)| KeyboardButton {
            label: button.label().to_owned(),
            data: format!("{id}:{index}"),
            style: button.style,
        }));
        if pages > 1 {
            keyboard.push(vec![KeyboardButton {
                label: format!("More… ({}/{pages})", page + 1),
                data: format!("{id}:{NEXT_PAGE}"),
                style: None,
            }]);
        }
        keyboard
    }

    /// Removes the buttons, and appends `verdict` to the message. `verdict` says what the user chose, or why a choice
    /// is no longer possible. The text of a question is shortened.
    pub fn settle(&mut self, verdict: &str) {
        let verdict = split(&Text::styled(Style::italic(), &excerpt(verdict, 300))).concat();
        if let Some(question) = self.question.take() {
            self.html = question.settled_html;
            self.heading_position = HeadingPosition::First;
        }
        self.html = match self.html.trim_end() {
            "" => verdict,
            html => format!("{html}\n\n{verdict}"),
        };
        self.buttons.clear();
        self.is_loud = false;
    }
}

/// Puts short buttons side by side, and keeps their order. Telegram gives every button in a row the same width and
/// cuts off a label that does not fit, so the longest label decides how many buttons share a row.
fn in_rows(buttons: impl Iterator<Item = KeyboardButton>) -> Keyboard {
    let mut rows = Keyboard::new();
    for button in buttons {
        let has_room = |row: &[KeyboardButton]| {
            let width = ROW_WIDTH / (row.len() + 1);
            row.len() < BUTTONS_PER_ROW && row.iter().chain([&button]).all(|it| it.label.width() <= width)
        };
        match rows.last_mut() {
            Some(row) if has_room(row) => row.push(button),
            _ => rows.push(vec![button]),
        }
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::telegram::outbound::ButtonAction;

    #[test]
    fn short_buttons_share_a_row_and_keep_their_order() {
        let labels = [
            "Diff",
            "Undo",
            "Land",
            "Pull request",
            "Run it in another project",
            "No",
        ];
        let content = Content {
            buttons: labels.map(|label| Button::new(label, &ButtonAction::Nothing)).into(),
            ..Content::default()
        };
        let keyboard = content.keyboard(MessageId(7));
        assert_eq!(keyboard.iter().map(Vec::len).collect::<Vec<_>>(), [3, 1, 1, 1]);
        for (index, button) in keyboard.iter().flatten().enumerate() {
            assert_eq!(button.label, labels[index]);
            assert_eq!(button.data, format!("7:{index}"));
        }
    }

    #[test]
    fn a_message_that_was_stored_with_its_heading_in_the_text_is_unchanged() {
        let content: Content = serde_json::from_str(r#"{"html":"<b>app</b>\nhello","buttons":[]}"#).unwrap();
        assert_eq!(content.html_at(Landing::default()), "<b>app</b>\nhello");
    }
}
