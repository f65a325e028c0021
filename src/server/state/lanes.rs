//! Named locks, called lanes, that make related work run one piece at a time.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use tokio::sync::Mutex;

use super::clients::ClientId;
use crate::model::ConversationId;

/// The lanes' locks. Each lock is fair, and exists only while a task has it or waits for it.
#[derive(Default)]
pub struct Lanes(HashMap<Lane, Weak<Mutex<()>>>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Lane {
    Requests(ConversationId),
    /// Changes of mode and model, which can wait long for the agent.
    Settings(ConversationId),
    /// A client's reads of transcripts and drafts.
    Reads(ClientId),
    /// Opening and closing tabs.
    Navigation,
    Preparation,
    /// Taking snapshots of, and restoring, the files of the checkout with this fingerprint.
    Files(u64),
    /// Landings in the repository whose main checkout has this fingerprint.
    Landing(u64),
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
