//! The inbox, which stores updates from Telegram until they have been handled.

use tokio::sync::watch;

use super::update::{Incoming, Update, UpdateKind};
use crate::store::telegram as table;
use crate::store::telegram::{InboxRow, TelegramWrite};
use crate::telegram::tables::{Tables, from_json, to_json};

#[derive(Clone)]
pub struct WaitingUpdate {
    pub key: String,
    pub incoming: Incoming,
    /// True if an earlier run of the server began to handle this update.
    pub was_begun: bool,
}

impl WaitingUpdate {
    pub fn is_press(&self) -> bool {
        matches!(self.incoming.kind, UpdateKind::Pressed { .. })
    }
}

pub struct Inbox<'a> {
    tables: Tables<'a>,
    changed: watch::Sender<()>,
}

impl<'a> Inbox<'a> {
    pub fn new(tables: Tables<'a>) -> Self {
        Self {
            tables,
            changed: watch::Sender::default(),
        }
    }

    /// Stores new updates. An update that was stored before is ignored, even if it has already been handled.
    pub async fn record(&self, updates: Vec<Update>) {
        if updates.is_empty() {
            return;
        }
        let receive = |update: Update| TelegramWrite::Receive {
            key: update.key,
            json: to_json(&update.incoming),
        };
        self.tables.commit(updates.into_iter().map(receive).collect()).await;
        self.changed.send_replace(());
    }

    /// Stores an update as already handled, so that it is ignored if Telegram delivers it again.
    pub async fn record_as_finished(&self, key: String) {
        let receive = TelegramWrite::Receive {
            key: key.clone(),
            json: String::new(),
        };
        self.tables.commit(vec![receive, TelegramWrite::Finish { key }]).await;
    }

    /// Returns a receiver that is notified whenever an update is stored or finished.
    pub fn watch(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    /// Returns the unfinished updates, oldest first. An update that cannot be read is marked as finished.
    pub async fn waiting(&self) -> Vec<WaitingUpdate> {
        let mut waiting = Vec::new();
        for InboxRow { key, json, was_begun } in self.tables.read(table::inbox).await {
            match from_json(&json) {
                Some(incoming) => waiting.push(WaitingUpdate {
                    key,
                    incoming,
                    was_begun,
                }),
                None => self.finish(key).await,
            }
        }
        waiting
    }

    pub async fn begin(&self, key: String) {
        self.tables.commit(vec![TelegramWrite::Start { key, json: None }]).await;
    }

    /// Stores the result of joining several messages, in one transaction. Saves the combined text in the update
    /// `whole`, marks `whole` as begun, and marks the `joined` updates as finished.
    pub async fn begin_joined(&self, whole: &WaitingUpdate, joined: Vec<String>) {
        let mut writes: Vec<_> = joined.into_iter().map(|key| TelegramWrite::Finish { key }).collect();
        writes.push(TelegramWrite::Start {
            key: whole.key.clone(),
            json: Some(to_json(&whole.incoming)),
        });
        self.tables.commit(writes).await;
    }

    pub async fn finish(&self, key: String) {
        self.tables.commit(vec![TelegramWrite::Finish { key }]).await;
        self.changed.send_replace(());
    }
}
