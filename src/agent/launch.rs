//! The parameters for starting an agent.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use crate::model::{AgentCommand, ForkPoint, Paths, ResolvedAgent, TaskEdits};

/// The minimum length of a variable's value that is removed from messages. A shorter value, such as `1`, would also
/// match other text.
const SHORTEST_SECRET: usize = 6;

/// Everything needed to start an agent and open its session.
#[derive(Clone, PartialEq)]
pub struct Launch {
    /// The agent as the user knows it. This differs from `command` only for a named agent, which is an agent that has
    /// an `[agents.NAME]` table in the settings.
    pub agent: AgentCommand,
    pub command: AgentCommand,
    pub env: Vec<(OsString, OsString)>,
    /// A named agent's own variables, which are already applied to `env`.
    pub own_env: Vec<(String, String)>,
    pub project: PathBuf,
    pub home: PathBuf,
    /// Friday's own folder for agents. The agent's process runs there when a project's files must not influence which
    /// programs it runs.
    pub agents_dir: PathBuf,
    pub installs_dir: PathBuf,
    pub uploads: PathBuf,
    /// The file that stays locked while the agent's process works on a conversation.
    pub lock: Option<PathBuf>,
    pub resume: Option<String>,
    pub fork: Option<ForkPoint>,
    /// True if the agent should replay the session's history, because Friday does not have it yet.
    pub wants_history: bool,
    /// The values to give the agent's settings, by key.
    pub choices: BTreeMap<String, String>,
    pub edits: TaskEdits,
    /// The project's git status. An agent reads the status when a session opens, and later tells it to the model. So a
    /// session that was opened ahead of time only suits a launch with the same status.
    pub git_status: Option<String>,
    pub access: Access,
}

#[derive(Clone, PartialEq)]
pub enum Access {
    /// The agent may do what its mode and the user allow.
    Full,
    /// The agent is a reviewer. `extra_arguments` are added to its command line.
    ReadOnly { extra_arguments: Vec<String> },
}

impl Launch {
    pub fn is_read_only(&self) -> bool {
        self.access != Access::Full
    }

    /// Hides secrets in an error that the agent has reported. If `message` contains the value of one of a named agent's
    /// environment variables, the value is replaced with the variable's name.
    pub fn conceal(&self, mut message: String) -> String {
        let mut secrets: Vec<_> = self
            .own_env
            .iter()
            .filter(|(_, value)| value.len() >= SHORTEST_SECRET)
            .collect();
        // The longest value goes first, because it may contain a shorter one.
        secrets.sort_by_key(|(_, value)| Reverse(value.len()));
        for (name, value) in secrets {
            message = message.replace(value, &format!("${name}"));
        }
        message
    }

    /// Returns the parameters for an agent that runs in Friday's own folder. Such an agent opens no session in a
    /// project, so the user does not have to trust any folder.
    pub fn outside_projects(resolved: ResolvedAgent, mut env: Vec<(OsString, OsString)>, paths: &Paths) -> Self {
        // The agent does not need the client's working folder. Removing these variables lets clients in different
        // folders use the same spare agent.
        env.retain(|(name, _)| name != "PWD" && name != "OLDPWD");
        for (name, value) in &resolved.env {
            env.retain(|(inherited, _)| inherited != name.as_str());
            if !value.is_empty() {
                env.push((name.into(), value.into()));
            }
        }
        Self {
            agent: resolved.agent,
            command: resolved.command,
            env,
            own_env: resolved.env,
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
            edits: TaskEdits::default(),
            git_status: None,
            access: Access::Full,
        }
    }
}
