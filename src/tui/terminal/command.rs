//! What the terminal does beyond drawing. The event loop carries these out, one at a time.

use std::path::PathBuf;

use crate::model::{ConversationId, TerminalLogin};

#[derive(Debug, PartialEq)]
pub enum TerminalCommand {
    Copy(String),
    Notify(String),
    /// Attaches the clipboard's image to this conversation's draft.
    PasteImage(ConversationId),
    EditDraft,
    /// Opens a file in the user's editor.
    EditFile {
        file: PathBuf,
        line: usize,
    },
    Shell(PathBuf),
    Suspend,
    LogIn(ConversationId, TerminalLogin),
}

impl TerminalCommand {
    /// Whether the user sees another program meanwhile.
    pub fn leaves_screen(&self) -> bool {
        matches!(
            self,
            Self::EditDraft | Self::EditFile { .. } | Self::Shell(_) | Self::Suspend | Self::LogIn(..)
        )
    }
}
