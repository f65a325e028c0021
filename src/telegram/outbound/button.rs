//! A button of a stored message.

use serde::{Deserialize, Serialize};

use super::action::ButtonAction;
use super::format_1;
use crate::util::text::{excerpt, one_line};

const LABEL_BYTES: usize = 90;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Button {
    label: String,
    /// A [`ButtonAction`]. One that a later Friday cannot read makes a stale button, not a lost message.
    action: serde_json::Value,
}

impl Button {
    pub fn new(label: &str, action: &ButtonAction) -> Self {
        Self {
            label: shorten(&one_line(label.trim())),
            action: serde_json::to_value(action).unwrap_or_default(),
        }
    }

    pub fn label(&self) -> &str {
        &self.label
    }

    pub fn action(&self) -> Option<ButtonAction> {
        format_1::read_action(&self.action).or_else(|| ButtonAction::deserialize(&self.action).ok())
    }
}

fn shorten(label: &str) -> String {
    if label.is_empty() {
        return "…".to_owned();
    }
    // Paths differ at their ends.
    if label.starts_with('/') && label.len() > LABEL_BYTES {
        return format!("…{}", &label[label.ceil_char_boundary(label.len() - LABEL_BYTES)..]);
    }
    excerpt(label, LABEL_BYTES)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::action::Input;
    use super::*;
    use crate::model::{ConversationId, Extent, ProjectId, PromptId, QuestionId};
    use crate::protocol::{ConfirmedAction, Request};
    use crate::telegram::conversations::Address;

    fn input(conversation: Option<ConversationId>, text: &str) -> ButtonAction {
        let address = Address {
            project: ProjectId("/a".into()),
            conversation,
        };
        ButtonAction::Send(Input {
            address,
            id: PromptId(5),
            text: text.to_owned(),
            is_literal: false,
        })
    }

    #[test]
    fn an_action_comes_back_as_it_was_stored() {
        for action in [
            input(Some(ConversationId(i64::MAX)), "hello"),
            ButtonAction::Request(Request::switch("/a")),
        ] {
            assert_eq!(Button::new("Run it", &action).action(), Some(action));
        }
    }

    #[test]
    fn buttons_of_format_1_do_what_they_did() {
        let request = |request| Some(ButtonAction::Request(request));
        let trusting = Request::Trusting {
            extent: Extent::Folder,
            request: Request::switch("/a").into(),
        };
        for (stored, expected) in [
            (json!("Nothing"), Some(ButtonAction::Nothing)),
            (
                json!({"Send": {"project": "/a", "id": 5, "text": "hello"}}),
                Some(input(None, "hello")),
            ),
            (
                json!({"Reveal": {"project": "/a", "question": 3}}),
                Some(ButtonAction::Reveal {
                    question: QuestionId(3),
                }),
            ),
            (
                json!({"Request": {"Input": {"project": "/a", "id": 5, "text": "/mode plan"}}}),
                Some(input(None, "/mode plan")),
            ),
            (
                json!({"Request": {"Open": {"path": "/a", "purpose": "Switch", "trust": null}}}),
                request(Request::switch("/a")),
            ),
            (
                json!({"Request": {"Open": {"path": "/a", "purpose": "Switch", "trust": "Folder"}}}),
                request(trusting),
            ),
            (
                json!({"Request": {"Reopen": {"conversation": 4, "at": null}}}),
                request(Request::reopen(ConversationId(4))),
            ),
            (
                json!({"Request": {"Confirmed": {"Delete": 4}}}),
                request(Request::to(ConversationId(4), ConfirmedAction::Delete)),
            ),
            (
                json!({"Request": {"Answer": {"project": "/a", "question": 3, "response": {"Option": 0}}}}),
                None,
            ),
        ] {
            assert_eq!(
                Button {
                    label: String::new(),
                    action: stored.clone()
                }
                .action(),
                expected,
                "{stored}"
            );
        }
    }
}
