//! Making each chat match the stored messages: in order, a write a second, through any outage.

use crate::model::ProjectId;
use crate::util::time::Timestamp;
use std::cell::Cell;
use std::cell::RefCell;
use std::collections::HashSet;
use std::convert::Infallible;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::sync::Notify;
use tokio::time::sleep;
use tokio::time::timeout;

use super::Bridge;
use super::api::Api;
use super::api::ApiError;
use super::api::Backoff;
use super::render::escape;
use super::render::strip_tags;
use crate::store::telegram::Change;
use crate::store::telegram::Message;

const WRITE_INTERVAL: Duration = Duration::from_millis(1020);
/// Telegram shows "typing" for five seconds.
const TYPING_INTERVAL: Duration = Duration::from_millis(4500);

#[derive(Default)]
pub struct Senders {
    posted: Notify,
    /// A user wrote, so a chat that was unreachable may be back.
    heard: Notify,
    busy_chats: RefCell<HashSet<i64>>,
    calls_in_flight: Cell<usize>,
    is_closing: Cell<bool>,
    call_ended: Notify,
}

impl Senders {
    pub fn wake(&self) {
        self.posted.notify_one();
    }

    pub fn heard_from_user(&self) {
        self.heard.notify_waiters();
    }

    /// Starts no more calls, and waits for those under way, which a restart would otherwise repeat.
    pub async fn close(&self) {
        self.is_closing.set(true);
        self.lull().await;
    }

    /// Waits until no call is under way, so that every message the user can see is recorded.
    pub async fn lull(&self) {
        while self.calls_in_flight.get() > 0 {
            self.call_ended.notified().await;
        }
    }
}

impl Bridge {
    pub(super) async fn deliver(&self, api: &Api) -> Infallible {
        let mut senders = FuturesUnordered::new();
        loop {
            for chat in self.hub.allowed_users() {
                if self.outbox.busy_chats.borrow_mut().insert(chat) {
                    senders.push(self.deliver_to(api, chat));
                }
            }
            loop {
                tokio::select! {
                    Some(()) = senders.next() => {}
                    () = self.outbox.posted.notified() => break,
                }
            }
        }
    }

    /// Returns when the chat has everything.
    async fn deliver_to(&self, api: &Api, chat: i64) {
        let (outbox, mut backoff) = (&self.outbox, Backoff::default());
        loop {
            // Stored, so that the pace holds across a restart.
            let last_write = self.retry(|store| store.read(|db| db.last_write(chat))).await;
            let pause = WRITE_INTERVAL.saturating_sub(last_write.age());
            if !pause.is_zero() {
                sleep(pause).await;
            }
            let next = self.retry(|store| store.read(|db| db.next_message(chat))).await;
            let Some(message) = next.filter(|_| !outbox.is_closing.get() && self.hub.allowed_users().contains(&chat))
            else {
                outbox.busy_chats.borrow_mut().remove(&chat);
                return;
            };
            outbox.calls_in_flight.update(|calls| calls + 1);
            let outcome = write(api, &message).await;
            // With no chat there is nobody to keep messages for; and a refusal would only be repeated.
            if let Ok(_) | Err(ApiError::NoChat | ApiError::Refused(_)) = outcome {
                let telegram_id = outcome.as_ref().ok().copied();
                self.commit(vec![Change::Delivered {
                    id: message.id,
                    version: message.version,
                    telegram_id,
                    at: Timestamp::now(),
                }])
                .await;
            }
            outbox.calls_in_flight.update(|calls| calls - 1);
            outbox.call_ended.notify_waiters();
            match outcome {
                Ok(_) => {
                    self.report(chat, None);
                    backoff = Backoff::default();
                }
                Err(trouble) => {
                    self.report_trouble(chat, &trouble);
                    let pause = backoff.after(&trouble);
                    sleep(if let ApiError::TooFast(_) = trouble { pause } else { WRITE_INTERVAL }).await;
                    if !matches!(trouble, ApiError::TooFast(_)) {
                        _ = timeout(pause.saturating_sub(WRITE_INTERVAL), outbox.heard.notified()).await;
                    }
                }
            }
        }
    }

    pub(super) async fn show_typing(&self, api: &Api) -> Infallible {
        loop {
            let chats: HashSet<i64> = self
                .typing
                .borrow()
                .iter()
                .filter(|(_, project)| self.is_working(project))
                .map(|(chat, _)| *chat)
                .collect();
            for chat in &chats {
                api.show_typing(*chat).await;
            }
            tokio::select! {
                () = self.typing_began.notified() => {}
                () = sleep(TYPING_INTERVAL), if !self.typing.borrow().is_empty() => {}
            }
            self.typing.borrow_mut().retain(|(_, project)| self.is_working(project));
        }
    }

    fn is_working(&self, project: &ProjectId) -> bool {
        self.hub.tab(project).is_some_and(|tab| tab.state.is_busy() && tab.questions.is_empty())
    }
}

/// Returns Telegram's id for the message.
async fn write(api: &Api, message: &Message) -> Result<i64, ApiError> {
    let (chat, content) = (message.draft.chat, &message.draft.content);
    if let Some((name, text)) = &content.file {
        return api.send_file(chat, name, text, &content.html).await;
    }
    let keyboard = || content.keyboard(message.id);
    let written = match message.telegram_id {
        Some(id) => api.edit(chat, id, &content.html, keyboard()).await,
        None => api.send(chat, &content.html, keyboard(), content.is_loud).await,
    };
    let Err(ApiError::Refused(why)) = written else { return written };
    // The user deleted the message, or Telegram minds some link: the text still has to arrive.
    tracing::warn!("Telegram refused a message, which is sent again as plain text: {why}");
    sleep(WRITE_INTERVAL).await;
    api.send(chat, &escape(&strip_tags(&content.html)), keyboard(), content.is_loud).await
}
