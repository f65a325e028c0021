//! Finds text that the user has sent, and that the server has not acknowledged yet.

use std::time::Duration;

use tokio::time::Instant;

use crate::client::Connection;
use crate::model::ConversationId;
use crate::protocol::{Request, Text};

/// A reply normally comes sooner than this. Showing the text at once would make every prompt flicker.
const SHOW_AFTER: Duration = Duration::from_millis(300);

/// Returns the text of a prompt, a shell command or an answer. A draft is still in the editor, so it does not count.
fn sent_text(request: &Request) -> Option<&str> {
    match request.description().text {
        Text::Draft(_) => None,
        text => text.typed(),
    }
}

/// Returns the texts to show under the transcript at the time `now`, oldest first.
pub fn to_show(connection: &Connection, conversation: ConversationId, now: Instant) -> Vec<&str> {
    connection
        .pending_with_times()
        .filter(|pending| pending.request.conversation() == Some(conversation))
        .filter(|pending| !connection.is_attached() || pending.sent_at + SHOW_AFTER <= now)
        .filter_map(|pending| sent_text(&pending.request))
        .collect()
}

/// Returns when the next text has to appear, after the frame that was drawn at `drawn_at`.
pub fn deadline(connection: &Connection, drawn_at: Instant) -> Option<Instant> {
    connection
        .pending_with_times()
        .filter(|pending| sent_text(&pending.request).is_some())
        .map(|pending| pending.sent_at + SHOW_AFTER)
        .find(|at| *at > drawn_at)
}

/// Cancels the prompts that have no reply, and returns how many there are. The server then refuses them, which puts
/// them back in their drafts.
pub fn withdraw_prompts(connection: &mut Connection) -> usize {
    // The reply to `/new PROMPT` does not put the prompt back, so that request is left to finish.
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
