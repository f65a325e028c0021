//! A project, and what Friday remembers of one.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::agent_command::AgentCommand;
use super::ids::ConversationId;
use crate::util::text::one_line;
use crate::util::time::Timestamp;

/// A project's identity: its canonical path.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ProjectId(pub Arc<str>);

impl ProjectId {
    pub fn path(&self) -> &Path {
        Path::new(&*self.0)
    }
}

/// A directory that an agent can be sent to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Project {
    pub id: ProjectId,
    /// The path as the user chose it, links included.
    pub shown: String,
}

impl Project {
    pub fn path(&self) -> &Path {
        Path::new(&self.shown)
    }

    pub fn name(&self) -> &str {
        self.path()
            .file_name()
            .and_then(|name| name.to_str())
            .unwrap_or(&self.shown)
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

/// How often and how lately a project was used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub times: u32,
    pub last: Timestamp,
}

impl Usage {
    /// A use counts half as much after a week.
    pub fn weight(self) -> f64 {
        let weeks = self.last.age().as_secs_f64() / (7.0 * 86_400.0);
        f64::from(self.times) / (1.0 + weeks)
    }
}

#[derive(Clone, Debug)]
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
    /// The conversation last used here, which may have been closed since.
    pub current: Option<ConversationId>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Preferences {
    /// Set by `/agent`.
    pub agent: Option<AgentCommand>,
    /// The values last chosen for the agent's settings, by key. New conversations start with them.
    pub choices: BTreeMap<String, String>,
    /// Set by `/mirror`. It applies to every project of the same repository.
    pub mirror: Option<bool>,
    /// The root of the repository's main checkout. This is `None` outside git, and in what the first release stored.
    pub repository: Option<ProjectId>,
    /// The permission rules that an agent saved because of the user's answers. They are stored with the repository's root.
    pub own_rules: BTreeSet<String>,
    /// For a worktree: where to go when it has vanished, and can no longer say.
    pub main_checkout: Option<String>,
    pub folder: Option<FolderId>,
    /// The text of each command of `.friday.toml` that the user last agreed to, by its name.
    pub agreed: BTreeMap<String, String>,
}

/// Tells a folder that was renamed from one that was deleted and made again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FolderId {
    pub inode: u64,
    /// Inodes are used again. Not every file system records this.
    pub created: Option<SystemTime>,
}

impl KnownProject {
    /// `None` for a project that the user never chose.
    pub fn recent(&self) -> Option<RecentProject> {
        (self.usage.times > 0).then(|| RecentProject {
            project: self.project.clone(),
            usage: self.usage,
        })
    }
}
