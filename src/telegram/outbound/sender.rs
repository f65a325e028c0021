//! Sends and edits messages until each chat matches the outbox. Questions and replies go first. The sender keeps to
//! Telegram's rate limits, and retries through any outage.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::convert::Infallible;
use std::path::PathBuf;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::time::{Instant, sleep, timeout};

use super::outbox::StoredMessage;
use super::pace::{Pace, WRITE_INTERVAL, WriteKind};
use super::shared::SharedState;
use super::topics::{Placement, TopicChange};
use super::uploader::{AfterFailure, Uploader};
use super::{backlog, order};
use crate::store::telegram as table;
use crate::store::telegram::{Landing, MessageQuery, TelegramWrite, Urgency};
use crate::telegram::api::{Api, ApiError, ChatThread, Keyboard, Upload};
use crate::telegram::backoff::Backoff;
use crate::telegram::render::{escape, strip_tags};
use crate::telegram::status::TroubleSource;
use crate::util::time::Timestamp;

/// One chat, and the rate limiter for sending and editing its messages.
struct Chat {
    id: i64,
    pace: RefCell<Pace>,
}

impl Chat {
    fn wait(&self, kind: WriteKind) -> Duration {
        self.pace.borrow().wait(kind, Instant::now())
    }

    /// Calls Telegram. If Telegram handled the call, counts the call against the chat's rate limit.
    async fn write<T>(&self, call: impl Future<Output = Result<T, ApiError>>) -> Result<T, ApiError> {
        self.pace.borrow_mut().delay_until(Instant::now() + WRITE_INTERVAL);
        let outcome = call.await;
        if let Ok(_) | Err(ApiError::NoTopic | ApiError::Refused(_)) = outcome {
            self.pace.borrow_mut().record_write(Instant::now());
        }
        outcome
    }
}

/// The next thing to do in a chat.
enum Step {
    /// Sends, edits or deletes a message, so that the chat matches the outbox.
    Deliver(StoredMessage, WriteKind),
    /// Moves a waiting question to the end of its topic.
    MoveDown(StoredMessage),
}

impl Step {
    fn deliver(message: StoredMessage) -> Self {
        let kind = write_kind(&message);
        Self::Deliver(message, kind)
    }

    fn kind(&self) -> WriteKind {
        match self {
            Self::Deliver(_, kind) => *kind,
            Self::MoveDown(_) => WriteKind::Ordinary,
        }
    }
}

/// A message that Telegram has accepted.
struct Written {
    telegram_id: i64,
    /// Where the message arrived, or `None` if an existing message was edited.
    landing: Option<Landing>,
}

#[derive(Clone, Copy)]
enum Formatting {
    Html,
    Plain,
}

/// The task that delivers the outbox to Telegram.
pub struct Sender<'a> {
    shared: &'a SharedState<'a>,
    /// The folder with the copies of the files to upload.
    outgoing: PathBuf,
    is_closing: Cell<bool>,
}

impl<'a> Sender<'a> {
    pub fn new(shared: &'a SharedState<'a>, outgoing: PathBuf) -> Self {
        Self {
            shared,
            outgoing,
            is_closing: Cell::new(false),
        }
    }

