//! What an agent is started with.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use crate::model::{AgentCommand, ForkPoint, Paths};

/// Everything needed to start an agent and open its session.
#[derive(Clone, PartialEq)]
pub struct Launch {
    pub command: AgentCommand,
    pub env: Vec<(OsString, OsString)>,
    pub project: PathBuf,
    pub home: PathBuf,
    /// Where the process runs when the project's files must not decide what is run.
    pub agents_dir: PathBuf,
    pub installs_dir: PathBuf,
    pub uploads: PathBuf,
    /// Held for as long as the process works on a conversation.
    pub lock: Option<PathBuf>,
    pub resume: Option<String>,
    pub fork: Option<ForkPoint>,
    /// Friday does not have the history of the session yet.
    pub wants_history: bool,
    /// The values to give the agent's settings, by key.
    pub choices: BTreeMap<String, String>,
}

impl Launch {
    /// For a process that opens no session in any project, so that no folder has to be trusted for it.
    pub fn outside_projects(command: AgentCommand, env: Vec<(OsString, OsString)>, paths: &Paths) -> Self {
        Self {
            command,
            env,
            project: paths.agents_dir(),
            home: paths.home.clone(),
            agents_dir: paths.agents_dir(),
            installs_dir: paths.installed_agents(),
            uploads: paths.uploads(),
            lock: None,
            resume: None,
            fork: None,
            wants_history: false,
            choices: BTreeMap::new(),
        }
    }
}
