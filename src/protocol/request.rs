//! The requests that a client sends to the server.

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::command::{Command, LandingKind, Name, NewPrompt};
use super::pasted_image::PastedImage;
use super::ready_action::{OfferedWorktree, ReadyAction};
use crate::model::{
    AgentCommand, Comment, CommentSelection, ConversationId, CritiqueId, DiffScope, Draft, Extent, FilePath, JobId,
    LimitChoice, PageRange, Project, ProjectId, PromptId, QuestionId, Response, RevertTarget, SearchPosition, Seq,
    TaskEdits, TurnImage, UndoScope,
};
use crate::util::time::Timestamp;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, IntoStaticStr)]
pub enum Request {
    To(Target, Action),
    Open {
        path: String,
        purpose: Purpose,
    },
    /// Goes to a conversation, and reopens it if it is closed.
    Reopen {
        conversation: ConversationId,
        at: Option<SearchPosition>,
    },
    /// Runs `request`. If the request needs the user to trust a folder, `extent` is used as the user's answer.
    Trusting {
        extent: Extent,
        request: Box<Request>,
    },
    /// Removes a closed project from the list of recent projects.
    Forget(ProjectId),
    /// Looks for a prompt. The reply is `Accepted` if the prompt is stored.
    FindPrompt(PromptId),
    /// Asks for a conversation's details, and for every change to it.
    Subscribe(ConversationId),
    Unsubscribe(ConversationId),
    /// Reads a page of a transcript. The reply arrives after the events whose changes the page includes, and before all
    /// later events.
    Read {
        conversation: ConversationId,
        range: PageRange,
    },
    /// Tells the server which conversation the user is looking at.
    View(Option<ConversationId>),
    /// Looks at the worktrees of these conversations. An `Inspected` event brings each result, before the reply.
    Inspect(Vec<ConversationId>),
    /// Asks for the newest images that a turn created or looked at. `end` is the turn's `End` entry.
    ListImages {
        conversation: ConversationId,
        end: Seq,
    },
    SetCanAnswer(bool),
    /// Stops this client's searches. Unlike `/cancel`, it does nothing if they have already finished.
    StopSearch,
    /// Waits until every change that the client has been told about is saved on disk. If the database cannot be
    /// written, the reply comes without waiting.
    AwaitStorage,
    /// Starts an agent early, for the project that the user may be about to choose.
    Prepare(Preparation),
    Phone(PhoneRequest),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Target {
    Conversation(ConversationId),
    /// The project's current conversation. A command that only needs the folder also works if the project has no tab.
    Project(Project),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, IntoStaticStr)]
pub enum Action {
    Prompt(NewPrompt),
    /// A `/word` that is not one of Friday's commands. It is sent as a prompt if the agent offers that command.
    AgentCommand(NewPrompt),
    Command(Command),
    Confirmed(ConfirmedAction),
    Answer {
        question: QuestionId,
        response: Response,
    },
    /// Replaces the plan that an open question asks about with the user's version. The question stays open.
    EditPlan {
        question: QuestionId,
        plan: String,
    },
    /// Runs the prompt in a new conversation. That conversation does not become the project's current conversation, and
    /// it closes when the turn ends.
    PromptAside {
        prompt: NewPrompt,
        mode: Option<String>,
    },
    /// Cancels this prompt's turn, or removes the prompt from the queue.
    CancelPrompt(PromptId),
    /// Sends one queued prompt into the turn that began at `turn_since`. Fails if that turn has ended.
    SteerWith {
        prompt: PromptId,
        turn_since: Timestamp,
    },
    /// Asks for the menu of the projects in this range.
    BrowseProjects(ProjectRange),
    /// Removes the newest prompt from the queue, so that the user can edit the prompt.
    Unqueue,
    /// Switches to the agent's next mode. If the agent is not running yet, starts it first.
    NextMode,
    /// Continues a session that was started in the agent's own program.
    Adopt {
        session: String,
        title: String,
    },
    /// Makes the conversation its project's current one, and makes that project active.
    Focus,
    /// Reopens the conversation if it is closed, without changing the active project.
    Visit,
    /// Starts the agent, because the user is about to need it.
    Wake,
    /// Runs a command line in the conversation's folder. Only a terminal may send this.
    Shell(String),
    /// Discards the output of shell commands that would be sent with the next prompt.
    DropOutputs,
    /// Asks the user to confirm a rewind to the state before the prompt in this entry.
    Rewind(Seq),
    /// Replaces the stored review comments that `replaces` selects.
    SaveComments {
        comments: Vec<Comment>,
        replaces: CommentSelection,
    },
    /// Sends stored review comments as a prompt with this id.
    SendComments {
        prompt: PromptId,
        selection: CommentSelection,
    },
    DiscardFindings(CritiqueId),
    /// Asks for the diff of one file as text. Without a `path`, it asks for the diffs of all files.
    ShowPatch {
        scope: DiffScope,
        path: Option<FilePath>,
    },
    /// Sends the image to the phone, as `/file` does.
    SendImage(TurnImage),
    /// Saves an image among the conversation's pasted images. Later prompts wait until the image is saved.
    SaveImage(PastedImage),
    SaveDraft(Draft),
    /// Asks for the stored draft, and for the project's earlier prompts.
    LoadDraft,
    /// Looks at the conversation's worktree again, and asks for the menu of things to do with its changes.
    ListReadyActions,
    /// Does something with a worktree's changes, unless other work has taken the worktree's place since the offer.
    TakeOffer(ReadyAction, OfferedWorktree),
    /// Continues the `/until` loop with this id, or runs its command again. Fails if a newer loop has started.
    RepeatLoop(PromptId),
    /// Asks for the agent's newest answer, which becomes the reply's text.
    LastAnswer,
    /// Reports that the login program in the user's terminal has exited successfully.
    LoggedIn,
}

