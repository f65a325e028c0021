//! The slash commands, for every front end.

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::model::{AgentCommand, DiffScope, PromptId, UndoScope};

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
    /// Without a prompt, the queued ones.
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
    Diff(DiffScope),
    /// With a prompt, it only works if that prompt's turn is the next to be undone.
    Undo(Option<PromptId>),
    UndoPart(UndoScope),
    Redo,
    Land,
    Rewind(Option<usize>),
    Fork(Option<AgentCommand>),
    Mirror(Option<bool>),
    Kill,
    Help,
    Quit,
}

/// Sending one `id` twice queues the prompt once.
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
    /// Counted from 1.
    Drop(usize),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum JobsCommand {
    List,
    Resume,
    StopAll,
    /// Stops the timer at this place in the list, counted from 1.
    Stop(usize),
    /// Stops the timer that a button was made for, even if the list has changed since.
    StopById(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum WorktreeCommand {
    List,
    Remove,
    Open(Name, Option<NewPrompt>),
}

/// The name of a file or a branch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Name {
    pub text: String,
    /// It is not quoted, and reads like a sentence or a subcommand.
    pub is_doubtful: bool,
}
