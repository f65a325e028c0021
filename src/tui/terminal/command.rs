//! Commands for the real terminal, other than drawing. The event loop runs them one at a time.

use std::sync::Arc;

use crate::model::{ConversationId, FilePath, Host, Question, TerminalLogin};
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
    /// Runs a program on the machine that the conversation is on.
    Program(ConversationId, Program),
    Suspend,
    /// Runs ssh so that the user can sign in to the host. If that succeeds, `then` is sent.
    SignIn {
        host: Host,
        then: Option<Box<Request>>,
    },
}

#[derive(Debug, PartialEq)]
pub enum Program {
    /// The user's shell, in the project's folder.
    Shell,
    /// The user's editor, for a file of the project.
    Editor { path: FilePath, line: usize },
    /// The login that the server gave for `/login METHOD`. For a host's conversation, only `method` is used.
    Login { method: String, login: TerminalLogin },
}

impl TerminalCommand {
    /// Returns true if another program takes over the screen while the command runs.
    pub fn leaves_screen(&self) -> bool {
        matches!(
            self,
            Self::EditDraft | Self::EditPlan(..) | Self::Program(..) | Self::Suspend | Self::SignIn { .. }
        )
    }
}