/// A part of the alphabetical list of projects. Both ends are sort keys that the server chose, and both are included.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProjectRange {
    pub first: String,
    pub last: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Preparation {
    #[default]
    Nothing,
    /// The user is choosing a project.
    Anywhere,
    /// This folder is selected in the project picker.
    At(String),
}

/// An action that the user has confirmed in a menu.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, IntoStaticStr)]
pub enum ConfirmedAction {
    Delete,
    Export {
        file: String,
        may_overwrite: bool,
    },
    UseAgent(AgentCommand),
    AtLimit(LimitChoice),
    /// Removes the worktree. The list names the ignored files that the user has agreed to lose.
    RemoveWorktree(Vec<String>),
    Worktree(WorktreeStep),
    Undo(PromptId, UndoScope),
    Rewind(Seq, RewindScope),
    Revert(RevertTarget),
    /// Allows this command to run unattended, and starts the `/until` loop `id` with it.
    Until {
        id: PromptId,
        command: String,
    },
    StopJob(JobId),
    /// Stops the timer with this id.
    StopTimer(String),
    /// Sends this file of the project to the phone. The path has no symbolic link in it.
    SendFile(FilePath),
}

/// The user's answer to a question about a worktree. The answer includes the facts that the question showed, and is
/// valid only while those facts are unchanged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum WorktreeStep {
    Open {
        branch: Name,
        prompt: Option<NewPrompt>,
        consent: Consent,
    },
    /// Stores the answer, and then continues to start the task.
    Task {
        prompt: NewPrompt,
        answer: TaskAnswer,
    },
    ForgetTaskAnswers,
    AgreeToCheck(LandingKind, String),
    Commit(NewCommit),
    /// Lets the user edit this commit message.
    EditMessage(LandingKind, String),
    /// Asks whether to push to this remote, or to the usual one. New files that may stay behind are not offered again.
    AskToPush(Option<String>),
    /// Pushes the branch and opens a pull request. `shown` is a digest of the commit and of the question's text.
    Push {
        remote: String,
        shown: String,
    },
    /// Puts the commits up to `head` on the branch `base`. `files` lists the files that git ignores and that the user
    /// has agreed to delete.
    Land {
        head: String,
        base: String,
        files: Vec<String>,
    },
    AbortRebase,
    /// Asks the agent to fix the problem that made `/land` fail.
    HandOver(LandingKind, NewPrompt),
    DeleteBranch {
        name: String,
        commit: String,
        /// The branch that must still contain the changes of the deleted branch.
        #[serde(default)]
        base: String,
    },
}

/// The user's answer to one of the questions that come before a repository's first task. Each text is the command that
/// the question showed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TaskAnswer {
    RunSetup(String),
    SkipSetup(String),
    RunCheck(String),
    SkipCheck(String),
    Edits(TaskEdits),
}

/// A commit that the user has agreed to make before a landing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NewCommit {
    pub kind: LandingKind,
    /// The last commit when the question was asked.
    pub head: String,
    /// The id of the tree that had all the checkout's files when the question was asked.
    pub tree: String,
    pub scope: CommitScope,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum CommitScope {
    All,
    /// New files are left out.
    Tracked,
}

/// The user's answer about copying files into a new worktree and running its setup command.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Consent {
    NotAsked,
    /// The user agreed to copy the files, and to run this setup command.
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
    /// Opens a tab for the project, without changing which project is active.
    Visit,
    /// The same as `Visit`, but the client is about to send a prompt.
    Prompt,
    /// Shows the tab of the project that a terminal was started in. No agent starts, and the active project does not
    /// change.
    Look,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum PhoneRequest {
    /// Asks for a link that pairs a phone with Friday. The reply's text is the link.
    Pair,
    /// Unpairs one Telegram user, or all of them if none is given.
    Unpair(Option<i64>),
    /// Pairs the user if the code matches the latest pairing link.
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

/// The result of asking the Telegram bot to read its token again.
#[derive(Debug, PartialEq)]
pub enum TokenState {
    Missing,
    Unchanged,
    /// The token has changed. The bot is restarting, and will report its status again.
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

    /// Returns the conversation that this request is addressed to.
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
