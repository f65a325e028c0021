//! The things that an overlay or a submitted draft can ask the rest of the terminal to do.

use std::path::PathBuf;

use crate::model::{ConversationId, Draft, ProjectId};
use crate::protocol::Request;
use crate::tui::terminal::TerminalCommand;

pub enum Effect {
    CloseOverlay,
    /// Shows text on the hint line until the user presses the next key.
    Hint(String),
    /// Adds a notice to the transcript on screen.
    Notice(String),
    /// Sends a request to the server. Later key presses are handled without waiting for the reply.
    Send(Request),
    /// Runs a request as if the user had typed it. If the reply can switch tabs or open an overlay, later key presses
    /// are buffered until the reply arrives.
    Dispatch(Request),
    /// Shows a conversation, and makes it the current one.
    GoTo(ConversationId),
    /// Closes a conversation. If it has unfinished work, the user must ask twice.
    CloseConversation(ConversationId),
    /// Removes a project that has no open conversation from the list of recent projects.
    ForgetProject(ProjectId),
    ReplaceDraft(Draft),
    /// Inserts text at the draft's cursor.
    TypeIntoDraft(String),
    /// Types text that was meant for the conversation that the user is switching to. The text is typed as soon as the
    /// switch has succeeded or failed.
    TypeAfterSwitch(String),
    /// Keeps text that would otherwise be lost, so that ↑ brings it back.
    AddToHistory(String),
    /// Attaches images that the user has dropped to the answer in the overview.
    AttachInOverview(ConversationId, Vec<PathBuf>),
    ScrollToEnd,
    Run(TerminalCommand),
}
