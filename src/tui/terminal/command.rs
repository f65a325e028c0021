//! Commands for the real terminal, other than drawing. The event loop runs them one at a time.

use std::path::PathBuf;
use std::sync::Arc;

use crate::model::{ConversationId, Host, Question, TerminalLogin};
use crate::protocol::Request;

#[derive(Debug, PartialEq)]
pub enum TerminalCommand {
    Copy(String),
    Notify(String),
    /// Attaches the clipboard's image to this conversation's draft.
    PasteImage(ConversationId),
    EditDraft,
    /// Opens the plan that a question asks about in the user's editor.
    EditPlan(ConversationId, Arc<Question>),
    /// Opens a file in the user's editor.
    EditFile {
        file: PathBuf,
        line: usize,
    },
    Shell(PathBuf),
    Suspend,
    /// Runs ssh so that the user can sign in to the host. If that succeeds, `then` is sent.
    SignIn {
        host: Host,
        then: Option<Box<Request>>,
    },
    LogIn(ConversationId, TerminalLogin),
}

impl TerminalCommand {
    /// Returns true if another program takes over the screen while the command runs.
    pub fn leaves_screen(&self) -> bool {
        matches!(
            self,
            Self::EditDraft
                | Self::EditPlan(..)
                | Self::EditFile { .. }
                | Self::Shell(_)
                | Self::Suspend
                | Self::SignIn { .. }
                | Self::LogIn(..)
        )
    }
}
