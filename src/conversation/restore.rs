//! Loads a conversation from its stored form.

use super::Conversation;
use super::transcript::Transcript;
use super::turns::INTERRUPTED;
use crate::model::{Ending, Level, Prompt, QueuePlace, StoredConversation, Timing};

const UNREADABLE: &str = "This conversation's stored state could not be read, so its agent starts a new session.";

impl Conversation {
    /// Rebuilds a stored conversation. No work restarts automatically: a turn that was running is marked as
    /// interrupted, and the queue and any `/until` loop are paused. The exception is work that was paused at a usage
    /// limit, which keeps its queue and its loop.
    pub fn restore(stored: StoredConversation) -> Conversation {
        let transcript = Transcript::restore(stored.last, stored.tools);
        let mut conversation = Conversation {
            id: stored.id,
            transcript,
            ..Conversation::new(stored.record)
        };
        conversation.record.closes_when_done = false;
        let mut queue = stored.queue;
        match conversation.pause() {
            Some(pause) => restore_places(&mut queue, &pause.queue),
            None => queue.iter_mut().for_each(|prompt| prompt.timing = Timing::Paused),
        }
        for prompt in queue {
            conversation.queue.push(prompt);
        }
        conversation.abandon_shell();
        conversation.end_turn(Ending::Interrupted, INTERRUPTED);
        conversation.interrupt_loop();
        conversation.end_background_work();
        if stored.is_unreadable {
            conversation.notice(Level::Warning, UNREADABLE);
        }
        conversation
    }
}

/// Restores the order and the timing of the queued prompts from `places`. A prompt that was stored just before a crash
/// may be missing from `places`, and then goes last.
fn restore_places(queue: &mut [Prompt], places: &[QueuePlace]) {
    let index_of = |prompt: &Prompt| places.iter().position(|place| place.prompt == prompt.id);
    queue.sort_by_key(|prompt| index_of(prompt).unwrap_or(usize::MAX));
    for prompt in queue {
        prompt.timing = index_of(prompt).map_or(Timing::InTurn, |index| places[index].timing);
    }
}
