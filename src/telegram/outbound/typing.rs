//! Shows Telegram's "typing" indicator in a chat while the user there is waiting for an agent that is working.

use std::cell::RefCell;
use std::collections::HashSet;
use std::convert::Infallible;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::sleep;

use super::topics::Topics;
use crate::model::{ConversationId, Group};
use crate::telegram::api::{Api, ChatThread};
use crate::telegram::conversations::Conversations;

/// How often the "typing" indicator is sent again. Telegram shows the indicator for five seconds after each call.
const REFRESH_INTERVAL: Duration = Duration::from_millis(4500);

pub struct Typing<'a> {
    conversations: &'a Conversations,
    /// The chats that are waiting for an agent's answer, as pairs of a chat id and a conversation id.
    awaited: RefCell<HashSet<(i64, ConversationId)>>,
    began: Notify,
}

impl<'a> Typing<'a> {
    pub fn new(conversations: &'a Conversations) -> Self {
        Self {
            conversations,
            awaited: RefCell::default(),
            began: Notify::new(),
        }
    }

    pub fn begin(&self, chat: i64, conversation: ConversationId) {
        self.awaited.borrow_mut().insert((chat, conversation));
        self.began.notify_one();
    }

    pub fn is_awaited(&self, conversation: ConversationId) -> bool {
        self.awaited
            .borrow()
            .iter()
            .any(|(_, awaited)| *awaited == conversation)
    }

    pub async fn run(&self, api: &Api, topics: &Topics<'_>) -> Infallible {
        loop {
            for place in self.places_with_work(topics).await {
                api.show_typing(place).await;
            }
            let is_waiting = !self.awaited.borrow().is_empty();
            tokio::select! {
                () = self.began.notified() => {}
                // Remove idle conversations from `awaited` only after this pause. The pause gives `Mirror` time to tell
                // the user why an agent did not start.
                () = sleep(REFRESH_INTERVAL), if is_waiting => self.awaited.borrow_mut().retain(|(_, id)| self.is_working(*id)),
            }
        }
    }

    async fn places_with_work(&self, topics: &Topics<'_>) -> HashSet<ChatThread> {
        let awaited = self.awaited.borrow().clone();
        let mut places = HashSet::new();
        for (chat, id) in awaited.into_iter().filter(|(_, id)| self.is_working(*id)) {
            places.insert(topics.place_of(chat, id).await);
        }
        places
    }

    fn is_working(&self, id: ConversationId) -> bool {
        self.conversations
            .open(id)
            .is_some_and(|summary| summary.group() == Group::Working)
    }
}
