//! Decides which Telegram messages each passage of a transcript becomes.
//!
//! While a turn runs, its passages are shown in silent progress messages, which grow by edits. An edit never notifies,
//! so the turn ends with a new message, its report. The answer then moves from the progress message to the report.

mod loop_end;
mod turn_end;

use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::changes::PendingChanges;
use super::cursor::{Cursor, Turn};
use super::message::OutgoingMessage;
use super::passage::Composed;
use super::shared::SharedState;
use super::{passage, questions};
use crate::model::{ConversationId, Entry, EntryKind, Level, LoopEvent, PageRange, PromptSource, Seq};
use crate::protocol::{Outcome, Request};
use crate::store::telegram::{TelegramWrite, Urgency};
use crate::telegram::conversations::{Address, Conversations, Titles, heading};
use crate::telegram::render::{Text, split};
use crate::util::time::Timestamp;

/// How long a passage's text waits before it gets a progress message. If the turn ends during this time, its report is
/// the only write to the chat.
const PROGRESS_DELAY: Duration = Duration::from_millis(1500);

/// Converts one passage of one conversation to database writes, and advances the conversation's cursor.
pub struct Narrator<'a> {
    shared: &'a SharedState<'a>,
    changes: &'a PendingChanges<'a>,
    id: ConversationId,
    cursor: &'a mut Cursor,
    chats: Vec<i64>,
    writes: Vec<TelegramWrite>,
}

impl<'a> Narrator<'a> {
    pub fn new(
        shared: &'a SharedState<'a>,
        changes: &'a PendingChanges<'a>,
        id: ConversationId,
        cursor: &'a mut Cursor,
    ) -> Self {
        Self {
            shared,
            changes,
            id,
            cursor,
            chats: shared.conversations.allowed_users(),
            writes: Vec::new(),
        }
    }

    /// Returns the database writes that show the first passage in `entries`. If `length` is given, the passage is
    /// complete, and the cursor advances to the entry after the passage.
    pub async fn show_passage(mut self, mut entries: Vec<Entry>, length: Option<usize>) -> Result<Vec<TelegramWrite>> {
        entries.truncate(length.unwrap_or(entries.len()));
        let Some(first) = entries.first() else {
            return Ok(Vec::new());
        };
        if !matches!(
            first.kind,
            EntryKind::Changes(_) | EntryKind::Shell(_) | EntryKind::Background(_) | EntryKind::Undo
        ) {
            self.release_withheld_text().await?;
        }
        if let EntryKind::Prompt { cause, origin, .. } = first.kind {
            self.cursor.origin = origin;
            self.cursor.turn = Some(Turn::new(cause, origin));
        }
        let Some(length) = length else {
            self.show_growing(entries);
            return Ok(self.writes);
        };
        self.show_complete(entries).await?;
        self.cursor.start += length as Seq;
        self.cursor.parts = 0;
        self.cursor.has_text_since = None;
        Ok(self.writes)
    }

    fn show_growing(&mut self, entries: Vec<Entry>) {
        let text = passage::compose(&self.progress_entries(entries), self.chats.len()).text;
        let mut texts = split(&text);
        if self.cursor.parts == 0 && !texts.is_empty() && self.may_end_soon() {
            return self.changes.mark_changed(self.id);
        }
        // Appended text can change how the earlier Markdown is parsed, so that fewer messages are needed than before.
        // Each message that is no longer needed shows "…" until the passage is complete.
        texts.resize(texts.len().max(self.cursor.parts), "…".to_owned());
        self.cursor.parts = texts.len();
        let message = self.progress_message(self.cursor.start);
        self.writes
            .extend(message.writes(&self.chats, &message.numbered_parts(texts)));
    }

    fn may_end_soon(&mut self) -> bool {
        let since = self.cursor.has_text_since.get_or_insert_with(Timestamp::now);
        since.age() < PROGRESS_DELAY && self.shared.conversations.questions(self.id).is_empty()
    }

