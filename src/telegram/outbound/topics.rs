//! Gives each conversation a Telegram topic, if the bot has Threaded Mode on.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use super::askers::Running;
use super::content::Content;
use super::outbox::StoredMessage;
use crate::model::{ConversationId, Summary};
use crate::store::telegram::topics::{self, Topic, TopicWrite};
use crate::store::telegram::{TelegramWrite, Urgency};
use crate::telegram::api::{Api, ApiError, ChatThread};
use crate::telegram::conversations::Conversations;
use crate::telegram::tables::Tables;
use crate::util::text::{excerpt, one_line};

/// How long Friday caches whether the bot has Threaded Mode on. Telegram sends no update when that setting changes, so
/// Friday must ask Telegram again after this time.
const MODE_KNOWN_FOR: Duration = Duration::from_secs(10);
/// How long Friday waits before it creates another topic in a chat, after Telegram has refused to create a topic there.
const CREATION_PAUSE: Duration = Duration::from_secs(600);
/// The longest time that the creation of a topic waits to see whether the conversation adopts a topic of the user's.
const ADOPTION_WAIT: Duration = Duration::from_secs(3);

/// The place to send a message.
#[derive(Clone, Copy)]
pub enum Placement {
    /// Send the message to a topic that already existed, or to the chat outside any topic.
    Existing(ChatThread),
    /// Send the message to a topic that was just created for it.
    NewTopic(ChatThread),
}

impl Placement {
    pub fn place(self) -> ChatThread {
        match self {
            Self::Existing(place) | Self::NewTopic(place) => place,
        }
    }
}

pub enum TopicChange {
    /// Renames the topic in Telegram. The `Topic` contains the new name.
    Rename(Topic),
    Delete(Topic),
}

pub struct Topics<'a> {
    tables: Tables<'a>,
    conversations: &'a Conversations,
    is_on: Cell<bool>,
    known_at: Cell<Option<Instant>>,
    /// For each chat, the time before which no topic is created there.
    paused_until: RefCell<HashMap<i64, Instant>>,
    /// The requests from topics that have no conversation yet. Each of them may lead to an adoption.
    possible_adoptions: Running,
}

impl<'a> Topics<'a> {
    pub fn new(tables: Tables<'a>, conversations: &'a Conversations) -> Self {
        Self {
            tables,
            conversations,
            is_on: false.into(),
            known_at: None.into(),
            paused_until: RefCell::default(),
            possible_adoptions: Running::default(),
        }
    }

    pub fn is_on(&self) -> bool {
        self.is_on.get()
    }

    pub fn set_enabled(&self, is_on: bool) {
        self.is_on.set(is_on);
        self.known_at.set(Some(Instant::now()));
    }

    async fn learn_mode(&self, api: &Api) -> Result<bool, ApiError> {
        if self.known_at.get().is_none_or(|at| at.elapsed() > MODE_KNOWN_FOR) {
            self.set_enabled(api.bot().await?.has_topics_enabled);
        }
        Ok(self.is_on())
    }

    async fn learn_mode_again(&self, api: &Api) -> Result<bool, ApiError> {
        self.known_at.set(None);
        self.learn_mode(api).await
    }

    /// Returns the topic at this place. Returns `None` outside topics, and in a topic that has no conversation yet.
    pub async fn at(&self, ChatThread { chat, thread }: ChatThread) -> Option<Topic> {
        let thread = thread?;
        self.tables.read(move |db| topics::at(db, chat, thread)).await
    }

    /// Runs `request`, which the user made at `place`. If the request may adopt that topic for a conversation, then no
    /// topic is created meanwhile. Otherwise the conversation's first message could create a second topic.
    pub async fn while_adopting<T>(&self, place: ChatThread, request: impl Future<Output = T>) -> T {
        if place.thread.is_some() && self.at(place).await.is_none() {
            self.possible_adoptions.during(request).await
        } else {
            request.await
        }
    }

    /// Makes a topic that the user made the conversation's topic. Does nothing outside topics, or if the topic already
    /// has a conversation.
    pub async fn adopt(&self, place: ChatThread, conversation: ConversationId) {
        if let Some(thread) = place.thread {
            let chat = place.chat;
            self.write(TopicWrite::Adopt {
                chat,
                thread,
                conversation,
            })
            .await;
        }
    }

    /// Returns the conversation's topic. If it has none, returns the part of the chat that is outside topics.
    pub async fn place_of(&self, chat: i64, conversation: ConversationId) -> ChatThread {
        let mut thread = None;
        if self.is_on() {
            let all = self.tables.read(move |db| topics::of(db, conversation)).await;
            thread = all
                .iter()
                .rfind(|topic| topic.chat == chat && topic.project.is_some())
                .map(|topic| topic.thread);
        }
        ChatThread { chat, thread }
    }

