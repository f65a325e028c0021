//! What has happened in the core since the mirror last looked. However much that is, it takes little room.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use crate::client::ConnectionEvent;
use crate::model::{ConversationId, Summary};
use crate::telegram::conversations::{Address, Conversations};

#[derive(Default)]
pub struct ChangeSet {
    /// As they were when the bridge first heard of them.
    pub opened: HashMap<ConversationId, Summary>,
    pub changed: HashSet<ConversationId>,
    pub announcements: Vec<(String, Option<Address>)>,
    /// There is more to it than text that was appended.
    pub is_urgent: bool,
    /// The core is leaving.
    pub is_last: bool,
}

pub struct Changes {
    conversations: Rc<Conversations>,
    pending: watch::Sender<ChangeSet>,
    has_greeted: Cell<bool>,
}

impl Changes {
    pub fn new(conversations: Rc<Conversations>) -> Self {
        Self {
            conversations,
            pending: watch::Sender::default(),
            has_greeted: Cell::new(false),
        }
    }

    pub fn record(&self, event: ConnectionEvent) {
        self.pending.send_modify(|pending| self.add(pending, event));
    }

    /// Waits for a change. Appended text alone waits until `text_due`.
    pub async fn take(&self, text_due: Instant) -> ChangeSet {
        let mut pending = self.pending.subscribe();
        _ = timeout_at(text_due, pending.wait_for(|pending| pending.is_urgent)).await;
        _ = pending
            .wait_for(|pending| pending.is_urgent || !pending.changed.is_empty())
            .await;
        self.pending.send_replace(ChangeSet::default())
    }

    /// Has the mirror look at it again.
    pub fn put_back(&self, conversation: ConversationId) {
        self.pending
            .send_modify(|pending| _ = pending.changed.insert(conversation));
    }

    fn add(&self, pending: &mut ChangeSet, event: ConnectionEvent) {
        let address = |id| self.conversations.open_or_closed(id).as_ref().map(Address::from);
        match event {
            ConnectionEvent::Append { conversation, .. } => {
                pending.changed.insert(conversation);
                return;
            }
            ConnectionEvent::Entry { conversation, .. } | ConnectionEvent::Details(conversation) => {
                pending.changed.insert(conversation);
            }
            ConnectionEvent::Summary { conversation, previous } => {
                let Some(summary) = self.conversations.open(conversation) else {
                    return;
                };
                match previous {
                    None => _ = pending.opened.entry(conversation).or_insert(summary),
                    Some(previous) if previous.last == summary.last && previous.is_mirrored == summary.is_mirrored => {
                        return;
                    }
                    Some(_) => {}
                }
                pending.changed.insert(conversation);
            }
            ConnectionEvent::Snapshot { previous, greeting } => {
                pending.changed.extend(previous.iter().map(|summary| summary.id));
                for summary in self.conversations.all_open() {
                    pending.changed.insert(summary.id);
                    pending.opened.entry(summary.id).or_insert(summary);
                }
                if !self.has_greeted.replace(true) {
                    pending
                        .announcements
                        .extend(greeting.missing.into_iter().map(|missing| (missing.text, None)));
                    let active = Address {
                        conversation: None,
                        ..self.conversations.active()
                    };
                    pending.announcements.push((greeting.text, Some(active)));
                }
            }
            ConnectionEvent::Closed { summary, reason } => {
                pending.changed.insert(summary.id);
                // A project that vanishes closes all of its conversations for one reason.
                if let Some(reason) = reason
                    && pending.announcements.iter().all(|(text, _)| *text != reason)
                {
                    pending.announcements.push((reason, None));
                }
            }
            ConnectionEvent::Active {
                conversation,
                by_you: false,
            } => {
                let Some(summary) = self.conversations.open(conversation) else {
                    return;
                };
                pending
                    .announcements
                    .push((format!("Switched to {}.", summary.project), address(conversation)));
            }
            ConnectionEvent::Notice { conversation, text } => pending.announcements.push((text, address(conversation))),
            ConnectionEvent::Shutdown(_) => pending.is_last = true,
            _ => return,
        }
        pending.is_urgent = true;
    }
}
