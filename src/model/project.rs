//! Projects, and the information that Friday stores about each of them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::agent_command::AgentCommand;
use super::ids::ConversationId;
use super::task::TaskPreferences;
use crate::util::text::one_line;
use crate::util::time::Timestamp;

/// A project's identity: its canonical path.
///
/// Inside the terminal, the path of a project on another machine has the host in front, as in `devbox:/home/me/api`.
/// The same goes for [`Project::shown`]. A server never sees such a path.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ProjectId(pub Arc<str>);

impl ProjectId {
    pub fn path(&self) -> &Path {
        Path::new(&*self.0)
    }
}

/// A folder in which an agent can work.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Project {
    pub id: ProjectId,
    /// The path as the user chose it. Symbolic links in it are not resolved.
    pub shown: String,
}

impl Project {
    pub fn path(&self) -> &Path {
        Path::new(&self.shown)
    }

    /// Returns the name of the project's machine, or `None` if the project is on this machine.
    pub fn host(&self) -> Option<&str> {
        split_host(&self.shown).0
    }

    /// Returns the project's path as its own machine spells it.
    pub fn path_on_host(&self) -> &Path {
        Path::new(split_host(&self.shown).1)
    }

    /// Returns the project as its own machine names it, without the host in front.
    pub fn on_host(&self) -> Self {
        Self {
            id: ProjectId(split_host(&self.id.0).1.into()),
            shown: split_host(&self.shown).1.to_owned(),
        }
    }

    pub fn name(&self) -> &str {
        let path = split_host(&self.shown).1;
        Path::new(path)
            .file_name()
            .and_then(|name| name.to_str())
            .unwrap_or(path)
    }
}

/// Splits a project's path into its host, if it has one, and the path on that host.
pub fn split_host(path: &str) -> (Option<&str>, &str) {
    match path.split_once(':') {
        Some((host, rest)) if !host.contains('/') => (Some(host), rest),
        _ => (None, path),
    }
}

impl From<ProjectId> for Project {
    fn from(id: ProjectId) -> Self {
        Self {
            shown: id.0.to_string(),
            id,
        }
    }
}

impl fmt::Display for Project {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&one_line(&self.shown))
    }
}

/// The number of times that a project was used, and the time of the last use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub times: u32,
    pub last: Timestamp,
}

impl Usage {
    /// Returns a score for ranking projects. It is the number of uses, halved if the last use was a week ago.
    pub fn weight(self) -> f64 {
        let weeks = self.last.age().as_secs_f64() / (7.0 * 86_400.0);
        f64::from(self.times) / (1.0 + weeks)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RecentProject {
    pub project: Project,
    pub usage: Usage,
}

/// A project that Friday has seen.
#[derive(Clone, Debug)]
pub struct KnownProject {
    pub project: Project,
    pub usage: Usage,
    pub preferences: Preferences,
    /// The conversation that was last used in this project. That conversation may be closed now.
    pub current: Option<ConversationId>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Preferences {
    /// The agent that the user chose with `/agent`, here or elsewhere in the repository.
    pub agent: Option<AgentCommand>,
    /// The values last chosen for the agent's settings, by key. New conversations start with them.
    pub choices: BTreeMap<String, String>,
    /// The user's choice with `/mirror`, which turns copying to Telegram on or off for the whole repository.
    pub mirror: Option<bool>,
    /// The root of the repository's main checkout. It is `None` for a folder outside a git repository, and in records
    /// that Friday's first release stored.
    pub repository: Option<ProjectId>,
    /// The permission rules that an agent saved because of the user's answers. The rules are stored in the project that
    /// is the repository's root.
    pub own_rules: BTreeSet<String>,
    /// The path of the main checkout, if this project is a worktree. Friday switches to that path if the worktree is
    /// deleted. The path is stored because git cannot find the main checkout from a deleted worktree.
    pub main_checkout: Option<String>,
    pub folder: Option<FolderId>,
    /// The commands from `.friday.toml` that the user last approved. Maps each command's name to its text.
    pub agreed: BTreeMap<String, String>,
    pub tasks: TaskPreferences,
    /// The commands that the user has allowed `/until` to run unattended in this repository.
    pub unattended: BTreeSet<String>,
}

/// Identifies a folder on disk. This distinguishes a renamed folder from one that was deleted and created again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FolderId {
    pub inode: u64,
    /// The folder's creation time, if the file system records it. The inode number alone is not enough, because inode
    /// numbers are reused.
    pub created: Option<SystemTime>,
}

impl KnownProject {
    /// Returns the project with its usage, or `None` if the user has never chosen it.
    pub fn recent(&self) -> Option<RecentProject> {
        (self.usage.times > 0).then(|| RecentProject {
            project: self.project.clone(),
            usage: self.usage,
        })
    }
}