    /// Returns the place to send a message. If the message's conversation needs a topic and has none, this creates one.
    pub async fn place_for(&self, api: &Api, chat: i64, message: &StoredMessage) -> Result<Placement, ApiError> {
        let outside = Placement::Existing(ChatThread { chat, thread: None });
        if let Content {
            asked_at: Some(thread), ..
        } = message.content
        {
            let place = ChatThread {
                chat,
                thread: (thread != 0).then_some(thread),
            };
            let is_going = self.at(place).await.is_some_and(|topic| topic.project.is_none());
            return Ok(if is_going { outside } else { Placement::Existing(place) });
        }
        let Some(id) = message.address().and_then(|address| address.conversation) else {
            return Ok(outside);
        };
        if !self.learn_mode(api).await? {
            return Ok(outside);
        }
        let mut place = self.place_of(chat, id).await;
        if place.thread.is_none() {
            self.possible_adoptions.wait(ADOPTION_WAIT).await;
            place = self.place_of(chat, id).await;
        }
        let is_due =
            |summary: &Summary| place.thread.is_none() && (!summary.is_aside || message.urgency() == Urgency::Question);
        let Some(summary) = self.conversations.open(id).filter(is_due) else {
            return Ok(Placement::Existing(place));
        };
        if self.is_paused(chat) {
            return Ok(outside);
        }
        let name = self.name(&summary);
        let thread = match api.create_topic(chat, &name).await {
            Ok(thread) => thread,
            // Do not wait until the topic can be created, because waiting would delay every message, including
            // approvals.
            Err(ApiError::TooFast(pause)) => {
                self.pause_creation(chat, pause);
                return Ok(outside);
            }
            Err(ApiError::NoTopic | ApiError::Refused(_)) => {
                if self.learn_mode_again(api).await? {
                    self.pause_creation(chat, CREATION_PAUSE);
                }
                return Ok(outside);
            }
            Err(error) => return Err(error),
        };
        self.write(TopicWrite::Put(Topic {
            chat,
            thread,
            conversation: id,
            name,
            project: None,
        }))
        .await;
        Ok(Placement::NewTopic(ChatThread {
            chat,
            thread: Some(thread),
        }))
    }

    fn is_paused(&self, chat: i64) -> bool {
        self.paused_until
            .borrow()
            .get(&chat)
            .is_some_and(|until| Instant::now() < *until)
    }

    fn pause_creation(&self, chat: i64, pause: Duration) {
        tracing::warn!("Telegram refused a new topic, so Friday will create no topics for {pause:?}.");
        self.paused_until.borrow_mut().insert(chat, Instant::now() + pause);
    }

    /// Handles Telegram's error that a message's topic does not exist.
    ///
    /// Usually the user has deleted the topic, so the conversation gets a new topic. But sometimes Telegram wrongly
    /// returns this error for every topic for a while. Friday assumes such a fault if the error is about a topic that
    /// was just created. Friday then keeps the existing topics, and pauses the creation of new topics.
    pub async fn handle_missing_topic(&self, api: &Api, placement: Placement) -> Result<(), ApiError> {
        if !self.learn_mode_again(api).await? {
            return Ok(());
        }
        let ChatThread { chat, thread } = placement.place();
        if let Placement::NewTopic(_) = placement {
            self.pause_creation(chat, CREATION_PAUSE);
        }
        if !self.is_paused(chat)
            && let Some(thread) = thread
        {
            self.write(TopicWrite::Lose { chat, thread }).await;
        }
        Ok(())
    }

    /// Finds a topic that needs to be renamed or deleted.
    pub async fn next_change(&self, chat: i64) -> Option<TopicChange> {
        if !self.is_on() {
            return None;
        }
        let all = self.tables.read(move |db| topics::to_keep_up(db, chat)).await;
        all.into_iter().find_map(|topic| {
            if topic.project.is_none() {
                return Some(TopicChange::Delete(topic));
            }
            let summary = self.conversations.open(topic.conversation)?;
            let name = self.name(&summary);
            // An adopted topic has no stored name until Friday has named it.
            let may_rename = summary.is_mirrored || topic.name.is_empty();
            (may_rename && name != topic.name).then_some(TopicChange::Rename(Topic { name, ..topic }))
        })
    }

    pub async fn apply(&self, api: &Api, change: TopicChange) -> Result<(), ApiError> {
        let (outcome, write) = match change {
            TopicChange::Rename(topic) => (
                api.rename_topic(topic.chat, topic.thread, &topic.name).await,
                TopicWrite::Put(topic),
            ),
            TopicChange::Delete(Topic { chat, thread, .. }) => (
                api.delete_topic(chat, thread).await,
                TopicWrite::Remove { chat, thread },
            ),
        };
        match outcome {
            // If Telegram refused the change, record the change as done anyway, because a retry would be refused too.
            Ok(()) | Err(ApiError::NoTopic | ApiError::NoChat | ApiError::Refused(_)) => self.write(write).await,
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Returns the name for a conversation's topic. The name includes the conversation's title only if `/mirror` is on,
    /// because a title can be the start of a prompt.
    fn name(&self, summary: &Summary) -> String {
        let title = if summary.is_mirrored {
            summary.title().to_owned()
        } else {
            let all = self.conversations.all_open();
            let before = all.iter().take_while(|other| other.id != summary.id);
            format!(
                "conversation {}",
                before.filter(|other| other.project.id == summary.project.id).count() + 1
            )
        };
        one_line(&format!(
            "{} · {}",
            excerpt(summary.project.name(), 50),
            excerpt(&title, 70)
        ))
    }

    async fn write(&self, write: TopicWrite) {
        self.tables.commit(vec![TelegramWrite::Topic(write)]).await;
    }
}
