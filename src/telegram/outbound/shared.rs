//! The state that all of the Telegram bot's tasks use.

use super::askers::Askers;
use super::outbox::Outbox;
use super::topics::Topics;
use super::typing::Typing;
use crate::store::Store;
use crate::telegram::conversations::Conversations;
use crate::telegram::status::Status;
use crate::telegram::tables::Tables;

/// The state that the bot's tasks share. The supervisor creates one `SharedState` for each bot token, and every task
/// borrows it.
pub struct SharedState<'a> {
    pub conversations: &'a Conversations,
    pub status: &'a Status,
    pub tables: Tables<'a>,
    pub outbox: Outbox<'a>,
    pub topics: Topics<'a>,
    pub typing: Typing<'a>,
    pub askers: Askers,
}

impl<'a> SharedState<'a> {
    pub fn new(conversations: &'a Conversations, status: &'a Status, store: &'a Store) -> Self {
        let tables = Tables::new(store, status);
        Self {
            conversations,
            status,
            tables,
            outbox: Outbox::new(tables, conversations),
            topics: Topics::new(tables, conversations),
            typing: Typing::new(conversations),
            askers: Askers::default(),
        }
    }
}
