//! What a client asks of the core.

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::command::{Command, Name, NewPrompt};
use crate::model::{
    AgentCommand, Comment, ConversationId, Draft, Extent, PageRange, Project, ProjectId, PromptId, QuestionId,
    Response, RevertTarget, SearchPosition, Seq, UndoScope,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, IntoStaticStr)]
pub enum Request {
    To(Target, Action),
    Open {
        path: String,
        purpose: Purpose,
    },
    /// Goes to a conversation, and opens it again if need be.
    Reopen {
        conversation: ConversationId,
        at: Option<SearchPosition>,
    },
    /// Does `request`, and trusts what it would ask about.
    Trusting {
        extent: Extent,
        request: Box<Request>,
    },
    /// Takes a closed project off the list of those used before.
    Forget(ProjectId),
    /// The reply is `Accepted` if the prompt is stored.
    FindPrompt(PromptId),
    /// Asks for a conversation's details, and for every change to it.
    Subscribe(ConversationId),
    Unsubscribe(ConversationId),
    /// The page comes after the events that it includes, and before all others.
    Read {
        conversation: ConversationId,
        range: PageRange,
    },
    /// Which conversation the user has in front of them.
    View(Option<ConversationId>),
    SetCanAnswer(bool),
    /// Has an agent get ready for where the user may be about to go.
    Prepare(Preparation),
    Phone(PhoneRequest),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Target {
    Conversation(ConversationId),
    /// Its current conversation. Commands about the folder alone need none.
    Project(Project),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, IntoStaticStr)]
pub enum Action {
    Prompt(NewPrompt),
    /// A `/word` that is not Friday's. It is a prompt if the agent offers it.
    AgentCommand(NewPrompt),
    Command(Command),
    Confirmed(ConfirmedAction),
    Answer {
        question: QuestionId,
        response: Response,
    },
    /// Runs the prompt in a conversation of its own, which is not current and closes at the end.
    PromptAside {
        prompt: NewPrompt,
        mode: Option<String>,
    },
    /// Cancels its turn, or takes it out of the queue.
    CancelPrompt(PromptId),
    /// Takes the newest prompt out of the queue, to be edited.
    Unqueue,
    /// Goes on with one of the agent's own sessions.
    Adopt {
        session: String,
        title: String,
    },
    /// Makes it the current conversation of the active project.
    Focus,
    /// Gives it a tab again if need be, and leaves the active project alone.
    Visit,
    /// The user is about to need the agent.
    Wake,
    /// Runs a command line in the conversation's folder. Only a terminal may.
    Shell(String),
    /// Keeps the output of shell commands from going with the next prompt.
    DropOutputs,
    /// Asks about going back to before the prompt in this entry.
    Rewind(Seq),
    SaveComments(Vec<Comment>),
    /// Makes a prompt with this id of the stored comments.
    SendComments(PromptId),
    SaveDraft(Draft),
    /// The stored draft, and the project's earlier prompts.
    LoadDraft,
    /// The reply's text is the newest answer.
    LastAnswer,
    /// A [`TerminalLogin`] has ended well.
    LoggedIn,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Preparation {
    #[default]
    Nothing,
    /// The user is choosing a project.
    Anywhere,
    /// Their choice rests on this folder.
    At(String),
}

/// Something that cannot be undone, and that the user was asked about first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, IntoStaticStr)]
pub enum ConfirmedAction {
    Delete,
    Export {
        file: String,
        may_overwrite: bool,
    },
    UseAgent(AgentCommand),
    /// With the ignored files that go too.
    RemoveWorktree(Vec<String>),
    Worktree(WorktreeStep),
    Undo(PromptId, UndoScope),
    Rewind(Seq, RewindScope),
    Revert(RevertTarget),
}

/// What a question about a worktree leads to. Each holds what the user was shown, and counts only for that.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum WorktreeStep {
    Open {
        branch: Name,
        prompt: Option<NewPrompt>,
        consent: Consent,
    },
    AgreeToCheck(String),
    /// With the ignored files that go with the worktree.
    Land {
        head: String,
        base: String,
        files: Vec<String>,
    },
    AbortRebase,
    /// Has the agent mend what stopped a landing.
    HandOver(NewPrompt),
    DeleteBranch {
        name: String,
        commit: String,
        /// The branch that must still contain its changes.
        #[serde(default)]
        base: String,
    },
}

/// What the user has said of preparing a worktree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Consent {
    NotAsked,
    /// To the copies, and to this set-up command.
    Given(Option<String>),
    Refused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RewindScope {
    Both(UndoScope),
    Files(UndoScope),
    Conversation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    Switch,
    /// Gives the project a tab, and leaves the active project alone.
    Visit,
    /// A visit that a prompt follows at once.
    Prompt,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum PhoneRequest {
    /// The reply's text is a link that pairs a phone.
    Pair,
    /// One Telegram user, or all.
    Unpair(Option<i64>),
    /// Pairs the user if the code is the link's.
    Redeem {
        code: String,
        user: i64,
    },
    Report(BridgeStatus),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BridgeStatus {
    /// The bot's username, once Telegram has answered.
    pub bot: Option<String>,
    pub trouble: Option<String>,
}

/// What the bridge found when it was asked to read its token again.
#[derive(Debug, PartialEq)]
pub enum TokenState {
    Missing,
    Unchanged,
    /// It is starting over, and will report again.
    New,
}

impl Request {
    pub fn to(conversation: ConversationId, action: impl Into<Action>) -> Self {
        Self::To(Target::Conversation(conversation), action.into())
    }

    pub fn switch(path: impl Into<String>) -> Self {
        Self::Open {
            path: path.into(),
            purpose: Purpose::Switch,
        }
    }

    pub fn reopen(conversation: ConversationId) -> Self {
        Self::Reopen { conversation, at: None }
    }

    fn addressed(&self) -> Option<(&Target, &Action)> {
        match self {
            Self::To(target, action) => Some((target, action)),
            Self::Trusting { request, .. } => request.addressed(),
            _ => None,
        }
    }

    pub fn action(&self) -> Option<&Action> {
        self.addressed().map(|(_, action)| action)
    }

    pub fn command(&self) -> Option<&Command> {
        self.action()?.command()
    }

    /// Returns a name for the log, such as `Prompt` or `Search`. It contains nothing that the user typed.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::To(_, Action::Command(command)) => command.into(),
            Self::To(_, Action::Confirmed(action)) => action.into(),
            Self::To(_, action) => action.into(),
            Self::Trusting { request, .. } => request.kind(),
            _ => self.into(),
        }
    }

    pub fn target(&self) -> Option<&Target> {
        self.addressed().map(|(target, _)| target)
    }

    /// The conversation that it was made in.
    pub fn conversation(&self) -> Option<ConversationId> {
        match self.addressed()? {
            (Target::Conversation(id), _) => Some(*id),
            (Target::Project(_), _) => None,
        }
    }
}

impl Action {
    pub fn command(&self) -> Option<&Command> {
        if let Self::Command(command) = self {
            Some(command)
        } else {
            None
        }
    }
}

impl From<Command> for Action {
    fn from(command: Command) -> Self {
        Self::Command(command)
    }
}

impl From<ConfirmedAction> for Action {
    fn from(action: ConfirmedAction) -> Self {
        Self::Confirmed(action)
    }
}