    pub async fn run(&self, api: &Api) -> Infallible {
        let mut changed = self.shared.outbox.watch();
        let mut served = HashSet::new();
        let mut chats = FuturesUnordered::new();
        loop {
            for chat in self.shared.conversations.allowed_users() {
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

    /// Stops starting new calls to Telegram, and waits for the calls in progress. Without this wait, the messages that
    /// were being sent would be sent again after a restart.
    pub async fn close(&self) {
        self.is_closing.set(true);
        self.shared.outbox.wait_for_calls().await;
    }

    async fn serve(&self, api: &Api, id: i64) -> Infallible {
        // The time of the last write is stored, so that a restart does not cause two writes within a second.
        let first_wait = WRITE_INTERVAL.saturating_sub(self.shared.outbox.last_write(id).await.age());
        let chat = Chat {
            id,
            pace: Pace::new(Instant::now() + first_wait).into(),
        };
        tokio::select! {
            never = self.deliver_messages(api, &chat) => never,
            never = self.deliver_uploads(api, &chat) => never,
            never = self.update_topics(api, &chat) => never,
        }
    }

    fn may_write(&self, chat: &Chat) -> bool {
        !self.is_closing.get() && self.shared.conversations.is_allowed(chat.id)
    }

    async fn deliver_messages(&self, api: &Api, chat: &Chat) -> Infallible {
        let source = TroubleSource::Chat(chat.id);
        let mut changed = self.shared.outbox.watch();
        let mut backoff = Backoff::default();
        loop {
            sleep(chat.wait(WriteKind::Question)).await;
            changed.mark_unchanged();
            let Some(step) = self.next_step(chat).await.filter(|_| self.may_write(chat)) else {
                _ = changed.changed().await;
                continue;
            };
            let kind = step.kind();
            let wait = chat.wait(kind);
            if !wait.is_zero() {
                // Sleep only briefly before checking the outbox again, because a more urgent message can arrive during
                // the wait.
                sleep(wait.min(WRITE_INTERVAL)).await;
                continue;
            }
            let Err(error) = self.shared.outbox.in_flight(self.take(api, chat, &step)).await else {
                self.shared.status.clear(source);
                self.shared.outbox.record_delivery();
                backoff = Backoff::default();
                continue;
            };
            self.shared.status.report_api_error(source, &error);
            let pause = backoff.after(&error);
            match error {
                ApiError::TooFast(_) => chat.pace.borrow_mut().record_too_fast(pause, Instant::now()),
                ApiError::Outage(_) if kind == WriteKind::Question => sleep(WRITE_INTERVAL).await,
                _ => {
                    _ = tokio::join!(
                        sleep(WRITE_INTERVAL),
                        timeout(pause, self.shared.outbox.wait_for_retry())
                    )
                }
            }
        }
    }

    /// Sends the files that the user has asked for. Messages do not wait for an upload to end.
    async fn deliver_uploads(&self, api: &Api, chat: &Chat) -> Infallible {
        let outbox = &self.shared.outbox;
        let mut changed = outbox.watch();
        let mut uploader = Uploader::new(self.shared, &self.outgoing, chat.id);
        loop {
            sleep(chat.wait(WriteKind::Reply)).await;
            changed.mark_unchanged();
            let Some(message) = uploader.next().await.filter(|_| self.may_write(chat)) else {
                _ = changed.changed().await;
                continue;
            };
            if uploader.must_yield().await {
                sleep(WRITE_INTERVAL).await;
                continue;
            }
            if !chat.wait(WriteKind::Reply).is_zero() {
                continue;
            }
            // Take the next write at once, so that the loop for messages does not take it too.
            chat.pace.borrow_mut().delay_until(Instant::now() + WRITE_INTERVAL);
            let upload = async {
                let written = self.send(api, chat, &message, Formatting::Html).await?;
                self.record(&message, &written).await;
                Ok(())
            };
            if let Err(error) = outbox.in_flight(upload).await {
                if let ApiError::TooFast(pause) = error {
                    chat.pace.borrow_mut().record_too_fast(pause, Instant::now());
                }
                match uploader.handle_failure(api, &message, &error).await {
                    AfterFailure::TryAgain => continue,
                    AfterFailure::GiveUp => outbox.commit(delivered(&message, None)).await,
                }
            }
            uploader.release(&message).await;
        }
    }

    /// Renames and deletes topics. A change starts only when no message is waiting to be sent. Messages do not wait for
    /// this loop, so a failed change never delays them.
    async fn update_topics(&self, api: &Api, chat: &Chat) -> Infallible {
        let mut changed = self.shared.outbox.watch();
        let mut backoff = Backoff::default();
        loop {
            sleep(chat.wait(WriteKind::Ordinary)).await;
            changed.mark_unchanged();
            let Some(change) = self.next_topic_change(chat).await else {
                _ = tokio::join!(changed.changed(), sleep(WRITE_INTERVAL));
                continue;
            };
            if !chat.wait(WriteKind::Ordinary).is_zero() {
                continue;
            }
            match self
                .shared
                .outbox
                .in_flight(chat.write(self.shared.topics.apply(api, change)))
                .await
            {
                Ok(()) => backoff = Backoff::default(),
                Err(error) => {
                    tracing::warn!("Could not update a Telegram topic, and will try again later: {error}");
                    sleep(backoff.after(&error)).await;
                }
            }
        }
    }

    async fn next_topic_change(&self, chat: &Chat) -> Option<TopicChange> {
        let change = self.shared.topics.next_change(chat.id).await?;
        let has_message = self.shared.outbox.find(chat.id, MessageQuery::NextDue).await.is_some();
        (!has_message && self.may_write(chat)).then_some(change)
    }

    async fn next_step(&self, chat: &Chat) -> Option<Step> {
        match self.next_message(chat.id).await {
            Some(question) if question.urgency() == Urgency::Question => {
                // The text must not use up the writes that are reserved for questions.
                if chat.wait(WriteKind::Reply).is_zero()
                    && let Some(text) = order::lead_up(self.shared, chat.id, &question).await
                {
                    return Some(Step::Deliver(text, WriteKind::Question));
                }
                Some(Step::deliver(question))
            }
            Some(reply) if reply.urgency() == Urgency::Reply => Some(Step::deliver(reply)),
            next => match order::buried_question(self.shared, chat.id).await {
                Some(question) => Some(Step::MoveDown(question)),
                None => next.map(Step::deliver),
            },
        }
    }

    async fn next_message(&self, chat: i64) -> Option<StoredMessage> {
        let next = self.shared.outbox.find(chat, MessageQuery::NextDue).await?;
        if next.urgency() != Urgency::Foldable || next.telegram_id.is_some() {
            return Some(next);
        }
        let folds = backlog::fold(chat, self.shared.outbox.find_all(chat, table::foldable).await);
        if folds.is_empty() {
            return Some(next);
        }
        self.shared.outbox.defer(folds);
        self.shared.outbox.find(chat, MessageQuery::NextDue).await
    }

    async fn take(&self, api: &Api, chat: &Chat, step: &Step) -> Result<(), ApiError> {
        match step {
            Step::Deliver(message, _) => self.deliver(api, chat, message).await,
            Step::MoveDown(question) => self.move_down(api, chat, question).await,
        }
    }

    async fn deliver(&self, api: &Api, chat: &Chat, message: &StoredMessage) -> Result<(), ApiError> {
        let outcome = if message.is_removed {
            remove(api, chat, message).await.map(|()| None)
        } else {
            self.write(api, chat, message).await.map(Some)
        };
        match &outcome {
            Ok(Some(written)) => self.record(message, written).await,
            Err(error) if !is_final(error) => {}
            Ok(None) | Err(_) => self.shared.outbox.commit(delivered(message, None)).await,
        }
        outcome.map(drop)
    }

    async fn record(&self, message: &StoredMessage, written: &Written) {
        let mut writes = vec![delivered(message, Some(written.telegram_id))];
        writes.extend(written.landing.map(|it| TelegramWrite::Landed(message.id, it)));
        self.shared.outbox.commit_all(writes).await;
    }

    /// Sends a silent copy of a question, and queues the deletion of the old copy.
    async fn move_down(&self, api: &Api, chat: &Chat, question: &StoredMessage) -> Result<(), ApiError> {
        let old = question.landing.unwrap_or_default();
        let moved = |landing| {
            let moves = old.moves + 1;
            TelegramWrite::Landed(question.id, Landing { moves, ..landing })
        };
        let outcome = self.send(api, chat, question, Formatting::Html).await;
        let writes = match &outcome {
            Ok(written) => vec![
                TelegramWrite::RetireCopy(question.id),
                delivered(question, Some(written.telegram_id)),
                moved(written.landing.unwrap_or(old)),
            ],
            // The old copy still works. Count the failed move, so that it is not tried for ever.
            Err(error) if is_final(error) => vec![moved(old)],
            Err(error) => return Err(error.clone()),
        };
        self.shared.outbox.commit_all(writes).await;
        outcome.map(drop)
    }

    /// Sends or edits the message.
    async fn write(&self, api: &Api, chat: &Chat, message: &StoredMessage) -> Result<Written, ApiError> {
        let content = &message.content;
        let written = match message.telegram_id {
            Some(id) if content.file.is_none() => {
                let html = content.html_at(message.landing.unwrap_or_default());
                let edited = chat
                    .write(api.edit(chat.id, id, &html, content.keyboard(message.id)))
                    .await;
                edited.map(|telegram_id| Written {
                    telegram_id,
                    landing: None,
                })
            }
            _ => self.send(api, chat, message, Formatting::Html).await,
        };
        let error = match written {
            Err(error @ (ApiError::Refused(_) | ApiError::NoTopic)) if content.file.is_none() => error,
            written => return written,
        };
        // The user may have deleted the message, or Telegram may have rejected a link in it. Send a new plain-text
        // message, so that the user still receives the text.
        tracing::warn!("Sending a message again as plain text, because Telegram refused it: {error}");
        sleep(WRITE_INTERVAL).await;
        self.send(api, chat, message, Formatting::Plain).await
    }

    async fn send(
        &self,
        api: &Api,
        chat: &Chat,
        message: &StoredMessage,
        formatting: Formatting,
    ) -> Result<Written, ApiError> {
        let placement = self.shared.topics.place_for(api, chat.id, message).await?;
        if let Placement::NewTopic(_) = placement {
            chat.pace.borrow_mut().record_write(Instant::now());
        }
        let sent = self.send_at(api, chat, placement.place(), message, formatting).await;
        if !matches!(sent, Err(ApiError::NoTopic)) {
            return sent;
        }
        self.shared.topics.handle_missing_topic(api, placement).await?;
        sleep(WRITE_INTERVAL).await;
        let outside = ChatThread {
            chat: chat.id,
            thread: None,
        };
        self.send_at(api, chat, outside, message, formatting).await
    }

    async fn send_at(
        &self,
        api: &Api,
        chat: &Chat,
        place: ChatThread,
        message: &StoredMessage,
        formatting: Formatting,
    ) -> Result<Written, ApiError> {
        let content = &message.content;
        let topic = self.shared.topics.at(place).await;
        let landing = Landing {
            thread: place.thread,
            is_in_own_topic: topic.is_some_and(|topic| Some(topic.conversation) == message.conversation()),
            moves: 0,
        };
        let html = match formatting {
            Formatting::Html => content.html_at(landing),
            Formatting::Plain => escape(&strip_tags(&content.html_at(landing))),
        };
        // A message notifies only once, even if it is sent again.
        let is_loud = content.is_loud && message.telegram_id.is_none();
        let telegram_id = match (&content.attachment, &content.file) {
            (Some(attachment), _) => {
                let upload = Upload {
                    path: &attachment.copy_in(&self.outgoing),
                    name: attachment.name(),
                    form: attachment.form,
                };
                chat.write(api.upload(place, upload, &html, is_loud)).await?
            }
            (None, Some((name, text))) => chat.write(api.send_file(place, name, text, &html)).await?,
            (None, None) => {
                chat.write(api.send(place, &html, content.keyboard(message.id), is_loud))
                    .await?
            }
        };
        Ok(Written {
            telegram_id,
            landing: Some(landing),
        })
    }
}

/// Returns true if a retry would not help. If the chat does not exist, nobody can receive the message. If Telegram
/// refused the message, Telegram would refuse it again.
fn is_final(error: &ApiError) -> bool {
    matches!(error, ApiError::NoChat | ApiError::NoTopic | ApiError::Refused(_))
}

fn delivered(message: &StoredMessage, telegram_id: Option<i64>) -> TelegramWrite {
    TelegramWrite::Delivered {
        id: message.id,
        version: message.version,
        telegram_id,
        at: Timestamp::now(),
    }
}

/// Deletes a message from the chat. If the message is too old to be deleted, replaces its text with an ellipsis.
async fn remove(api: &Api, chat: &Chat, message: &StoredMessage) -> Result<(), ApiError> {
    let Some(id) = message.telegram_id else { return Ok(()) };
    match chat.write(api.delete(chat.id, id)).await {
        Err(ApiError::Refused(_)) => {
            sleep(WRITE_INTERVAL).await;
            chat.write(api.edit(chat.id, id, "…", Keyboard::new())).await.map(drop)
        }
        deleted => deleted,
    }
}

fn write_kind(message: &StoredMessage) -> WriteKind {
    match message.urgency() {
        Urgency::Question => WriteKind::Question,
        Urgency::Reply => WriteKind::Reply,
        Urgency::InOrder | Urgency::Foldable if message.telegram_id.is_some() => WriteKind::Edit,
        Urgency::InOrder | Urgency::Foldable => WriteKind::Ordinary,
    }
}
