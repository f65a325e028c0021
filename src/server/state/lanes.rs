//! Named locks, called lanes, that make related work run one piece at a time.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use tokio::sync::Mutex;

use super::clients::ClientId;
use crate::model::{ConversationId, PromptId};

/// The lanes' locks. Each lock is fair, and exists only while a task has it or waits for it.
#[derive(Default)]
pub struct Lanes(HashMap<Lane, Weak<Mutex<()>>>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Lane {
    Requests(ConversationId),
    /// The lock for changes of mode and model. Such a change can wait a long time for the agent.
    Settings(ConversationId),
    /// The lock for one client's reads of transcripts and drafts.
    Reads(ClientId),
    /// The lock for one client's looks at worktrees, so that an older result never arrives after a newer one.
    Inspection(ClientId),
    /// The lock for opening and closing tabs.
    Navigation,
    Preparation,
    /// The lock for saving uploaded images.
    Images,
    /// The lock for opening a conversation for this prompt. A client that reconnects can send the prompt again while
    /// the first request is still running.
    Prompt(PromptId),
    /// The lock for one step of a search. All searches together then use only one of the database's readers.
    Search,
    /// The lock for taking snapshots of a checkout's files and for restoring them. The number is a hash of the
    /// checkout's path.
    Files(u64),
    /// The lock for `/land` in one repository. The number is a hash of the main checkout's path.
    Landing(u64),
    /// The lock for starting a task in one repository. The number is a hash of the main checkout's path.
    NewTask(u64),
}

impl Lanes {
    pub fn get(&mut self, lane: Lane) -> Arc<Mutex<()>> {
        self.0.retain(|_, lock| lock.strong_count() > 0);
        self.0.get(&lane).and_then(Weak::upgrade).unwrap_or_else(|| {
            let lock = Arc::default();
            self.0.insert(lane, Arc::downgrade(&lock));
            lock
        })
    }
}
