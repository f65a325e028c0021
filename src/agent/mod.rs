//! The agent's process, and ACP. Nothing outside this module sees the ACP crate.

mod attach;
mod catalog;
mod command;
mod connection;
mod environment;
mod failure;
mod form;
mod inbox;
mod lock;
pub mod login;
mod open;
mod output;
mod process;
mod report;
mod run;
mod session;
mod settings;
mod standalone;
mod surrogates;
mod tools;
mod translate;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use tokio::sync::oneshot;

pub use command::AgentCommand;
pub use report::*;
pub use run::run;
pub use standalone::delete_session;

use crate::clock::QuestionId;
use crate::paths::Paths;

/// Everything needed to start an agent and open its session.
pub struct Launch {
    pub command: AgentCommand,
    pub env: Vec<(OsString, OsString)>,
    pub project: PathBuf,
    /// Where the process runs when the project's files must not decide what is run.
    pub neutral_dir: PathBuf,
    pub uploads: PathBuf,
    /// Held for as long as the process works on a conversation.
    pub lock: Option<PathBuf>,
    pub resume: Option<String>,
    /// Friday does not have the history of the session yet.
    pub wants_history: bool,
    /// The values to give the agent's settings, by key.
    pub choices: BTreeMap<String, String>,
}

impl Launch {
    /// For a process that opens no session in any project, so that no folder has to be trusted for it.
    pub fn outside_projects(command: AgentCommand, env: Vec<(OsString, OsString)>, paths: &Paths) -> Self {
        let (neutral_dir, uploads) = (paths.neutral_dir(), paths.uploads());
        Self {
            command,
            env,
            project: neutral_dir.clone(),
            neutral_dir,
            uploads,
            lock: None,
            resume: None,
            wants_history: false,
            choices: BTreeMap::new(),
        }
    }
}

/// What a running agent can be told.
#[derive(Debug)]
pub enum Order {
    /// `is_command` when it is one of the agent's own slash commands.
    Prompt {
        text: String,
        is_command: bool,
    },
    Cancel,
    Answer(QuestionId, Answer),
    ListSessions(oneshot::Sender<Vec<PastSession>>),
    Set {
        key: String,
        value: String,
        done: oneshot::Sender<Result<(), String>>,
    },
}

#[derive(Debug, PartialEq)]
pub enum Answer {
    Option(usize),
    Filled(BTreeMap<String, serde_json::Value>),
    Declined,
    Dismissed,
}

#[derive(Debug)]
pub struct PastSession {
    pub id: String,
    pub title: String,
    pub date: String,
}
