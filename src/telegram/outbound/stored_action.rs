//! The form in which a button's action is stored.
//!
//! A button remains in the chat after Friday is upgraded, but [`Request`] may change in any version. So this module
//! defines stable types for the buttons that users may press much later. Change these types only by adding variants.
//! Any other request is stored together with Friday's protocol version, and its button expires when that version
//! changes.

use serde::{Deserialize, Serialize};

use super::action::{ButtonAction, Input};
use crate::model::{ConversationId, DiffScope, PromptId, QuestionId, SearchPosition, Seq};
use crate::protocol::{Action, Command, Purpose, Request, Target, wire};

#[derive(Serialize, Deserialize)]
pub enum StoredAction {
    Send(Input),
    Reveal {
        question: QuestionId,
    },
    Nothing,
    #[serde(rename = "Request")]
    Lasting(LastingRequest),
    Versioned {
        version: String,
        /// The JSON of a [`Request`]. In another protocol version, the same JSON could have a different meaning.
        request: serde_json::Value,
    },
}

/// A request whose button keeps working after an upgrade.
///
/// An unknown field makes the button expire, because ignoring the field could change what the button does.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub enum LastingRequest {
    To(LastingTarget, LastingAction),
    Open {
        path: String,
        purpose: LastingPurpose,
    },
    Reopen {
        conversation: ConversationId,
        at: Option<SearchHit>,
    },
}

#[derive(Serialize, Deserialize)]
pub enum LastingTarget {
    Conversation(ConversationId),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub enum LastingAction {
    Command(LastingCommand),
    /// Continues a session that the agent itself has stored. `/resume` lists these sessions.
    Adopt {
        session: String,
        title: String,
    },
}

#[derive(Serialize, Deserialize)]
pub enum LastingCommand {
    Diff(LastingScope),
    Undo(PromptId),
}

#[derive(Serialize, Deserialize)]
pub enum LastingScope {
    Turn(PromptId),
}

#[derive(Serialize, Deserialize)]
pub enum LastingPurpose {
    Switch,
}

#[derive(Serialize, Deserialize)]
pub struct SearchHit {
    seq: Seq,
    word: String,
}

impl StoredAction {
    pub fn new(action: &ButtonAction) -> Self {
        match action {
            ButtonAction::Send(input) => Self::Send(input.clone()),
            ButtonAction::Reveal { question } => Self::Reveal { question: *question },
            ButtonAction::Nothing => Self::Nothing,
            ButtonAction::Request(request) => match LastingRequest::new(request.clone()) {
                Some(lasting) => Self::Lasting(lasting),
                None => Self::Versioned {
                    version: wire::version(),
                    request: serde_json::to_value(request).unwrap_or_default(),
                },
            },
        }
    }

    /// Converts the stored form to the button's action. Returns `None` if the button has expired.
    pub fn into_action(self) -> Option<ButtonAction> {
        match self {
            Self::Send(input) => Some(ButtonAction::Send(input)),
            Self::Reveal { question } => Some(ButtonAction::Reveal { question }),
            Self::Nothing => Some(ButtonAction::Nothing),
            Self::Lasting(request) => Some(ButtonAction::Request(request.into_request())),
            Self::Versioned { version, .. } if version != wire::version() => None,
            Self::Versioned { request, .. } => serde_json::from_value(request).ok().map(ButtonAction::Request),
        }
    }
}

impl LastingRequest {
    /// Converts a request to the form that stays valid after an upgrade. Returns `None` if the request has no such
    /// form.
    fn new(request: Request) -> Option<Self> {
        match request {
            Request::To(Target::Conversation(id), action) => {
                Some(Self::To(LastingTarget::Conversation(id), LastingAction::new(action)?))
            }
            Request::Open {
                path,
                purpose: Purpose::Switch,
            } => Some(Self::Open {
                path,
                purpose: LastingPurpose::Switch,
            }),
            Request::Reopen { conversation, at } => Some(Self::Reopen {
                conversation,
                at: at.map(|SearchPosition { seq, word }| SearchHit { seq, word }),
            }),
            _ => None,
        }
    }

    fn into_request(self) -> Request {
        match self {
            Self::To(LastingTarget::Conversation(id), action) => Request::to(id, action.into_action()),
            Self::Open {
                path,
                purpose: LastingPurpose::Switch,
            } => Request::switch(path),
            Self::Reopen { conversation, at } => Request::Reopen {
                conversation,
                at: at.map(|SearchHit { seq, word }| SearchPosition { seq, word }),
            },
        }
    }
}

impl LastingAction {
    /// Converts an action to the form that stays valid after an upgrade. Returns `None` if the action has no such form.
    fn new(action: Action) -> Option<Self> {
        match action {
            Action::Command(Command::Diff(DiffScope::Turn(Some(prompt)))) => {
                Some(Self::Command(LastingCommand::Diff(LastingScope::Turn(prompt))))
            }
            Action::Command(Command::Undo(Some(prompt))) => Some(Self::Command(LastingCommand::Undo(prompt))),
            Action::Adopt { session, title } => Some(Self::Adopt { session, title }),
            _ => None,
        }
    }

