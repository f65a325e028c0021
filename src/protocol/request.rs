//! Requests, and the one reply that each gets.

use super::command;
use super::command::Command;
use super::command::Line;
use crate::model::AgentCommand;
use crate::model::ConversationId;
use crate::model::Extent;
use crate::model::Origin;
use crate::model::PageRange;
use crate::model::Project;
use crate::model::ProjectId;
use crate::model::PromptId;
use crate::model::PromptSource;
use crate::model::QuestionId;
use crate::model::Response;
use crate::model::SearchPosition;
use crate::model::TerminalLogin;
use std::ffi::OsString;

use serde::Deserialize;
use serde::Serialize;

/// Who a client is. Agents that its requests start get its environment.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ClientInfo {
    pub origin: Origin,
    pub env: Vec<(OsString, OsString)>,
    pub agent: Option<AgentCommand>,
    /// The shell's directory, and the project that it is in.
    pub dir: Option<Project>,
    pub enclosing: Option<Project>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Request {
    /// A prompt or a slash command. Sending one `id` twice queues the prompt once.
    Input {
        project: ProjectId,
        id: PromptId,
        text: String,
    },
    /// A prompt, though it reads like a command.
    Prompt {
        project: ProjectId,
        id: PromptId,
        text: String,
    },
    /// Trusts what the project's repository has git run, then gives the command `text` again.
    TrustGit {
        project: ProjectId,
        extent: Extent,
        text: String,
    },
    Open {
        path: String,
        purpose: Purpose,
        trust: Option<Extent>,
    },
    /// Makes an open project the active one.
    Focus {
        project: ProjectId,
    },
    /// The user is about to need this project's agent.
    Wake {
        project: ProjectId,
    },
    /// Asks for a page of a project's transcript, then for every change to it.
    Watch {
        project: ProjectId,
        range: PageRange,
    },
    Read {
        conversation: ConversationId,
        range: PageRange,
    },
    Answer {
        project: ProjectId,
        question: QuestionId,
        response: Response,
    },
    Cancel {
        project: ProjectId,
    },
    SaveDraft {
        project: ProjectId,
        text: String,
    },
    /// The stored draft and earlier prompts.
    Recall {
        project: ProjectId,
    },
    /// Makes an earlier conversation current, and its project active.
    Reopen {
        conversation: ConversationId,
        at: Option<SearchPosition>,
    },
    /// Goes on with one of the agent's own sessions.
    Adopt {
        project: ProjectId,
        session: String,
        title: String,
    },
    /// Takes a closed project off the list of those used before.
    Forget {
        project: ProjectId,
    },
    Confirmed(ConfirmedAction),
    /// The reply's text is the newest answer.
    LastAnswer {
        project: ProjectId,
    },
    /// A [`TerminalLogin`] has succeeded.
    LoggedIn {
        project: ProjectId,
    },
    /// Whether the terminal's window has the focus.
    Presence {
        is_here: bool,
    },
    /// Asks for a link that pairs a phone.
    Pair,
    /// One Telegram user, or all.
    Unpair {
        user: Option<i64>,
    },
    /// Takes the newest prompt out of the queue, to be edited.
    Unqueue {
        project: ProjectId,
    },
}

impl Request {
    pub fn input(project: &ProjectId, text: impl Into<String>) -> Self {
        Self::Input { project: project.clone(), id: PromptId::fresh(), text: text.into() }
    }

    pub fn project(&self) -> Option<&ProjectId> {
        match self {
            Self::Input { project, .. }
            | Self::Prompt { project, .. }
            | Self::TrustGit { project, .. }
            | Self::Focus { project }
            | Self::Wake { project }
            | Self::Watch { project, .. }
            | Self::Answer { project, .. }
            | Self::Cancel { project }
            | Self::SaveDraft { project, .. }
            | Self::Recall { project }
            | Self::Adopt { project, .. }
            | Self::Forget { project }
            | Self::LastAnswer { project }
            | Self::LoggedIn { project }
            | Self::Unqueue { project } => Some(project),
            Self::Open { .. }
            | Self::Read { .. }
            | Self::Presence { .. }
            | Self::Pair
            | Self::Reopen { .. }
            | Self::Confirmed(_)
            | Self::Unpair { .. } => None,
        }
    }

