//! Showing conversations on the phone.
//!
//! What to send is read from the transcript, from a stored cursor on, so catching up after a crash is the same as
//! keeping up. Only a passage that still grows is taken from events, to spare reading it again for each chunk.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::bail;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

use super::action::ButtonAction;
use super::button::Button;
use super::changes::{Announcement, PendingChanges};
use super::menu::add_menu;
use super::message::OutgoingMessage;
use super::shared::SharedState;
use super::{passage, questions};
use crate::client::ConnectionEvent;
use crate::model::{ConversationId, DiffScope, Ending, Entry, EntryKind, Origin, PageRange, Project, Seq, Summary};
use crate::protocol::{Command, Outcome, Reply, Request};
use crate::store::telegram as table;
use crate::store::telegram::{TelegramWrite, Urgency};
use crate::telegram::conversations::{Address, Titles, heading};
use crate::telegram::render::{Text, split};
use crate::telegram::tables::{from_json, to_json};

/// More text for a message that exists can wait: Telegram takes an edit a second at most.
const STREAM_PACE: Duration = Duration::from_millis(300);
const BURST_PAUSE: Duration = Duration::from_millis(10);

/// How far a conversation has been turned into messages. Stored as JSON, so change it only by adding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Cursor {
    project: Project,
    /// The first entry of the passage that may still grow.
    start: Seq,
    /// Who began the turn that the passage belongs to.
    origin: Origin,
    /// How many messages the passage has had.
    parts: usize,
    /// For a conversation that was closed before a crash, of which the core says nothing.
    #[serde(default)]
    is_mirrored: bool,
}

impl Cursor {
    fn at_end_of(summary: &Summary) -> Self {
        Self {
            project: summary.project.clone(),
            start: summary.last + 1,
            origin: Origin::Terminal,
            parts: 0,
            is_mirrored: summary.is_mirrored,
        }
    }

    fn shows_text(&self) -> bool {
        self.is_mirrored || self.origin == Origin::Telegram
    }

