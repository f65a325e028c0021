//! Remembers where the user gave each command, so that its progress and its later questions appear in the same place.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::timeout;

use crate::model::ConversationId;
use crate::telegram::api::ChatThread;

/// The longest time that a question waits for the result of the command that caused it.
const RESULT_WAIT: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Askers {
    places: RefCell<HashMap<ConversationId, ChatThread>>,
    running: Running,
}

impl Askers {
    /// Records that the user's latest request about this conversation came from `place`.
    pub fn record(&self, conversation: ConversationId, place: ChatThread) {
        self.places.borrow_mut().insert(conversation, place);
    }

    pub fn place_of(&self, conversation: ConversationId) -> Option<ChatThread> {
        self.places.borrow().get(&conversation).copied()
    }

    /// Runs `request`, which should both send a request and show its result.
    pub async fn while_asking<T>(&self, request: impl Future<Output = T>) -> T {
        self.running.during(request).await
    }

    /// Waits briefly for the results of running requests. The server can send a question just before the result that
    /// names the question's conversation.
    pub async fn wait_for_results(&self) {
        self.running.wait(RESULT_WAIT).await;
    }
}

/// Counts pieces of work that are running, so that another task can wait for them. The work itself never waits.
#[derive(Default)]
pub struct Running(watch::Sender<usize>);

impl Running {
    pub async fn during<T>(&self, work: impl Future<Output = T>) -> T {
        self.0.send_modify(|count| *count += 1);
        let outcome = work.await;
        self.0.send_modify(|count| *count -= 1);
        outcome
    }

    /// Waits until no work is running, but at most for `limit`.
    pub async fn wait(&self, limit: Duration) {
        _ = timeout(limit, self.0.subscribe().wait_for(|count| *count == 0)).await;
    }
}
