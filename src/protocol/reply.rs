//! The one reply that each request gets.

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::command::NewPrompt;
use super::request::Request;
use crate::model::{ConversationId, Draft, Page, PromptSource, Review, SearchPosition, Seq, TerminalLogin};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    pub outcome: Outcome,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, IntoStaticStr)]
pub enum Outcome {
    #[default]
    Done,
    Failed,
    /// The text is no command that Friday or the agent can run. It can be sent as a prompt.
    NotACommand(NewPrompt),
    /// The prompt is stored, and will run.
    Accepted(TurnRef),
    /// The caller is now in this conversation, where `turn` is about to run.
    Moved {
        conversation: ConversationId,
        turn: Option<TurnRef>,
        at: Option<SearchPosition>,
    },
    Menu(Menu),
    Page(Page),
    Draft {
        draft: Draft,
        history: Vec<Draft>,
    },
    Unqueued(String),
    Review(Box<Review>),
    /// The text is long, and of this kind.
    Document(DocumentKind),
    Exported {
        conversation: ConversationId,
        file: String,
    },
    TerminalLogin(TerminalLogin),
}

/// Enough to follow a turn that may not have begun.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TurnRef {
    pub conversation: ConversationId,
    pub source: PromptSource,
    /// It begins after this entry.
    pub after: Seq,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DocumentKind {
    Diff,
    /// Part of this conversation's transcript, as Markdown.
    Excerpt(ConversationId),
}

/// Options to pick from. It holds no state in the core: each choice is a whole request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Menu {
    pub kind: MenuKind,
    pub choices: Vec<Choice>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum MenuKind {
    /// The reply's text lists the choices already, as it does for `Listed`.
    Candidates,
    Listed,
    /// `/project` came without a query.
    AnyProject,
    /// The first choice trusts the folder.
    Trust,
    /// The first choice runs a repository's command.
    Consent,
    /// Something has failed, and the choices are ways on.
    Problem,
    /// The first choice does what cannot be undone.
    Confirm,
    List,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub label: String,
    pub detail: String,
    /// `None` for the choice that leaves things as they are.
    pub request: Option<Request>,
}

impl Choice {
    pub fn new(label: impl Into<String>, detail: impl Into<String>, request: Request) -> Self {
        Self {
            label: label.into(),
            detail: detail.into(),
            request: Some(request),
        }
    }

    pub fn cancel() -> Self {
        Self {
            label: "Cancel".to_owned(),
            detail: String::new(),
            request: None,
        }
    }
}

impl Reply {
    pub fn new(text: impl Into<String>, outcome: Outcome) -> Self {
        Self {
            text: text.into(),
            outcome,
        }
    }

    pub fn done(text: impl Into<String>) -> Self {
        Self::new(text, Outcome::Done)
    }

    pub fn failed(text: impl Into<String>) -> Self {
        Self::new(text, Outcome::Failed)
    }

    pub fn confirm(warning: String, label: &str, request: Request) -> Self {
        Self::menu(
            warning,
            MenuKind::Confirm,
            vec![Choice::new(label, "", request), Choice::cancel()],
        )
    }

    pub fn menu(text: impl Into<String>, kind: MenuKind, choices: Vec<Choice>) -> Self {
        Self::new(text, Outcome::Menu(Menu { kind, choices }))
    }
}

impl From<Outcome> for Reply {
    fn from(outcome: Outcome) -> Self {
        Self::new("", outcome)
    }
}
