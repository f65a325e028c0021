//! A topic for each conversation, while the bot has Threaded Mode on.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use tokio::time::Instant;

use super::content::Content;
use super::outbox::StoredMessage;
use crate::model::{ConversationId, Summary};
use crate::store::telegram::topics::{self, Topic, TopicWrite};
use crate::store::telegram::{TelegramWrite, Urgency};
use crate::telegram::api::{Api, ApiError, ChatThread};
use crate::telegram::conversations::Conversations;
use crate::telegram::tables::Tables;
use crate::util::text::{excerpt, one_line};

/// No update tells that the mode was switched, so it is asked for again when it is needed.
const MODE_KNOWN_FOR: Duration = Duration::from_secs(10);

pub struct Topics {
    tables: Tables,
    conversations: Rc<Conversations>,
    is_on: Cell<bool>,
    known_at: Cell<Option<Instant>>,
}

impl Topics {
    pub fn new(tables: Tables, conversations: Rc<Conversations>) -> Self {
        Self {
            tables,
            conversations,
            is_on: false.into(),
            known_at: None.into(),
        }
    }

    pub fn is_on(&self) -> bool {
        self.is_on.get()
    }

    pub fn set_mode(&self, is_on: bool) {
        self.is_on.set(is_on);
        self.known_at.set(Some(Instant::now()));
    }

    async fn learn_mode(&self, api: &Api) -> Result<bool, ApiError> {
        if self.known_at.get().is_none_or(|at| at.elapsed() > MODE_KNOWN_FOR) {
            self.set_mode(api.bot().await?.has_topics_enabled);
        }
        Ok(self.is_on())
    }

    /// `None` outside topics, and in one that Friday did not make.
    pub async fn at(&self, ChatThread { chat, thread }: ChatThread) -> Option<Topic> {
        let thread = thread?;
        self.tables.read(move |db| topics::at(db, chat, thread)).await
    }

    /// Its topic, if it has one, and else outside topics.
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

    /// Where a message is to be sent. This makes its conversation's topic, if it is time for one.
    pub async fn place_for(&self, api: &Api, chat: i64, message: &StoredMessage) -> Result<ChatThread, ApiError> {
        let outside = ChatThread { chat, thread: None };
        if let Content {
            asked_at: Some(thread), ..
        } = message.content
        {
            let place = ChatThread {
                chat,
                thread: (thread != 0).then_some(thread),
            };
            let is_going = self.at(place).await.is_some_and(|topic| topic.project.is_none());
            return Ok(if is_going { outside } else { place });
        }
        let Some(id) = message.address().and_then(|address| address.conversation) else {
            return Ok(outside);
        };
        if !self.learn_mode(api).await? {
            return Ok(outside);
        }
        let place = self.place_of(chat, id).await;
        let is_due =
            |summary: &Summary| place.thread.is_none() && (!summary.is_aside || message.urgency() == Urgency::Question);
        let Some(summary) = self.conversations.open(id).filter(is_due) else {
            return Ok(place);
        };
        let name = self.name(&summary);
        let thread = match api.create_topic(chat, &name).await {
            Err(ApiError::NoTopic | ApiError::Refused(_)) => {
                self.set_mode(false);
                return Ok(outside);
            }
            created => created?,
        };
        self.write(TopicWrite::Put(Topic {
            chat,
            thread,
            conversation: id,
            name,
            project: None,
        }))
        .await;
        Ok(ChatThread {
            chat,
            thread: Some(thread),
        })
    }

    /// Telegram has refused a message there. Its conversation gets another, unless the mode is off.
    pub async fn note_lost(&self, api: &Api, ChatThread { chat, thread }: ChatThread) -> Result<(), ApiError> {
        self.known_at.set(None);
        if self.learn_mode(api).await?
            && let Some(thread) = thread
        {
            self.write(TopicWrite::Lose { chat, thread }).await;
        }
        Ok(())
    }

    /// Renames or deletes one topic that needs it. Returns whether there was one.
    pub async fn keep_up(&self, api: &Api, chat: i64) -> Result<bool, ApiError> {
        if !self.is_on() {
            return Ok(false);
        }
        for topic in self.tables.read(move |db| topics::to_keep_up(db, chat)).await {
            let thread = topic.thread;
            let (outcome, write) = match self.conversations.open(topic.conversation) {
                _ if topic.project.is_none() => (
                    api.delete_topic(chat, thread).await,
                    TopicWrite::Remove { chat, thread },
                ),
                Some(summary) if summary.is_mirrored && self.name(&summary) != topic.name => {
                    let name = self.name(&summary);
                    (
                        api.rename_topic(chat, thread, &name).await,
                        TopicWrite::Put(Topic { name, ..topic }),
                    )
                }
                _ => continue,
            };
            // A refusal would only be repeated.
            if !matches!(
                outcome,
                Err(ApiError::NoTopic | ApiError::NoChat | ApiError::Refused(_))
            ) {
                outcome?;
            }
            self.write(write).await;
            return Ok(true);
        }
        Ok(false)
    }

    /// A title can be the start of a prompt, so it goes only where the desk's words do.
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
