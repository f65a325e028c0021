//! Work that an agent has left running after its turn.

use std::collections::BTreeMap;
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

/// The numbers that `/jobs` shows for a conversation's jobs and timers. A number is never used twice, so `/jobs stop N`
/// can only stop the item that the user saw with that number.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct JobNumbers {
    last: usize,
    by_key: BTreeMap<String, usize>,
}

impl JobNumbers {
    /// Returns the number for each of `keys`, and forgets all other keys.
    pub fn assign(&mut self, keys: Vec<String>) -> Vec<usize> {
        let earlier = std::mem::take(&mut self.by_key);
        let mut numbers = Vec::new();
        for key in keys {
            let number = earlier.get(&key).copied().unwrap_or(self.last + 1);
            self.last = self.last.max(number);
            self.by_key.insert(key, number);
            numbers.push(number);
        }
        numbers
    }
}
