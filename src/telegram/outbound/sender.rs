//! Making each chat match the outbox: in order, a write a second, through any outage.

use std::cell::Cell;
use std::collections::HashSet;
use std::convert::Infallible;
use std::rc::Rc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::outbox::{Outbox, StoredMessage};
use crate::store::telegram::{MessageQuery, TelegramWrite};
use crate::telegram::api::{Api, ApiError, Backoff};
use crate::telegram::conversations::Conversations;
use crate::telegram::render::{escape, strip_tags};
use crate::telegram::status::{Status, TroubleSource};
use crate::util::time::Timestamp;

const WRITE_INTERVAL: Duration = Duration::from_millis(1020);

pub struct Sender {
    outbox: Rc<Outbox>,
    conversations: Rc<Conversations>,
    status: Rc<Status>,
    is_closing: Cell<bool>,
}

impl Sender {
    pub fn new(outbox: Rc<Outbox>, conversations: Rc<Conversations>, status: Rc<Status>) -> Self {
        Self {
            outbox,
            conversations,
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
            let Some(message) = self.next_message(chat).await else {
                _ = changed.changed().await;
                continue;
            };
            match self.outbox.in_flight(self.deliver(api, chat, &message)).await {
                Ok(written_at) => {
                    self.status.clear(source);
                    backoff = Backoff::default();
                    sleep_until(written_at + WRITE_INTERVAL).await;
                }
                Err(error) => {
                    self.status.report_api_error(source, &error);
                    self.pause(backoff.after(&error), &error).await;
                }
            }
        }
    }

    async fn next_message(&self, chat: i64) -> Option<StoredMessage> {
        let message = self.outbox.find(chat, MessageQuery::NextDue).await;
        if self.is_closing.get() || !self.conversations.is_allowed(chat) {
            None
        } else {
            message
        }
    }

    /// Returns when Telegram took it.
    async fn deliver(&self, api: &Api, chat: i64, message: &StoredMessage) -> Result<Instant, ApiError> {
        let outcome = write(api, chat, message).await;
        let written_at = Instant::now();
        // With no chat there is nobody to keep messages for; and a refusal would only be repeated.
        if let Ok(_) | Err(ApiError::NoChat | ApiError::Refused(_)) = outcome {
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

    async fn pause(&self, pause: Duration, error: &ApiError) {
        if let ApiError::TooFast(_) = error {
            return sleep(pause).await;
        }
        sleep(WRITE_INTERVAL).await;
        _ = timeout(pause.saturating_sub(WRITE_INTERVAL), self.outbox.wait_for_user()).await;
    }
}

/// Returns Telegram's id for the message.
async fn write(api: &Api, chat: i64, message: &StoredMessage) -> Result<i64, ApiError> {
    let content = &message.content;
    if let Some((name, text)) = &content.file {
        return api.send_file(chat, name, text, &content.html).await;
    }
    let keyboard = || content.keyboard(message.id);
    let written = match message.telegram_id {
        Some(id) => api.edit(chat, id, &content.html, keyboard()).await,
        None => api.send(chat, &content.html, keyboard(), content.is_loud).await,
    };
    let Err(ApiError::Refused(why)) = written else {
        return written;
    };
    // The user deleted the message, or Telegram minds some link: the text still has to arrive.
    tracing::warn!("Telegram refused a message, which is sent again as plain text: {why}");
    sleep(WRITE_INTERVAL).await;
    api.send(chat, &escape(&strip_tags(&content.html)), keyboard(), content.is_loud)
        .await
}
