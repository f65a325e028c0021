//! The parsed form of each slash command. All front ends share it.

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::model::{AgentCommand, DiffScope, JobId, PromptId, UndoScope};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, IntoStaticStr)]
pub enum Command {
    Project(String),
    PreviousProject,
    Projects,
    New(Option<NewPrompt>),
    Title(String),
    Overview,
    Status,
    Clear,
    /// Sends the prompt into the running turn. If there is no prompt, sends the queued prompts instead.
    Steer(Option<NewPrompt>),
    Cancel,
    Close,
    Queue(QueueCommand),
    Jobs(JobsCommand),
    Mode(Option<String>),
    Model(Option<String>),
    Agent(Option<AgentCommand>),
    Login(Option<String>),
    Resume(Option<usize>),
    Search(String),
    Export(Option<Name>),
    Delete(Option<usize>),
    Worktree(WorktreeCommand),
    Task(Option<NewPrompt>),
    Diff(DiffScope),
    /// Sends a file from the project to the phone. The path is exactly as the user typed it, and may be empty.
    File(String),
    /// Sends all unsent review comments as a prompt with this id.
    SendComments(PromptId),
    /// Asks the user to confirm the undo of a turn. If a prompt id is given, the command only works if that prompt's
    /// turn is the next turn to undo.
    Undo(Option<PromptId>),
    UndoPart(UndoScope),
    Redo,
    /// Continues the turn that has failed. If a prompt id is given, the command only works for that prompt's turn.
    Retry(Option<PromptId>),
    Limit(LimitCommand),
    Land,
    /// Runs the command, or the project's check, after each turn until it passes. `id` names the loop.
    Until {
        id: PromptId,
        command: Option<String>,
    },
    LandPullRequest,
    /// The same as `Land` or `LandPullRequest`, with the message to offer for committing uncommitted changes.
    LandWithMessage(LandingKind, String),
    Rewind(Option<usize>),
    Fork(Option<AgentCommand>),
    /// Gets a second opinion. Cancelling the prompt `id` stops the reviewer.
    Critique {
        id: PromptId,
        agent: Option<AgentCommand>,
    },
    Mirror(Option<bool>),
    Kill,
    Help,
    Quit,
}

/// A prompt that a client sends. If the same `id` is sent twice, the prompt is queued only once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NewPrompt {
    pub id: PromptId,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum QueueCommand {
    Show,
    Run,
    DropAll,
    /// Drops the prompt at this place in the queue, counted from 1.
    Drop(usize),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum JobsCommand {
    List,
    Resume,
    Output(JobRef),
    StopTimers,
    /// Stops a timer, or asks whether to stop a job.
    Stop(JobRef),
    /// Asks whether to stop the timer with this id.
    AskToStopTimer(String),
}

/// One row of the list that `/jobs` shows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum JobRef {
    /// The row's number. A job or a timer keeps its number until it ends.
    Number(usize),
    /// A job's id. Menus use ids instead of numbers.
    Job(JobId),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum LimitCommand {
    Show,
    Wait,
    Stop,
    /// Asks the user to confirm giving the paused conversations to this agent.
    ContinueWith(AgentCommand),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum WorktreeCommand {
    List,
    Remove,
    Open(Name, Option<NewPrompt>),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum LandingKind {
    /// The commits go to the base branch on this machine.
    Local,
    PullRequest,
}

impl LandingKind {
    pub fn command(self) -> &'static str {
        match self {
            Self::Local => "/land",
            Self::PullRequest => "/land pr",
        }
    }

    /// Returns the words that start the message about a landing that did not happen.
    pub fn refusal(self) -> &'static str {
        match self {
            Self::Local => "Not landed",
            Self::PullRequest => "Not pushed",
        }
    }
}

impl Command {
    pub fn land(kind: LandingKind, message: Option<String>) -> Self {
        match (kind, message) {
            (kind, Some(message)) => Self::LandWithMessage(kind, message),
            (LandingKind::Local, None) => Self::Land,
            (LandingKind::PullRequest, None) => Self::LandPullRequest,
        }
    }
}

/// The name of a file or a branch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Name {
    pub text: String,
    /// True if the user may not have meant the text as a name. This is the case if the text is unquoted and looks like
    /// a sentence or a subcommand.
    pub is_doubtful: bool,
}
