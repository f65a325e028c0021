//! Making each chat match the outbox: what needs the user first, a write a second, through any outage.

use std::cell::Cell;
use std::collections::HashSet;
use std::convert::Infallible;
use std::rc::Rc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::backlog;
use super::outbox::{Outbox, StoredMessage};
use super::sender::table::Urgency;
use super::topics::Topics;
use crate::store::telegram as table;
use crate::store::telegram::{MessageQuery, TelegramWrite};
use crate::telegram::api::{Api, ApiError, Backoff, ChatThread};
use crate::telegram::conversations::Conversations;
use crate::telegram::render::{escape, strip_tags};
use crate::telegram::status::{Status, TroubleSource};
use crate::util::time::Timestamp;

const WRITE_INTERVAL: Duration = Duration::from_millis(1020);

pub struct Sender {
    outbox: Rc<Outbox>,
    conversations: Rc<Conversations>,
    topics: Rc<Topics>,
    status: Rc<Status>,
    is_closing: Cell<bool>,
}

impl Sender {
    pub fn new(outbox: Rc<Outbox>, conversations: Rc<Conversations>, topics: Rc<Topics>, status: Rc<Status>) -> Self {
        Self {
            outbox,
            conversations,
            topics,
            status,
            is_closing: Cell::new(false),
        }
    }

    pub async fn run(&self, api: &Api) -> Infallible {
        let mut changed = self.outbox.watch();
        let mut served = HashSet::new();
        let mut chats = FuturesUnordered::new();
        loop {
            for chat in self.conversations.allowed_users() {
                if served.insert(chat) {
                    chats.push(self.serve(api, chat));
                }
            }
            tokio::select! {
                _ = chats.next(), if !chats.is_empty() => {}
                _ = changed.changed() => {}
            }
        }
    }

    /// Starts no more calls, and waits for those under way, which a restart would otherwise repeat.
    pub async fn close(&self) {
        self.is_closing.set(true);
        self.outbox.wait_for_calls().await;
    }

    async fn serve(&self, api: &Api, chat: i64) -> Infallible {
        let source = TroubleSource::Chat(chat);
        let mut changed = self.outbox.watch();
        let mut backoff = Backoff::default();
        // Stored, so that the pace holds across a restart.
        sleep(WRITE_INTERVAL.saturating_sub(self.outbox.last_write(chat).await.age())).await;
        loop {
            changed.mark_unchanged();
            let (outcome, is_question) = match self.next_message(chat).await {
                _ if self.is_closing.get() || !self.conversations.is_allowed(chat) => (Ok(None), false),
                Some(message) => {
                    let outcome = self.outbox.in_flight(self.deliver(api, chat, &message)).await;
                    (outcome.map(Some), message.urgency() == Urgency::Question)
                }
                None => {
                    let outcome = self.outbox.in_flight(self.topics.keep_up(api, chat)).await;
                    (outcome.map(|has_written| has_written.then(Instant::now)), false)
                }
            };
            match outcome {
                Ok(None) => _ = changed.changed().await,
                Ok(Some(written_at)) => {
                    self.status.clear(source);
                    self.outbox.note_delivery();
                    backoff = Backoff::default();
                    sleep_until(written_at + WRITE_INTERVAL).await;
                }
                Err(error) => {
                    self.status.report_api_error(source, &error);
                    let pause = backoff.after(&error);
                    match error {
                        ApiError::TooFast(_) => sleep(pause).await,
                        ApiError::Outage(_) if is_question => sleep(WRITE_INTERVAL).await,
                        _ => _ = tokio::join!(sleep(WRITE_INTERVAL), timeout(pause, self.outbox.wait_for_retry())),
                    }
                }
            }
        }
    }

    async fn next_message(&self, chat: i64) -> Option<StoredMessage> {
        let next = self.outbox.find(chat, MessageQuery::NextDue).await?;
        if next.urgency() != Urgency::Foldable || next.telegram_id.is_some() {
            return Some(next);
        }
        let folds = backlog::fold(chat, self.outbox.find_all(chat, table::foldable).await);
        if folds.is_empty() {
            return Some(next);
        }
        self.outbox.defer(folds);
        self.outbox.find(chat, MessageQuery::NextDue).await
    }

    /// Returns when Telegram took it.
    async fn deliver(&self, api: &Api, chat: i64, message: &StoredMessage) -> Result<Instant, ApiError> {
        let outcome = self.write(api, chat, message).await;
        let written_at = Instant::now();
        // With no chat there is nobody to keep messages for; and a refusal would only be repeated.
        if let Ok(_) | Err(ApiError::NoChat | ApiError::NoTopic | ApiError::Refused(_)) = outcome {
            let telegram_id = outcome.as_ref().ok().copied();
            let delivered = TelegramWrite::Delivered {
                id: message.id,
                version: message.version,
                telegram_id,
                at: Timestamp::now(),
            };
            self.outbox.commit(delivered).await;
        }
        outcome.map(|_| written_at)
    }

    /// Returns Telegram's id for the message.
    async fn write(&self, api: &Api, chat: i64, message: &StoredMessage) -> Result<i64, ApiError> {
        let content = &message.content;
        let written = match message.telegram_id {
            Some(id) if content.file.is_none() => api.edit(chat, id, &content.html, content.keyboard(message.id)).await,
            _ => self.send(api, chat, message, &content.html).await,
        };
        let (Err(error @ (ApiError::Refused(_) | ApiError::NoTopic)), None) = (&written, &content.file) else {
            return written;
        };
        // The user deleted the message, or Telegram minds some link: the text still has to arrive.
        tracing::warn!("A message is sent again as plain text: {error}");
        sleep(WRITE_INTERVAL).await;
        self.send(api, chat, message, &escape(&strip_tags(&content.html))).await
    }

    async fn send(&self, api: &Api, chat: i64, message: &StoredMessage, html: &str) -> Result<i64, ApiError> {
        let content = &message.content;
        let send_at = async |place| match &content.file {
            Some((name, text)) => api.send_file(place, name, text, html).await,
            None => {
                api.send(place, html, content.keyboard(message.id), content.is_loud)
                    .await
            }
        };
        let place = self.topics.place_for(api, chat, message).await?;
        let sent = send_at(place).await;
        if sent != Err(ApiError::NoTopic) {
            return sent;
        }
        self.topics.note_lost(api, place).await?;
        sleep(WRITE_INTERVAL).await;
        send_at(ChatThread { chat, thread: None }).await
    }
}
