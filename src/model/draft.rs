//! What is in the editor, or once was.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Draft {
    pub text: String,
    /// It is a command for the user's shell. Nothing in the text says so, so that no text can make itself one.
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
