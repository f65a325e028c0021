//! The options of an undo, and the files that a turn's tool calls reported as changed.

use serde::{Deserialize, Serialize};

use super::tool::ToolCall;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct UndoScope {
    pub files: UndoFiles,
    pub on_conflict: OnConflict,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum UndoFiles {
    #[default]
    All,
    /// Undo only the files that the turn's tool calls named.
    Named,
}

/// The action to take if later edits conflict with the undo in some files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum OnConflict {
    #[default]
    ChangeNothing,
    UndoTheRest,
}

/// The changes that the tool calls of one turn may have made to files.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolWrites {
    /// The files that the calls edited, wrote, moved or deleted, spelled as in [`ToolCall::files`].
    pub files: Vec<String>,
    /// True if at least one tool call can write files, even if the call names no files.
    pub could_write: bool,
}

impl ToolWrites {
    pub fn add(&mut self, call: &ToolCall) {
        self.could_write |= call.verb.can_write();
        if call.verb.changes_files() {
            self.files.extend(call.files.iter().cloned());
        }
    }
}
