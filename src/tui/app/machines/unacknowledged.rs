//! Finds text that the user has sent, and that the server has not acknowledged yet.

use std::time::Duration;

use tokio::time::Instant;

use crate::client::{Connection, Connections};
use crate::model::ConversationId;
use crate::protocol::{Action, Request, Text};

/// The delay before an unacknowledged text is shown in a "Sending:" row. The server normally replies sooner, so the
/// delay prevents the row from flickering for every prompt.
const SHOW_AFTER: Duration = Duration::from_millis(300);

/// Returns the prompt, shell command or answer that `request` contains. Returns `None` for a request that saves a
/// draft, because the draft is still visible in the editor.
fn sent_text(request: &Request) -> Option<&str> {
    match request.description().text {
        Text::Draft(_) => None,
        _ if matches!(request.action(), Some(Action::SendComments { .. })) => Some("your review comments"),
        text => text.typed(),
    }
}

/// Returns each text that would be lost together with `request`, including review comments.
pub fn texts_in(request: &Request) -> Vec<&str> {
    match request.action() {
        Some(Action::SaveComments { comments, .. }) => comments.iter().map(|comment| comment.text.as_str()).collect(),
        _ => Vec::from_iter(request.typed_text()),
    }
}

/// Returns the unacknowledged texts to show in "Sending:" rows at the time `now`, oldest first.
pub fn to_show(connection: &Connection, conversation: ConversationId, now: Instant) -> Vec<&str> {
    connection
        .pending_with_times()
        .filter(|pending| pending.request.conversation() == Some(conversation))
        .filter(|pending| !connection.is_attached() || pending.sent_at + SHOW_AFTER <= now)
        .filter_map(|pending| sent_text(&pending.request))
        .collect()
}

/// Returns the first time after `drawn_at` at which a new "Sending:" row must appear.
pub fn deadline(connections: &Connections, drawn_at: Instant) -> Option<Instant> {
    connections
        .pending_with_times()
        .filter(|pending| sent_text(&pending.request).is_some())
        .map(|pending| pending.sent_at + SHOW_AFTER)
        .filter(|at| *at > drawn_at)
        .min()
}

/// Cancels the prompts that the server has not acknowledged, and returns the number of those prompts. When the server
/// refuses a cancelled prompt, the terminal restores the prompt to the draft.
pub fn withdraw_prompts(connection: &mut Connection) -> usize {
    // `/new PROMPT` is not cancelled, because its reply would not restore the prompt to the draft.
    let cancels: Vec<_> = connection
        .pending()
        .filter(|request| matches!(request.description().text, Text::Prompt(_)))
        .filter_map(Request::cancellation)
        .collect();
    let count = cancels.len();
    for cancel in cancels {
        connection.send(cancel);
    }
    count
}