    /// The project that the reply concerns. `/project` and its like are typed in one, but are about none.
    pub fn subject(&self) -> Option<&ProjectId> {
        self.project().filter(|_| self.command().is_none_or(Command::is_about_one_project))
    }

    /// Friday's own slash command, if this is one.
    pub fn command(&self) -> Option<Command> {
        match self {
            Self::Input { text, .. } | Self::TrustGit { text, .. } => command::parse(text).command(),
            _ => None,
        }
    }

    /// Whether the user expects to be somewhere else after it.
    pub fn is_switch(&self) -> bool {
        matches!(self, Self::Open { .. } | Self::Reopen { .. })
            || matches!(self.command(), Some(Command::Project | Command::Worktree))
    }

    pub fn is_agents_command(&self) -> bool {
        matches!(self, Self::Input { text, .. } if matches!(command::parse(text), Line::Unknown(_)))
    }

    pub fn switch(path: impl Into<String>) -> Self {
        Self::Open { path: path.into(), purpose: Purpose::Switch, trust: None }
    }
}

/// Something that cannot be undone, and that the user was asked about first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ConfirmedAction {
    Delete(ConversationId),
    Overwrite { conversation: ConversationId, file: String },
    Export { conversation: ConversationId, file: String },
    UseAgent { project: ProjectId, agent: AgentCommand },
    RemoveWorktree { project: ProjectId, files: Vec<String> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    Switch,
    /// Gives the project a tab, and leaves the active project alone.
    Visit,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    pub outcome: Outcome,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Outcome {
    #[default]
    Done,
    Failed,
    /// The text is no command that Friday or the agent can run. It can be sent as a [`Request::Prompt`].
    NotACommand,
    /// The prompt is stored, and will run.
    Accepted(PromptId),
    /// The asker is now in `project`, where `turn` is about to run.
    Moved {
        project: ProjectId,
        turn: Option<PromptSource>,
        at: Option<SearchPosition>,
    },
    Menu(Menu),
    Recalled {
        draft: String,
        history: Vec<String>,
    },
    Unqueued(String),
    /// The text is long, and of this kind.
    Document(Document),
    /// The conversation was written to this file.
    Exported {
        conversation: ConversationId,
        file: String,
    },
    TerminalLogin(TerminalLogin),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Document {
    Diff,
    /// Part of a transcript, as Markdown.
    Excerpt,
}

/// Options to pick from. It holds no state in the core: each choice is a whole request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Menu {
    pub topic: MenuKind,
    pub choices: Vec<Choice>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum MenuKind {
    /// The reply's text lists the choices already, as it does for `Projects`.
    Candidates,
    Projects,
    /// `/project` came without a query.
    AnyProject,
    /// The first choice trusts the folder.
    Trust,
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
        Self { label: label.into(), detail: detail.into(), request: Some(request) }
    }

    pub fn cancel() -> Self {
        Self { label: "Cancel".to_owned(), detail: String::new(), request: None }
    }
}

impl Reply {
    pub fn new(text: impl Into<String>, outcome: Outcome) -> Self {
        Self { text: text.into(), outcome }
    }

    pub fn done(text: impl Into<String>) -> Self {
        Self::new(text, Outcome::Done)
    }

    pub fn failed(text: impl Into<String>) -> Self {
        Self::new(text, Outcome::Failed)
    }

    pub fn confirm(warning: String, label: &str, deed: ConfirmedAction) -> Self {
        Self::menu(warning, MenuKind::Confirm, vec![Choice::new(label, "", Request::Confirmed(deed)), Choice::cancel()])
    }

    pub fn menu(text: impl Into<String>, topic: MenuKind, choices: Vec<Choice>) -> Self {
        Self::new(text, Outcome::Menu(Menu { topic, choices }))
    }
}

impl From<Outcome> for Reply {
    fn from(outcome: Outcome) -> Self {
        Self::new("", outcome)
    }
}
