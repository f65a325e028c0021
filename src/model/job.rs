//! Work that an agent has left running after its turn.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::util::time::Timestamp;

#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub id: JobId,
    /// The job's command, or the description of a subagent's task.
    pub name: String,
    pub since: Timestamp,
    /// The file that the job writes its output to, if there is one.
    pub log: Option<PathBuf>,
    /// True if the agent starts a turn when this job ends.
    pub wakes_agent: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum JobId {
    /// A command, identified by its first process.
    Command(u32),
    /// A background subagent, with the agent's id for it.
    Subagent(String),
}

impl Job {
    pub fn is_subagent(&self) -> bool {
        matches!(self.id, JobId::Subagent(_))
    }
}
