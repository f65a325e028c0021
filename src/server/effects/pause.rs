//! Keeps queued prompts from starting.

use super::handle::Server;
use crate::conversation::Queue;
use crate::model::ConversationId;

/// Pauses the queues of some conversations until it is dropped.
pub struct QueuePause {
    server: Server,
    conversations: Vec<ConversationId>,
}

impl QueuePause {
    pub fn of(server: &Server, conversations: Vec<ConversationId>) -> Self {
        let pause = Self {
            server: server.clone(),
            conversations,
        };
        pause.change(Queue::pause);
        pause
    }

    fn change(&self, change: fn(&mut Queue)) {
        self.server.change(|state| {
            for id in &self.conversations {
                state.tabs.change(*id, |conversation| conversation.change_queue(change));
            }
        });
    }
}

impl Drop for QueuePause {
    fn drop(&mut self) {
        self.change(Queue::unpause);
    }
}
