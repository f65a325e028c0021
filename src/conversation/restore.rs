//! Loads a conversation from its stored form.

use super::Conversation;
use super::transcript::Transcript;
use super::turns::INTERRUPTED;
use crate::model::{Ending, Level, Prompt, StoredConversation, Timing};

const UNREADABLE: &str = "This conversation's stored state could not be read, so its agent starts a new session.";

impl Conversation {
    /// Rebuilds a stored conversation. No work restarts automatically: a turn that was running is marked as
    /// interrupted, and the queue is paused. The exception is work that was paused at a usage limit, which keeps its queue.
    pub fn restore(stored: StoredConversation) -> Conversation {
        let transcript = Transcript::restore(stored.last, stored.tools);
        let mut conversation = Conversation {
            id: stored.id,
            transcript,
            ..Conversation::new(stored.record)
        };
        conversation.record.closes_when_done = false;
        for prompt in stored.queue {
            let timing = match conversation.pause() {
                Some(pause) if !pause.paused_prompts.contains(&prompt.id) => Timing::InTurn,
                _ => Timing::Paused,
            };
            conversation.queue.push(Prompt { timing, ..prompt });
        }
        conversation.abandon_shell();
        conversation.end_turn(Ending::Interrupted, INTERRUPTED);
        conversation.end_background_work();
        if stored.is_unreadable {
            conversation.notice(Level::Warning, UNREADABLE);
        }
        conversation
    }
}
