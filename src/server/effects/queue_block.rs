//! Keeps queued prompts from starting.

use super::handle::Server;
use crate::conversation::Queue;
use crate::model::ConversationId;

/// A guard that prevents the queued prompts of some conversations from starting, until the guard is dropped.
pub struct QueueBlock {
    server: Server,
    conversations: Vec<ConversationId>,
}

impl QueueBlock {
    pub fn of(server: &Server, conversations: Vec<ConversationId>) -> Self {
        let block = Self {
            server: server.clone(),
            conversations,
        };
        block.change(Queue::block);
        block
    }

    fn change(&self, change: fn(&mut Queue)) {
        self.server.change(|state| {
            for id in &self.conversations {
                state.tabs.change(*id, |conversation| conversation.change_queue(change));
            }
        });
    }
}

impl Drop for QueueBlock {
    fn drop(&mut self) {
        self.change(Queue::unblock);
    }
}