    async fn show_complete(&mut self, entries: Vec<Entry>) -> Result<()> {
        let last = entries.last().context("The passage is empty.")?;
        let is_alone = entries.len() == 1;
        let is_running = self.cursor.running_turn().is_some();
        let is_after_limit = self.latest_end().is_some_and(|end| end.is_at_limit);
        match last.kind {
            EntryKind::Loop(_, LoopEvent::Started(origin)) => self.start_loop(origin, &last.text),
            EntryKind::Loop(id, LoopEvent::Ended(end)) => self.end_loop(id, end, &last.text).await?,
            EntryKind::End(ending) => self.end_turn(ending, entries).await?,
            EntryKind::Changes(_) if is_alone && !is_running => self.show_late_changes(&entries).await?,
            EntryKind::Notice(level) if is_after_limit && level != Level::Error => {
                self.show_notice_after_limit(level, &last.text).await?;
            }
            _ => {
                let decision = match last.kind {
                    EntryKind::Decision(question) => questions::settle(self.shared, question, &last.text).await,
                    _ => Vec::new(),
                };
                self.collect_changes(&entries);
                let entries = self.progress_entries(entries);
                self.finish_progress(self.cursor.start, self.cursor.parts, entries, &[])
                    .await?;
                self.writes.extend(decision);
            }
        }
        Ok(())
    }

    /// Returns the entries of the current passage that belong in its progress messages.
    fn progress_entries(&mut self, mut entries: Vec<Entry>) -> Vec<Entry> {
        let is_notice = |entry: &Entry| matches!(entry.kind, EntryKind::Notice(_));
        // If an agent cannot start, the reason appears in the transcript as a notice outside any turn. Show that notice
        // to a user who is waiting for an answer in Telegram.
        let is_awaited_notice = entries.first().is_some_and(is_notice) && self.shared.typing.is_awaited(self.id);
        if self
            .cursor
            .running_turn()
            .is_some_and(|turn| turn.source == PromptSource::Priming)
        {
            entries.retain(is_notice);
        }
        self.visible(entries, self.cursor.shows_text() || is_awaited_notice)
    }

    fn visible(&self, mut entries: Vec<Entry>, shows_text: bool) -> Vec<Entry> {
        entries.retain(|entry| shows_text && (self.cursor.is_mirrored || !passage::is_from_elsewhere(entry)));
        entries
    }

    /// Gives the progress messages of the passage at `start` their final text, which is `entries` and then `lines`.
    /// Deletes those of the `parts` earlier messages that are left over, and returns the number that remain.
    async fn finish_progress(
        &mut self,
        start: Seq,
        parts: usize,
        entries: Vec<Entry>,
        lines: &[String],
    ) -> Result<usize> {
        let Composed { mut text, is_cut } = passage::compose(&entries, self.chats.len());
        self.push_lines(&mut text, lines);
        let message = self.progress_message(start);
        let mut remaining = message.numbered_parts(split(&text));
        let count = remaining.len();
        if is_cut {
            remaining.push(
                message
                    .file("answer.md", move || Ok(passage::whole_text(&entries)))
                    .await?,
            );
        }
        self.writes.extend(message.writes(&self.chats, &remaining));
        for index in count..parts {
            let key = format!("{}/{index}", message.key);
            self.writes.extend(OutgoingMessage::removal(&self.chats, &key));
        }
        Ok(count)
    }

    fn push_lines(&self, text: &mut Text, lines: &[String]) {
        if !lines.is_empty() {
            text.gap(2).append(&self.shared.conversations.words(&lines.join("\n")));
        }
    }

    fn progress_message(&self, start: Seq) -> OutgoingMessage {
        OutgoingMessage {
            urgency: Urgency::Foldable,
            ..self.message(format!("{}/{start}", self.id), Text::default())
        }
    }

    fn message(&self, key: String, text: Text) -> OutgoingMessage {
        let address = Address {
            project: self.cursor.project.id.clone(),
            conversation: Some(self.id),
        };
        let distinction = self.shared.conversations.distinction(&address, Titles::IfMirrored);
        OutgoingMessage {
            key,
            ..OutgoingMessage::new(text).about(address, heading(&self.cursor.project, distinction))
        }
    }
}

/// Reads transcript entries from `start` until they form a complete passage, or until the transcript ends.
pub async fn read_passage(
    conversations: &Conversations,
    conversation: ConversationId,
    start: Seq,
) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    let mut last = conversations
        .open(conversation)
        .map_or(Seq::MAX, |summary| summary.last);
    let mut next = start;
    while next <= last && passage::length(&entries).is_none() {
        let range = PageRange::From(next);
        let reply = conversations.ask(Request::Read { conversation, range }).await;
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
