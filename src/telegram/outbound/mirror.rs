//! Copies conversations to Telegram.
//!
//! For each conversation, the database stores how much of the transcript has been copied (see `Cursor`). Copying always
//! continues from that position, so recovery after a crash needs no special code.
//!
//! Consecutive transcript entries that are shown as one text are called a passage. While the agent is still adding to a
//! passage, its entries come from a cache of the server's events. The cache avoids reading the transcript again for
//! every chunk of text.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::changes::{Announcement, PendingChanges};
use super::cursor::Cursor;
use super::menu::add_menu;
use super::message::OutgoingMessage;
use super::narrator::{Narrator, read_passage};
use super::shared::SharedState;
use super::{passage, questions};
use crate::client::ConnectionEvent;
use crate::model::ConversationId;
use crate::protocol::{Outcome, Reply};
use crate::store::telegram as table;
use crate::store::telegram::{TelegramWrite, Urgency};
use crate::telegram::conversations::{Address, Titles};
use crate::telegram::tables::from_json;

/// The pause between message updates that only append text. A shorter pause would not help, because Telegram allows at
/// most one edit a second.
const STREAM_PACE: Duration = Duration::from_millis(300);
const BURST_PAUSE: Duration = Duration::from_millis(10);

/// The task that turns transcripts into messages in the outbox.
pub struct Mirror<'a> {
    shared: &'a SharedState<'a>,
    changes: PendingChanges<'a>,
}

impl<'a> Mirror<'a> {
    pub fn new(shared: &'a SharedState<'a>) -> Self {
        Self {
            shared,
            changes: PendingChanges::new(shared.conversations),
        }
    }

    /// Records an event from the server, for [`Self::run`] to handle.
    pub fn record(&self, event: ConnectionEvent) {
        self.changes.record(event);
    }

    /// Copies each change in the conversations to the outbox. Returns when the server is stopping and the last changes
    /// are in the outbox.
    pub async fn run(&self) {
        let mut cursors: HashMap<ConversationId, Cursor> = HashMap::new();
        for (id, json) in self.shared.tables.read(table::cursors).await {
            if let Some(cursor) = from_json(&json) {
                cursors.insert(id, cursor);
                self.changes.mark_changed(id);
            }
        }
        self.shared.conversations.wait_for_snapshot().await;
        questions::settle_closed_questions(self.shared).await;
        let mut text_due = Instant::now();
        loop {
            let pending = self.changes.take(text_due).await;
            for notice in pending.notices {
                self.show_notice(notice);
            }
            for (id, summary) in &pending.opened {
                if !cursors.contains_key(id) {
                    let cursor = Cursor::at_end_of(summary);
                    self.shared.outbox.defer(vec![cursor.write(*id)]);
                    cursors.insert(*id, cursor);
                }
            }
            // Handle closed conversations first, because their text is older than the text of the conversations that
            // replaced them.
            let mut changed: Vec<_> = pending.changed.into_iter().collect();
            changed.sort_by_key(|id| (self.shared.conversations.is_open(*id), id.0));
            for id in changed {
                self.update(id, &mut cursors).await;
            }
            for Announcement { text, address } in pending.announcements {
                self.shared
                    .outbox
                    .announce(&text, address, Titles::IfMirrored, Urgency::InOrder);
            }
            for (id, reply) in pending.offers {
                self.offer(id, reply).await;
            }
            if pending.is_last {
                return;
            }
            text_due = Instant::now() + STREAM_PACE;
            sleep(BURST_PAUSE).await;
        }
    }

    /// Shows the progress of a command where the user gave that command.
    fn show_notice(&self, Announcement { text, address }: Announcement) {
        let SharedState {
            outbox,
            askers,
            conversations,
            ..
        } = self.shared;
        let place = address
            .as_ref()
            .and_then(|address| askers.place_of(address.conversation?));
        match (place, address) {
            (Some(place), Some(address)) => {
                let heading = conversations.heading(&address, Titles::IfMirrored);
                outbox.reply(
                    place,
                    OutgoingMessage::new(conversations.words(&text)).about(address, heading),
                );
            }
            (_, address) => outbox.announce(&text, address, Titles::IfMirrored, Urgency::Reply),
        }
    }

    /// Shows a question that follows a command, where the user gave that command.
    async fn offer(&self, id: ConversationId, Reply { text, outcome }: Reply) {
        self.shared.askers.wait_for_results().await;
        let Some(address) = self.shared.conversations.open(id).as_ref().map(Address::from) else {
            return;
        };
        let heading = self.shared.conversations.heading(&address, Titles::IfMirrored);
        let mut message = OutgoingMessage::new(self.shared.conversations.words(&text)).about(address, heading);
        if let Outcome::Menu(menu) = outcome {
            add_menu(&mut message, menu);
        }
        message.is_loud = true;
        message.urgency = Urgency::Reply;
        match self.shared.askers.place_of(id) {
            Some(place) => self.shared.outbox.reply(place, message),
            None => self
                .shared
                .outbox
                .post(&self.shared.conversations.allowed_users(), &message),
        }
    }

    async fn update(&self, id: ConversationId, cursors: &mut HashMap<ConversationId, Cursor>) {
        let Some(cursor) = cursors.get_mut(&id) else { return };
        // Check whether the conversation is closed, and get its questions, before reading the transcript. This order
        // ensures that the read includes the last entries of a closed conversation, and all entries before a question.
        let is_closed = !self.shared.conversations.is_open(id);
        let questions = self.shared.conversations.questions(id);
        let outcome = self.catch_up(id, cursor, is_closed).await;
        match outcome {
            Ok(()) if is_closed => self.shared.outbox.defer(vec![TelegramWrite::Cursor(id, None)]),
            Ok(()) => questions::show(self.shared, &questions, cursor.shows_text()).await,
            // There is no need to retry. Either the conversation was deleted, or the bot continues from the stored
            // transcript position the next time that it starts.
            Err(error) if is_closed => tracing::debug!("Could not mirror the closed conversation {id}: {error:#}"),
            Err(error) => {
                tracing::debug!("Could not mirror conversation {id}, and will try again: {error:#}");
                self.changes.mark_changed(id);
            }
        }
        if is_closed {
            cursors.remove(&id);
        }
    }

    async fn catch_up(&self, id: ConversationId, cursor: &mut Cursor, is_closed: bool) -> anyhow::Result<()> {
        let mut stored = cursor.clone();
        loop {
            let entries = match self.changes.growing_passage(id, cursor.start) {
                Some(entries) if !is_closed => entries,
                _ => {
                    let read = read_passage(self.shared.conversations, id, cursor.start);
                    self.changes.learn_from(id, read).await?
                }
            };
            let summary = self.shared.conversations.open_or_closed(id);
            if let Some(summary) = &summary {
                cursor.project = summary.project.clone();
                cursor.is_mirrored = summary.is_mirrored;
                if cursor.start <= summary.imported {
                    cursor.start = summary.imported + 1;
                    continue;
                }
            }
            let mut length = passage::length(&entries);
            if length.is_none() && is_closed && !entries.is_empty() {
                length = Some(entries.len());
            }
            // Work on a copy, so that a failure leaves the cursor ready for another try.
            let mut next = cursor.clone();
            let narrator = Narrator::new(self.shared, &self.changes, id, &mut next);
            let mut writes = narrator.show_passage(entries, length).await?;
            *cursor = next;
            if *cursor != stored {
                writes.push(cursor.write(id));
                stored = cursor.clone();
            }
            self.shared.outbox.defer(writes);
            if length.is_none() {
                return Ok(());
            }
        }
    }
}
