//! Joins several Telegram messages into one prompt. This applies to a long paste, an album, and forwarded messages with
//! their comment.

use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::inbox::{Inbox, WaitingUpdate};
use super::update::{IncomingMessage, UpdateKind};
use crate::protocol::is_own_command;
use crate::util::quote;

/// The maximum length of a Telegram message, in UTF-16 units. Telegram splits a long paste into messages of this
/// length, or a little shorter in order to split at the end of a line.
const FULL_MESSAGE: usize = 4096;
const NEARLY_FULL: usize = 3500;
const NEXT_PIECE_WAIT: Duration = Duration::from_millis(1500);
/// How long to wait after an ordinary message, in case a forwarded message follows. If the user adds a comment when
/// forwarding, Telegram delivers the comment first.
const FORWARD_WAIT: Duration = Duration::from_millis(500);

/// Appends to `first` the later messages that belong to the same prompt, and removes those messages from the inbox.
pub async fn join(inbox: &Inbox<'_>, first: &mut WaitingUpdate) {
    let place = first.incoming.place();
    let UpdateKind::Wrote(whole) = &mut first.incoming.kind else {
        return;
    };
    let Some(wait) = wait_after(whole) else { return };
    let mut deadline = Instant::now() + wait;
    let mut last = whole.clone();
    let mut joined = Vec::new();
    loop {
        let is_later = |other: &WaitingUpdate| {
            other.incoming.place() == place
                && !other.is_press()
                && other.key != first.key
                && !joined.contains(&other.key)
        };
        let mut changes = inbox.watch();
        let Some(later) = inbox.waiting().await.into_iter().find(is_later) else {
            if timeout_at(deadline, changes.changed()).await.is_ok() {
                continue;
            }
            break;
        };
        let UpdateKind::Wrote(next) = later.incoming.kind else {
            break;
        };
        if !continues(&last, &next) {
            break;
        }
        add(whole, &last, &next);
        joined.push(later.key);
        deadline = Instant::now() + wait_after(&next).unwrap_or_default();
        last = next;
    }
    // Store the joined message before it is handled. Otherwise, the messages could be joined differently after a crash,
    // and some text would be lost.
    inbox.begin_joined(first, joined).await;
}

/// Returns how long to wait for a message that continues this one. Returns `None` for a voice note or a short command,
/// which are never continued.
fn wait_after(written: &IncomingMessage) -> Option<Duration> {
    if written.voice.is_some() {
        None
    } else if units(written) >= NEARLY_FULL || written.album.is_some() || written.is_forward {
        Some(NEXT_PIECE_WAIT)
    } else if is_own_command(&written.text) {
        None
    } else {
        Some(FORWARD_WAIT)
    }
}

fn continues(last: &IncomingMessage, next: &IncomingMessage) -> bool {
    let is_soon = next.date.abs_diff(last.date) <= 3 && next.voice.is_none();
    if next.is_forward {
        return is_soon;
    }
    if last.album.is_some() {
        return last.album == next.album;
    }
    let is_text = next.files.is_empty() && !is_own_command(&next.text);
    is_soon && is_text && units(last) >= NEARLY_FULL && !last.is_forward
}

fn add(whole: &mut IncomingMessage, last: &IncomingMessage, next: &IncomingMessage) {
    whole.files.extend(next.files.iter().cloned());
    if next.is_forward {
        whole.text = quote::append(&whole.text, &next.text);
        whole.is_forward = true;
        return;
    }
    let was_cut_in_a_line = units(last) >= FULL_MESSAGE && !last.text.ends_with("```");
    if !was_cut_in_a_line && !whole.text.is_empty() && !next.text.is_empty() {
        whole.text.push('\n');
    }
    whole.text.push_str(&next.text);
}

/// Returns the message's length as Telegram counted it: in UTF-16 units, and without the Markdown syntax that Friday
/// added.
fn units(written: &IncomingMessage) -> usize {
    written.text.encode_utf16().count().saturating_sub(written.added_units)
}