    fn into_action(self) -> Action {
        match self {
            Self::Command(LastingCommand::Diff(LastingScope::Turn(prompt))) => {
                Command::Diff(DiffScope::Turn(Some(prompt))).into()
            }
            Self::Command(LastingCommand::Undo(prompt)) => Command::Undo(Some(prompt)).into(),
            Self::Adopt { session, title } => Action::Adopt { session, title },
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::model::ProjectId;
    use crate::protocol::ConfirmedAction;
    use crate::telegram::conversations::Address;

    const CONVERSATION: ConversationId = ConversationId(4);
    const PROMPT: PromptId = PromptId(5);

    /// A snapshot of the stored form, with a line for each of [`lasting_actions`]. Released versions have stored these,
    /// so add lines but never change one.
    const STORED: &str = r#"{"Request":{"To":[{"Conversation":4},{"Command":{"Diff":{"Turn":5}}}]}}
{"Request":{"To":[{"Conversation":4},{"Command":{"Undo":5}}]}}
{"Request":{"To":[{"Conversation":4},{"Adopt":{"session":"s","title":"t"}}]}}
{"Request":{"Open":{"path":"/a","purpose":"Switch"}}}
{"Request":{"Reopen":{"conversation":4,"at":null}}}
{"Request":{"Reopen":{"conversation":4,"at":{"seq":2,"word":"w"}}}}
{"Send":{"project":"/a","conversation":9223372036854775807,"id":5,"text":"hello","is_literal":true}}
{"Reveal":{"question":3}}
"Nothing""#;

    fn lasting_actions() -> Vec<ButtonAction> {
        let adopt = Action::Adopt {
            session: "s".into(),
            title: "t".into(),
        };
        let hit = SearchPosition {
            seq: 2,
            word: "w".into(),
        };
        let address = Address {
            project: ProjectId("/a".into()),
            conversation: Some(ConversationId(i64::MAX)),
        };
        vec![
            ButtonAction::Request(Request::to(CONVERSATION, Command::Diff(DiffScope::Turn(Some(PROMPT))))),
            ButtonAction::Request(Request::to(CONVERSATION, Command::Undo(Some(PROMPT)))),
            ButtonAction::Request(Request::to(CONVERSATION, adopt)),
            ButtonAction::Request(Request::switch("/a")),
            ButtonAction::Request(Request::reopen(CONVERSATION)),
            ButtonAction::Request(Request::Reopen {
                conversation: CONVERSATION,
                at: Some(hit),
            }),
            ButtonAction::Send(Input {
                is_literal: true,
                ..Input::new(address, PROMPT, "hello".into())
            }),
            ButtonAction::Reveal {
                question: QuestionId(3),
            },
            ButtonAction::Nothing,
        ]
    }

    fn write(action: &ButtonAction) -> Value {
        serde_json::to_value(StoredAction::new(action)).unwrap()
    }

    fn read(json: &Value) -> Option<ButtonAction> {
        StoredAction::deserialize(json).ok()?.into_action()
    }

    #[test]
    fn lasting_buttons_are_written_and_read_as_in_the_snapshot() {
        let stored: Vec<Value> = STORED.lines().map(|line| line.parse().unwrap()).collect();
        assert_eq!(lasting_actions().iter().map(write).collect::<Vec<_>>(), stored);
        assert_eq!(stored.iter().filter_map(read).collect::<Vec<_>>(), lasting_actions());
    }

    #[test]
    fn any_other_request_works_only_in_the_version_that_stored_it() {
        let request = Request::to(CONVERSATION, ConfirmedAction::Delete);
        let stored_by = |version: &str| json!({"Versioned": {"version": version, "request": request}});
        let action = ButtonAction::Request(request.clone());
        assert_eq!(write(&action), stored_by(&wire::version()));
        assert_eq!(read(&stored_by(&wire::version())), Some(action));
        assert_eq!(read(&stored_by("0.1.0+7")), None);
    }

    #[test]
    fn a_button_that_is_not_fully_understood_has_expired() {
        for stored in [
            json!({"Request": {"Open": {"path": "/a", "purpose": "Switch", "trust": "Folder"}}}),
            json!({"Request": {"Open": {"path": "/a", "purpose": "Visit"}}}),
            json!({"Request": {"Input": {"project": "/a", "id": 5, "text": "/mode plan"}}}),
            json!({"Request": {"Confirmed": {"Delete": 4}}}),
            json!({"Request": {"To": [{"Conversation": 4}, {"Confirmed": "Delete"}]}}),
            json!({"Request": {"To": [{"Conversation": 4}, {"Command": {"Undo": null}}]}}),
            json!({"Versioned": {"version": wire::version(), "request": "Unknown"}}),
            json!(null),
        ] {
            assert_eq!(read(&stored), None, "{stored}");
        }
    }
}
