//! Making one prompt of what Telegram delivers as several messages: a long paste, an album, forwards and their comment.

use crate::protocol::command;
use crate::util::quote;
use std::time::Duration;

use tokio::time::Instant;
use tokio::time::timeout_at;

use super::Bridge;
use super::update::Incoming;
use super::update::IncomingMessage;
use super::update::UpdateKind;
use crate::store::telegram::Change;
use crate::store::telegram::Received;

/// Telegram cuts a long paste into messages of 4,096 units, or a little less to end at a line.
const FULL_MESSAGE: usize = 4096;
const NEARLY_FULL: usize = 3500;
const NEXT_PIECE_WAIT: Duration = Duration::from_millis(1500);
/// A forward's comment comes first, and looks like any other message.
const FORWARD_WAIT: Duration = Duration::from_millis(500);

impl Bridge {
    pub(super) async fn join_pieces(&self, mut first: Received) -> Received {
        let (chat, mut joined) = (first.incoming.chat, Vec::new());
        let UpdateKind::Wrote(whole) = &mut first.incoming.act else { return first };
        let mut last = whole.clone();
        let Some(mut deadline) = wait_after(&last).map(|wait| Instant::now() + wait) else { return first };
        loop {
            let waiting = self.retry(|store| store.read(|db| db.inbox())).await;
            let is_later = |it: &Received| it.incoming.chat == chat && it.key != first.key && !joined.contains(&it.key);
            let (key, next) = match waiting.into_iter().find(is_later) {
                Some(Received { key, incoming: Incoming { act: UpdateKind::Wrote(next), .. }, .. })
                    if continues(&last, &next) =>
                {
                    (key, next)
                }
                None if timeout_at(deadline, self.inbox_filled.notified()).await.is_ok() => continue,
                _ => break,
            };
            add(whole, &last, &next);
            joined.push(key);
            deadline = Instant::now() + wait_after(&next).unwrap_or_default();
            last = next;
        }
        // Fixed before it runs: joining differently after a crash would lose the difference.
        let start = Change::Start { key: first.key.clone(), incoming: Some(first.incoming.clone()) };
        self.commit(joined.into_iter().map(|key| Change::Finish { key }).chain([start]).collect()).await;
        first
    }
}

/// How long to wait for more. Nothing is added to a command.
fn wait_after(written: &IncomingMessage) -> Option<Duration> {
    if units(written) >= NEARLY_FULL || written.album.is_some() || written.is_forward {
        Some(NEXT_PIECE_WAIT)
    } else if command::parse(&written.text).command().is_some() {
        None
    } else {
        Some(FORWARD_WAIT)
    }
}

fn continues(last: &IncomingMessage, next: &IncomingMessage) -> bool {
    let is_soon = next.date.abs_diff(last.date) <= 3;
    if next.is_forward {
        return is_soon;
    }
    if last.album.is_some() {
        return last.album == next.album;
    }
    let is_text = next.files.is_empty() && command::parse(&next.text).command().is_none();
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

/// As Telegram counted them.
fn units(written: &IncomingMessage) -> usize {
    written.text.encode_utf16().count().saturating_sub(written.added_units)
}
