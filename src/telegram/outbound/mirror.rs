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
use crate::model::{
    ConversationId, DiffScope, Ending, Entry, EntryKind, LoopEvent, Origin, PageRange, Project, Seq, Summary,
};
use crate::protocol::{Command, Outcome, Reply, Request};
use crate::store::telegram as table;
use crate::store::telegram::{TelegramWrite, Urgency};
use crate::telegram::conversations::{Address, Titles, heading};
use crate::telegram::render::{Text, split};
use crate::telegram::tables::{from_json, to_json};

/// The pause between message updates that only append text. A shorter pause would not help, because Telegram allows at
/// most one edit a second.
const STREAM_PACE: Duration = Duration::from_millis(300);
const BURST_PAUSE: Duration = Duration::from_millis(10);

/// Records how much of a conversation's transcript has been converted to Telegram messages. The record is stored as
/// JSON, so change this type only by adding fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Cursor {
    project: Project,
    /// The first entry of the current passage, which is the group of entries whose Telegram messages may still get more
    /// text.
    start: Seq,
    /// The kind of client, such as the terminal or Telegram, that started the turn that is being copied.
    origin: Origin,
    /// The number of Telegram messages created so far for the entries from `start` onwards.
    parts: usize,
    /// The conversation's `/mirror` setting. The setting is stored here because the server does not report it for a
    /// conversation that was closed before a crash.
    #[serde(default)]
    is_mirrored: bool,
    /// The kind of client that started the `/until` loop, if a loop was running at `start`.
    #[serde(default)]
    loop_origin: Option<Origin>,
}

impl Cursor {
    fn at_end_of(summary: &Summary) -> Self {
        Self {
            project: summary.project.clone(),
            start: summary.last + 1,
            origin: Origin::Terminal,
            parts: 0,
            is_mirrored: summary.is_mirrored,
            loop_origin: summary.check_loop.filter(|it| !it.is_paused()).map(|it| it.origin),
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

    /// Reads transcript entries from `start` until they form a complete passage (a group of entries shown as one text),
    /// or until the transcript ends.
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

    /// Returns the database writes that post the first passage (a group of entries shown as one text) in `entries`. If
    /// `length` is given, the passage is complete, and `cursor` advances to the entry after the passage.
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
        if let EntryKind::Loop(_, event) = first.kind {
            let writes = self.loop_event(id, cursor, event, &first.text);
            cursor.start += 1;
            return Ok(writes);
        }
        // If an agent cannot start, the reason appears in the transcript as a notice outside any turn. Show that notice
        // to a user who is waiting for an answer in Telegram.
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
        let mut texts = split(&message.text);
        // Appended text can change how the earlier Markdown is parsed, so that fewer messages are needed than before.
        // Each message that is no longer needed then shows "…".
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

    /// Returns the database writes for the message that says how a turn ended and what the turn changed. If the turn's
    /// text is copied to Telegram, this final message is sent only if it triggers a notification or has buttons.
    fn end_of_turn(&self, id: ConversationId, cursor: &Cursor, passage: &[Entry]) -> Vec<TelegramWrite> {
        let is_in_loop = cursor.loop_origin.is_some();
        let Some(last) = passage.last() else { return Vec::new() };
        let mut message = self.message(id, cursor, format!("{id}/{}/end", last.seq), Text::default());
        if let EntryKind::End(ending) = last.kind {
            // At a usage limit, Friday asks one question for the whole account. That question already notifies the
            // user, so this message is silent. A loop notifies only at its own end.
            let is_quiet = is_in_loop || matches!(ending, Ending::Cancelled | Ending::AtLimit(_));
            message.is_loud = (self.is_unseen(id) || cursor.origin == Origin::Telegram) && !is_quiet;
            message.text = self.shared.conversations.words(passage::verdict(ending));
            if ending == Ending::Done && !last.text.is_empty() {
                message.text.plain(&format!(" in {}", last.text));
            }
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
        if (cursor.shows_text() || is_in_loop) && !message.is_loud && message.buttons.is_empty() {
            return Vec::new();
        }
        message.writes(&self.shared.conversations.allowed_users(), &message.parts())
    }

    /// Returns the database writes for the message about the start or the end of an `/until` loop. Only the start names
    /// the command, so the end is sent even while the mirror is off.
    fn loop_event(&self, id: ConversationId, cursor: &mut Cursor, event: LoopEvent, text: &str) -> Vec<TelegramWrite> {
        let words = self.shared.conversations.words(text);
        let mut message = self.message(id, cursor, format!("{id}/{}/loop", cursor.start), words);
        match event {
            LoopEvent::Started(origin) => {
                cursor.loop_origin = Some(origin);
                if !cursor.is_mirrored && origin != Origin::Telegram {
                    return Vec::new();
                }
            }
            LoopEvent::Ended(end) => {
                let is_from_phone = cursor.loop_origin.take() == Some(Origin::Telegram);
                message.is_loud = (is_from_phone || self.is_unseen(id)) && end.ending() != Ending::Cancelled;
            }
        }
        message.writes(&self.shared.conversations.allowed_users(), &message.parts())
    }

    fn is_unseen(&self, id: ConversationId) -> bool {
        let summary = self.shared.conversations.open_or_closed(id);
        summary.is_some_and(|summary| summary.unseen.is_some())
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
