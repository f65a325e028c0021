//! The outbox, which stores each of the bot's messages as it should appear in the chat.

use tokio::sync::{Notify, watch};

use super::content::Content;
use super::message::OutgoingMessage;
use crate::model::{ConversationId, MessageId};
use crate::store::telegram::{Landing, MessageQuery, MessageRow, OutboxRow, QueryResult, TelegramWrite, Urgency};
use crate::store::{Database, telegram as table};
use crate::telegram::api::ChatThread;
use crate::telegram::conversations::{Address, Conversations, Titles};
use crate::telegram::tables::{Tables, from_json, to_json};
use crate::util::time::Timestamp;

pub struct StoredMessage {
    pub id: MessageId,
    pub version: i64,
    pub telegram_id: Option<i64>,
    /// True if the message has been deleted from the chat, or is waiting to be deleted.
    pub is_removed: bool,
    pub landing: Option<Landing>,
    pub content: Content,
    /// The other columns of the message's database row. `row.json` is empty, because the JSON has been parsed into
    /// `content`.
    row: MessageRow,
}

impl StoredMessage {
    fn read(
        OutboxRow {
            id,
            version,
            telegram_id,
            is_removed,
            landing,
            message: mut row,
        }: OutboxRow,
    ) -> Self {
        let unreadable = || Content {
            html: "…".to_owned(),
            ..Content::default()
        };
        let content = from_json(&std::mem::take(&mut row.json)).unwrap_or_else(unreadable);
        Self {
            id,
            version,
            telegram_id,
            is_removed,
            landing,
            content,
            row,
        }
    }

    pub fn key(&self) -> &str {
        &self.row.key
    }

    pub fn urgency(&self) -> Urgency {
        self.row.urgency
    }

    pub fn address(&self) -> Option<Address> {
        Some(Address {
            project: self.row.project.clone()?,
            conversation: self.conversation(),
        })
    }

    pub fn conversation(&self) -> Option<ConversationId> {
        self.row.conversation.or(self.content.asked_in)
    }

    /// Returns the database write that stores the changed `content`. After that write, `Sender` edits the message in
    /// Telegram.
    pub fn into_edit(self) -> TelegramWrite {
        TelegramWrite::Post(MessageRow {
            json: to_json(&self.content),
            urgency: if self.telegram_id.is_some() {
                Urgency::Reply
            } else {
                Urgency::InOrder
            },
            ..self.row
        })
    }
}

pub struct Outbox<'a> {
    tables: Tables<'a>,
    conversations: &'a Conversations,
    changed: watch::Sender<()>,
    /// Tells `Sender` to retry immediately instead of pausing after a failure. It is notified when a user sends a
    /// message, because the chat may be reachable again. It is also notified when an agent asks a question, because
    /// questions are urgent.
    retry: Notify,
    /// Notified when a message is delivered, which shows that an outage is over.
    delivered: Notify,
    calls_in_flight: watch::Sender<usize>,
}

impl<'a> Outbox<'a> {
    pub fn new(tables: Tables<'a>, conversations: &'a Conversations) -> Self {
        Self {
            tables,
            conversations,
            changed: watch::Sender::default(),
            retry: Notify::new(),
            delivered: Notify::new(),
            calls_in_flight: watch::Sender::default(),
        }
    }

    pub fn post(&self, chats: &[i64], message: &OutgoingMessage) {
        self.defer(message.writes(chats, &message.parts()));
    }

    /// Posts a reply in the chat and topic where the user wrote. Replies are sent before any text that is copied from
    /// transcripts.
    pub fn reply(&self, place: ChatThread, mut message: OutgoingMessage) {
        message.reply_at(place);
        self.post(&[place.chat], &message);
    }

    /// Replies with a text that belongs to no conversation.
    pub fn say(&self, place: ChatThread, text: &str) {
        self.reply(place, OutgoingMessage::new(self.conversations.words(text)));
    }

    /// Posts `text` in every chat. `text` already names the project, so a heading is added only if the project has
    /// several conversations.
    pub fn announce(&self, text: &str, address: Option<Address>, titles: Titles, urgency: Urgency) {
        let mut message = OutgoingMessage::new(self.conversations.words(text));
        if let Some(address) = address {
            let has_sibling = self.conversations.distinction(&address, titles).is_some();
            let heading = if has_sibling {
                self.conversations.heading(&address, titles)
            } else {
                String::new()
            };
            message = message.about(address, heading);
        }
        self.post(
            &self.conversations.allowed_users(),
            &OutgoingMessage { urgency, ..message },
        );
    }

    pub fn defer(&self, writes: Vec<TelegramWrite>) {
        let has_message = writes
            .iter()
            .any(|write| matches!(write, TelegramWrite::Post(_) | TelegramWrite::Remove { .. }));
        self.tables.defer(writes);
        if has_message {
            self.wake();
        }
    }

    pub async fn commit(&self, write: TelegramWrite) {
        self.commit_all(vec![write]).await;
    }

    pub async fn commit_all(&self, writes: Vec<TelegramWrite>) {
        self.tables.commit(writes).await;
        self.wake();
    }

    pub async fn find(&self, chat: i64, query: MessageQuery) -> Option<StoredMessage> {
        self.tables
            .read(move |db| Ok(table::message(db, chat, query.clone())?.map(StoredMessage::read)))
            .await
    }

    pub async fn find_all(
        &self,
        chat: i64,
        query: fn(&Database, i64) -> QueryResult<Vec<OutboxRow>>,
    ) -> Vec<StoredMessage> {
        self.tables
            .read(move |db| Ok(query(db, chat)?.into_iter().map(StoredMessage::read).collect()))
            .await
    }

    pub async fn last_write(&self, chat: i64) -> Timestamp {
        self.tables.read(move |db| table::last_write(db, chat)).await
    }

    /// Wakes the sender, because there may be new messages or new chats.
    pub fn wake(&self) {
        self.changed.send_replace(());
    }

    pub fn watch(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    pub fn retry_now(&self) {
        self.retry.notify_waiters();
    }

    pub async fn wait_for_retry(&self) {
        self.retry.notified().await;
    }

    pub fn record_delivery(&self) {
        self.delivered.notify_waiters();
    }

    pub async fn wait_for_delivery(&self) {
        self.delivered.notified().await;
    }

    /// Runs `call`, which should both call Telegram and store the result. [`Self::wait_for_calls`] waits until `call`
    /// has finished.
    pub async fn in_flight<T>(&self, call: impl Future<Output = T>) -> T {
        self.calls_in_flight.send_modify(|calls| *calls += 1);
        let outcome = call.await;
        self.calls_in_flight.send_modify(|calls| *calls -= 1);
        outcome
    }

    /// Waits until no call to Telegram is in progress. After that, every message that the user can see is marked as
    /// delivered in the database.
    pub async fn wait_for_calls(&self) {
        _ = self.calls_in_flight.subscribe().wait_for(|calls| *calls == 0).await;
    }
}
