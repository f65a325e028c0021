//! The parameters for starting an agent.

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
    /// Friday's own folder for agents. The agent's process runs there when a project's files must not influence which
    /// programs it runs.
    pub agents_dir: PathBuf,
    pub installs_dir: PathBuf,
    pub uploads: PathBuf,
    /// The file that stays locked while the process works on a conversation.
    pub lock: Option<PathBuf>,
    pub resume: Option<String>,
    pub fork: Option<ForkPoint>,
    /// True if the agent should replay the session's history, because Friday does not have it yet.
    pub wants_history: bool,
    /// The values to give the agent's settings, by key.
    pub choices: BTreeMap<String, String>,
    /// The project's git status. An agent reads the status when a session opens, and later tells it to the model. So a
    /// session that was opened ahead of time only suits a launch with the same status.
    pub git_status: Option<String>,
}

impl Launch {
    /// Returns the parameters for an agent that runs in Friday's own folder. Such an agent opens no session in a
    /// project, so the user does not have to trust any folder.
    pub fn outside_projects(command: AgentCommand, mut env: Vec<(OsString, OsString)>, paths: &Paths) -> Self {
        // The client's working folder means nothing to the agent. Without it, one spare agent suits clients in all folders.
        env.retain(|(name, _)| name != "PWD" && name != "OLDPWD");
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
            git_status: None,
        }
    }
}
