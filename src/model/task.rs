//! What Friday stores about tasks, which are the conversations that `/task` starts.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::ids::PromptId;

/// What distinguishes a task from other conversations. It is stored as JSON, so only add fields with a default.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskRecord {
    /// The prompt that started the task.
    pub prompt: PromptId,
    pub edits: TaskEdits,
}

/// Whether a task's agent needs approval to edit the files of its worktree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum TaskEdits {
    /// The conversation's mode decides, as in any other conversation.
    #[default]
    AsModeSays,
    /// If the mode would ask before each edit, the agent starts in the mode that allows edits instead.
    Allowed,
}

/// The answers to the questions that `/task` asks once for each repository.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskPreferences {
    /// It is `None` until the user has been asked.
    pub edits: Option<TaskEdits>,
    /// The commands from `.friday.toml` that tasks must not run. Maps each command's name to its text.
    pub declined: BTreeMap<String, String>,
}
