//! Text that the user has typed in the editor. The editor's history uses the same type.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Draft {
    pub text: String,
    /// True if the text is a command for the user's shell. This is a separate flag, and not a prefix of the text, so
    /// that pasted text can never turn itself into a command.
    pub is_shell: bool,
}

impl Draft {
    pub fn prompt(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            is_shell: false,
        }
    }
}