    fn write(&self, id: ConversationId) -> TelegramWrite {
        TelegramWrite::Cursor(id, Some(to_json(self)))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum PassageStage {
    Growing,
    Complete,
    /// The passage is complete, and no other message of its turn follows it.
    LastOfTurn,
}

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

    /// Returns when the core is leaving, and all that it said is in the outbox.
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
            for Announcement { text, address } in pending.notices {
                self.shared
                    .outbox
                    .announce(&text, address, Titles::IfMirrored, Urgency::Reply);
            }
            for (id, summary) in &pending.opened {
                if !cursors.contains_key(id) {
                    let cursor = Cursor::at_end_of(summary);
                    self.shared.outbox.defer(vec![cursor.write(*id)]);
                    cursors.insert(*id, cursor);
                }
            }
            // Closed ones first: they are what came before a conversation that took their place.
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
                self.offer(id, reply);
            }
            if pending.is_last {
                return;
            }
            text_due = Instant::now() + STREAM_PACE;
            sleep(BURST_PAUSE).await;
        }
    }

    fn offer(&self, id: ConversationId, Reply { text, outcome }: Reply) {
        let Some(address) = self.shared.conversations.open(id).as_ref().map(Address::from) else {
            return;
        };
        let heading = self.shared.conversations.heading(&address, Titles::IfMirrored);
        let mut message = OutgoingMessage::new(self.shared.conversations.words(&text)).about(address, heading);
        if let Outcome::Menu(menu) = outcome {
            add_menu(&mut message, menu);
        }
        self.shared.outbox.post(
            &self.shared.conversations.allowed_users(),
            &OutgoingMessage {
                is_loud: true,
                urgency: Urgency::Reply,
                ..message
            },
        );
    }

    async fn update(&self, id: ConversationId, cursors: &mut HashMap<ConversationId, Cursor>) {
        let Some(cursor) = cursors.get_mut(&id) else { return };
        // Before reading, so that the read has all of a closed conversation, and all that led to a question.
        let is_closed = !self.shared.conversations.is_open(id);
        let questions = self.shared.conversations.questions(id);
        let outcome = self.catch_up(id, cursor, is_closed).await;
        match outcome {
            Ok(()) if is_closed => self.shared.outbox.defer(vec![TelegramWrite::Cursor(id, None)]),
            Ok(()) => questions::show(self.shared, &questions, cursor.shows_text()).await,
            // Either the conversation was deleted, or its stored cursor lets the bot catch up after its next start.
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
                _ => self.changes.learn_from(id, self.read_passage(id, cursor.start)).await?,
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
            let mut writes = self.show_passage(id, cursor, entries, length).await?;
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

    /// The entries from `start` on: at least one whole passage, or all that there are.
    async fn read_passage(&self, conversation: ConversationId, start: Seq) -> anyhow::Result<Vec<Entry>> {
        let mut entries = Vec::new();
        let mut last = self
            .shared
            .conversations
            .open(conversation)
            .map_or(Seq::MAX, |summary| summary.last);
        let mut next = start;
        while next <= last && passage::length(&entries).is_none() {
            let reply = self
                .shared
                .conversations
                .ask(Request::Read {
                    conversation,
                    range: PageRange::From(next),
                })
                .await;
            let Outcome::Page(page) = reply.outcome else {
                bail!(reply.text)
            };
            let Some(newest) = page.entries.last() else { break };
            next = newest.seq + 1;
            last = page.last;
            entries.extend(page.entries);
        }
        Ok(entries)
    }

    /// Shows the passage that `entries` begin with. Given its `length`, it is complete, and the cursor moves past it.
    async fn show_passage(
        &self,
        id: ConversationId,
        cursor: &mut Cursor,
        mut entries: Vec<Entry>,
        length: Option<usize>,
    ) -> anyhow::Result<Vec<TelegramWrite>> {
        entries.truncate(length.unwrap_or(entries.len()));
        let (Some(first), Some(last)) = (entries.first(), entries.last()) else {
            return Ok(Vec::new());
        };
        if let EntryKind::Prompt { origin, .. } = first.kind {
            cursor.origin = origin;
        }
        // Why an agent could not start is said outside any turn, and matters to whoever is waiting for it.
        let is_awaited_notice = matches!(first.kind, EntryKind::Notice(_)) && self.shared.typing.is_awaited(id);
        let closing = match last.kind {
            _ if length.is_none() => Vec::new(),
            EntryKind::Decision(question) => questions::settle(self.shared, question, &last.text).await,
            _ => self.end_of_turn(id, cursor, &entries),
        };
        let ends_turn = matches!(last.kind, EntryKind::End(_));
        let mut writes = Vec::new();
        if cursor.shows_text() || is_awaited_notice {
            entries.retain(|entry| cursor.is_mirrored || !passage::is_from_elsewhere(entry));
            let stage = match length {
                None => PassageStage::Growing,
                Some(_) if ends_turn && closing.is_empty() => PassageStage::LastOfTurn,
                Some(_) => PassageStage::Complete,
            };
            writes = self.text_of_passage(id, cursor, entries, stage).await?;
        }
        writes.extend(closing);
        if ends_turn {
            cursor.origin = Origin::Terminal;
        }
        if let Some(length) = length {
            cursor.start += length as Seq;
            cursor.parts = 0;
        }
        Ok(writes)
    }

    async fn text_of_passage(
        &self,
        id: ConversationId,
        cursor: &mut Cursor,
        entries: Vec<Entry>,
        stage: PassageStage,
    ) -> anyhow::Result<Vec<TelegramWrite>> {
        let chats = self.shared.conversations.allowed_users();
        let composed = passage::compose(&entries, chats.len());
        let mut message = self.message(id, cursor, format!("{id}/{}", cursor.start), composed.text);
        message.urgency = Urgency::Foldable;
        let mut texts = split(&message.text, &message.heading);
        // More text can change how earlier text parses, and so leave a message with nothing to show.
        texts.resize(texts.len().max(cursor.parts), "…".to_owned());
        cursor.parts = texts.len();
        let mut parts = message.numbered_parts(texts);
        if let Some(last) = parts.last_mut() {
            last.is_kept = stage == PassageStage::LastOfTurn;
        }
        if composed.is_cut && stage != PassageStage::Growing {
            parts.push(
                message
                    .file("answer.md", move || Ok(passage::whole_text(&entries)))
                    .await?,
            );
        }
        Ok(message.writes(&chats, &parts))
    }

    /// The message that says how a turn ended and what it changed, where a passage has either and it is worth one.
    fn end_of_turn(&self, id: ConversationId, cursor: &Cursor, passage: &[Entry]) -> Vec<TelegramWrite> {
        let is_unseen = self
            .shared
            .conversations
            .open_or_closed(id)
            .is_some_and(|summary| summary.unseen.is_some());
        let Some(last) = passage.last() else { return Vec::new() };
        let mut message = self.message(id, cursor, format!("{id}/{}/end", last.seq), Text::default());
        if let EntryKind::End(ending) = last.kind {
            message.is_loud = (is_unseen || cursor.origin == Origin::Telegram) && ending != Ending::Cancelled;
            message.text = self.shared.conversations.words(passage::verdict(ending));
        }
        for entry in passage {
            if let EntryKind::Changes(prompt) = entry.kind
                && cursor.shows_text()
            {
                let button = |label, command| Button::new(label, &ButtonAction::Request(Request::to(id, command)));
                message.text.gap(1).plain(&entry.text);
                message.buttons = vec![
                    button("Diff", Command::Diff(DiffScope::Turn(Some(prompt)))),
                    button("Undo", Command::Undo(Some(prompt))),
                ];
                message.keeps_buttons = true;
            }
        }
        if cursor.shows_text() && !message.is_loud && message.buttons.is_empty() {
            return Vec::new();
        }
        message.writes(&self.shared.conversations.allowed_users(), &message.parts())
    }

    fn message(&self, id: ConversationId, cursor: &Cursor, key: String, text: Text) -> OutgoingMessage {
        let address = Address {
            project: cursor.project.id.clone(),
            conversation: Some(id),
        };
        let heading = heading(
            &cursor.project,
            self.shared.conversations.distinction(&address, Titles::IfMirrored),
        );
        OutgoingMessage {
            key,
            ..OutgoingMessage::new(text).about(address, heading)
        }
    }
}
