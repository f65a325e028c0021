//! Showing "typing" in a chat while a conversation that it waits for is working.

use std::cell::RefCell;
use std::collections::HashSet;
use std::convert::Infallible;
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::sleep;

use super::topics::Topics;
use crate::model::{ConversationId, Group};
use crate::telegram::api::{Api, ChatThread};
use crate::telegram::conversations::Conversations;

/// Telegram shows it for five seconds.
const REFRESH_INTERVAL: Duration = Duration::from_millis(4500);

pub struct Typing {
    conversations: Rc<Conversations>,
    topics: Rc<Topics>,
    /// Each chat, with a conversation that it waits to hear from.
    awaited: RefCell<HashSet<(i64, ConversationId)>>,
    began: Notify,
}

impl Typing {
    pub fn new(conversations: Rc<Conversations>, topics: Rc<Topics>) -> Self {
        Self {
            conversations,
            topics,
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

    pub async fn run(&self, api: &Api) -> Infallible {
        loop {
            for place in self.places_with_work().await {
                api.show_typing(place).await;
            }
            let is_waiting = !self.awaited.borrow().is_empty();
            tokio::select! {
                () = self.began.notified() => {}
                // Only now, so that the mirror has had time to show why an awaited agent did not start.
                () = sleep(REFRESH_INTERVAL), if is_waiting => self.awaited.borrow_mut().retain(|(_, id)| self.is_working(*id)),
            }
        }
    }

    async fn places_with_work(&self) -> HashSet<ChatThread> {
        let awaited = self.awaited.borrow().clone();
        let mut places = HashSet::new();
        for (chat, id) in awaited.into_iter().filter(|(_, id)| self.is_working(*id)) {
            places.insert(self.topics.place_of(chat, id).await);
        }
        places
    }

    fn is_working(&self, id: ConversationId) -> bool {
        self.conversations
            .open(id)
            .is_some_and(|summary| summary.group() == Group::Working)
    }
}
