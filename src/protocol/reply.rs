//! The reply to a request. Each request gets exactly one.

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::command::NewPrompt;
use super::request::{Request, Target};
use crate::model::{
    ConversationId, Draft, Ending, Page, PhoneFile, PromptId, PromptSource, Review, SearchPosition, Seq, TerminalLogin,
    TurnCause, TurnImage,
};

/// What the user is told after they have cancelled a dialog.
pub const NOTHING_DONE: &str = "Nothing was done.";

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
    /// The text starts with a slash, but neither Friday nor the agent can run it. It can be sent as a prompt instead.
    NotACommand(NewPrompt),
    /// The prompt is stored, and will run.
    Accepted(TurnRef),
    /// The client has been switched to this conversation. If `turn` is set, that turn is about to run in it.
    Moved {
        conversation: ConversationId,
        turn: Option<TurnRef>,
        at: Option<SearchPosition>,
    },
    /// A task has started in this conversation. The client stays where it is.
    Started(ConversationId),
    Menu(Menu),
    Page(Page),
    Draft {
        draft: Draft,
        history: Vec<Draft>,
    },
    Unqueued(String),
    /// A command for the terminal to put into the draft, so that the user can edit it.
    Edit(String),
    Review(Box<Review>),
    /// A diff for the phone, which lists the files first. Requests for the diff of one file must go to `target`.
    ChangedFiles {
        target: Target,
        review: Box<Review>,
    },
    /// The end of a critique that was begun on the phone. The reply's text has Friday's own remarks about it.
    Critique {
        /// The reviewer's summary and findings, as Markdown.
        opinion: String,
        ending: Ending,
        /// What the user can do with the findings, if there are any.
        menu: Option<Menu>,
    },
    /// A file for the Telegram bot to send in reply.
    File(PhoneFile),
    Images(Vec<TurnImage>),
    /// The reply's text is a long document of this kind.
    Document(DocumentKind),
    Exported {
        conversation: ConversationId,
        file: String,
    },
    TerminalLogin(TerminalLogin),
}

/// The information that a client needs to follow a turn, even one that has not begun yet. For an `/until` loop, one
/// `TurnRef` covers all turns of the loop.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TurnRef {
    pub conversation: ConversationId,
    pub source: PromptSource,
    /// The number of a transcript entry that comes before the turn. All of the turn's entries have higher numbers.
    pub after: Seq,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DocumentKind {
    Diff,
    /// The end of a background job's output.
    JobOutput,
    /// Part of this conversation's transcript, as Markdown.
    Excerpt(ConversationId),
}

/// A list of choices. Each choice is a complete request, so the server keeps no state for a menu.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Menu {
    pub kind: MenuKind,
    /// The title of a dialog, which names the action, as in "Undo this turn?". A list has no such title.
    pub title: Option<String>,
    pub choices: Vec<Choice>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum MenuKind {
    /// The projects that match a query. The reply's text already lists them.
    Candidates,
    Listed,
    /// Things to do with one conversation. The user may choose several, one after another.
    Actions,
    /// The contents of a folder. The user may choose several files, one after another.
    Files,
    /// The user ran `/project` without a query.
    AnyProject,
    /// The menu asks whether to trust a folder. The first choice trusts the folder.
    Trust,
    /// The menu asks whether to run a command that the repository defines. The first choice runs the command.
    Consent,
    /// Something has failed, and the choices are ways to continue.
    Problem,
    /// The first choice does something that the user must confirm, such as deleting.
    Confirm,
    /// The first choice commits all uncommitted changes. Agreeing to a landing does not agree to this.
    Commit,
    List,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub label: String,
    /// Extra text that describes the choice. If the choice cancels a dialog, this is the message to show afterwards.
    pub detail: String,
    /// The request to send, or `None` for the choice that changes nothing.
    pub request: Option<Request>,
}

impl TurnRef {
    /// Returns a reference to the whole `/until` loop with this id.
    pub fn of_loop(conversation: ConversationId, id: PromptId, after: Seq) -> Self {
        Self {
            conversation,
            source: PromptSource::Automatic(id, TurnCause::Round),
            after,
        }
    }

    /// Returns the loop's id if this refers to an `/until` loop.
    pub fn loop_id(self) -> Option<PromptId> {
        match self.source {
            PromptSource::Automatic(id, TurnCause::Round) => Some(id),
            _ => None,
        }
    }
}

impl Choice {
    pub fn new(label: impl Into<String>, detail: impl Into<String>, request: Request) -> Self {
        Self {
            label: label.into(),
            detail: detail.into(),
            request: Some(request),
        }
    }

    /// Returns the choice that cancels a dialog whose command has already done a part of its work. `report` says what
    /// was done, and is shown in place of [`NOTHING_DONE`].
    pub fn cancel_after(report: String) -> Self {
        Self {
            detail: report,
            ..Self::cancel()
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

    pub fn confirm(title: &str, warning: String, label: &str, request: Request) -> Self {
        let choices = vec![Choice::new(label, "", request), Choice::cancel()];
        Self::dialog(title, warning, MenuKind::Confirm, choices)
    }

    /// Returns a question for the user. The last choice must cancel.
    pub fn dialog(title: &str, text: impl Into<String>, kind: MenuKind, choices: Vec<Choice>) -> Self {
        let title = Some(title.to_owned());
        Self::new(text, Outcome::Menu(Menu { kind, title, choices }))
    }

    pub fn menu(text: impl Into<String>, kind: MenuKind, choices: Vec<Choice>) -> Self {
        Self::new(
            text,
            Outcome::Menu(Menu {
                kind,
                title: None,
                choices,
            }),
        )
    }
}

impl From<Outcome> for Reply {
    fn from(outcome: Outcome) -> Self {
        Self::new("", outcome)
    }
}
