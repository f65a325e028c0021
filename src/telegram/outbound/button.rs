//! A button of a stored message.

use serde::{Deserialize, Serialize};

use super::action::ButtonAction;
use super::stored_action::StoredAction;
use crate::telegram::api::ButtonStyle;
use crate::util::text::{excerpt, one_line};

const LABEL_BYTES: usize = 90;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Button {
    label: String,
    /// The JSON of a [`StoredAction`]. The JSON is parsed only when the user presses the button. If parsing fails, only
    /// this button expires, and the rest of the message can still be read.
    action: serde_json::Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub style: Option<ButtonStyle>,
}

impl Button {
    pub fn new(label: &str, action: &ButtonAction) -> Self {
        Self {
            label: shorten(&one_line(label.trim())),
            action: serde_json::to_value(StoredAction::new(action)).unwrap_or_default(),
            style: None,
        }
    }

    pub fn label(&self) -> &str {
        &self.label
    }

    /// Returns the button's action, or `None` if the button has expired.
    pub fn action(&self) -> Option<ButtonAction> {
        StoredAction::deserialize(&self.action).ok()?.into_action()
    }
}

fn shorten(label: &str) -> String {
    if label.is_empty() {
        return "…".to_owned();
    }
    // If the label is a long path, remove its start and keep its end, because paths usually differ at the end.
    if label.starts_with('/') && label.len() > LABEL_BYTES {
        return format!("…{}", &label[label.ceil_char_boundary(label.len() - LABEL_BYTES)..]);
    }
    excerpt(label, LABEL_BYTES)
}
