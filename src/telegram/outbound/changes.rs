//! Collects the changes in the server that `Mirror` has not yet copied to Telegram. Events are merged, so that even a
//! large number of events uses little memory.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};

use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::tail::Tail;
use crate::client::ConnectionEvent;
use crate::model::{ConversationId, Entry, Readiness, ReadinessMap, Seq, Summary};
use crate::protocol::{Reply, Request};
use crate::telegram::conversations::{Address, Conversations};

/// A message that is sent to every paired chat.
pub struct Announcement {
    pub text: String,
    /// The project or conversation that the text is about, if any.
    pub address: Option<Address>,
}

#[derive(Default)]
pub struct ChangeSet {
    /// The summaries of newly seen conversations, as they were when the bot first saw them.
    pub opened: HashMap<ConversationId, Summary>,
    pub changed: HashSet<ConversationId>,
    pub announcements: Vec<Announcement>,
    /// Progress messages from running commands. They must be sent before the command's reply.
    pub notices: Vec<Announcement>,
    pub offers: Vec<(ConversationId, Reply)>,
    /// True if there is a change other than text that was appended to a transcript. Such a change is handled without
    /// delay.
    pub is_urgent: bool,
    /// True if the server is stopping.
    pub is_last: bool,
}

pub struct PendingChanges<'a> {
    conversations: &'a Conversations,
    pending: watch::Sender<ChangeSet>,
    tails: RefCell<HashMap<ConversationId, Tail>>,
    /// The results of [`Self::readiness`] that have arrived, but whose request has not been answered yet.
    inspected: RefCell<ReadinessMap>,
    has_greeted: Cell<bool>,
}

impl<'a> PendingChanges<'a> {
    pub fn new(conversations: &'a Conversations) -> Self {
        Self {
            conversations,
            pending: watch::Sender::default(),
            tails: RefCell::default(),
            inspected: RefCell::default(),
            has_greeted: Cell::new(false),
        }
    }

    pub fn record(&self, event: ConnectionEvent) {
        self.pending.send_modify(|pending| self.add(pending, event));
    }

    /// Waits for changes and returns them. If the only change is appended text, this waits until `text_due`.
    pub async fn take(&self, text_due: Instant) -> ChangeSet {
        let mut pending = self.pending.subscribe();
        _ = timeout_at(text_due, pending.wait_for(|pending| pending.is_urgent)).await;
        _ = pending
            .wait_for(|pending| pending.is_urgent || !pending.changed.is_empty())
            .await;
        self.pending.send_replace(ChangeSet::default())
    }

    /// Marks the conversation as changed, so that `Mirror` checks it again for text to send.
    pub fn mark_changed(&self, conversation: ConversationId) {
        self.pending
            .send_modify(|pending| _ = pending.changed.insert(conversation));
    }

    /// Returns, from the cache, the passage (a group of transcript entries shown as one text) that begins at `start`.
    /// Returns `None` if the passage is complete, or if some events about its entries were missed.
    pub fn growing_passage(&self, conversation: ConversationId, start: Seq) -> Option<Vec<Entry>> {
        let last = self.conversations.open(conversation)?.last;
        self.tails.borrow().get(&conversation)?.growing_passage(start, last)
    }

    /// Runs `read`, which reads transcript entries from the server. Caches the entries that were not already received
    /// in events, so that they need not be read again.
    pub async fn learn_from(
        &self,
        conversation: ConversationId,
        read: impl Future<Output = anyhow::Result<Vec<Entry>>>,
    ) -> anyhow::Result<Vec<Entry>> {
        if self.conversations.is_open(conversation) {
            self.tails.borrow_mut().entry(conversation).or_default().begin_read();
        }
        let entries = read.await?;
        if let Some(tail) = self.tails.borrow_mut().get_mut(&conversation) {
            tail.end_read(&entries);
        }
        Ok(entries)
    }

    /// Asks the server how the conversation's worktree differs from its base.
    pub async fn readiness(&self, conversation: ConversationId) -> Option<Readiness> {
        self.conversations.ask(Request::Inspect(vec![conversation])).await;
        self.inspected.take().remove(&conversation)
    }

    fn add(&self, pending: &mut ChangeSet, event: ConnectionEvent) {
        let address = |id| self.conversations.open_or_closed(id).as_ref().map(Address::from);
        let mut tails = self.tails.borrow_mut();
        match event {
            ConnectionEvent::Append {
                conversation,
                seq,
                text,
            } => {
                tails.entry(conversation).or_default().append(seq, &text);
                pending.changed.insert(conversation);
                return;
            }
            ConnectionEvent::Entry { conversation, entry } => {
                tails.entry(conversation).or_default().put(entry);
                pending.changed.insert(conversation);
            }
            ConnectionEvent::Details(conversation) => _ = pending.changed.insert(conversation),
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
                // A snapshot means that events were missed, so the cached entries may be out of date.
                tails.clear();
                pending.changed.extend(previous.iter().map(|summary| summary.id));
                for summary in self.conversations.all_open() {
                    pending.changed.insert(summary.id);
                    pending.opened.entry(summary.id).or_insert(summary);
                }
                if !self.has_greeted.replace(true) {
                    for missing in greeting.missing {
                        pending.announcements.push(Announcement {
                            text: missing.text,
                            address: None,
                        });
                    }
                    let active = Address {
                        conversation: None,
                        ..self.conversations.active()
                    };
                    pending.announcements.push(Announcement {
                        text: greeting.text,
                        address: Some(active),
                    });
                }
            }
            ConnectionEvent::Closed { summary, reason } => {
                tails.remove(&summary.id);
                pending.changed.insert(summary.id);
                // If a project's folder disappears, all of the project's conversations close with the same reason.
                // Announce that reason only once.
                if let Some(reason) = reason
                    && pending
                        .announcements
                        .iter()
                        .all(|announcement| announcement.text != reason)
                {
                    pending.announcements.push(Announcement {
                        text: reason,
                        address: None,
                    });
                }
            }
            // A phone may have just been paired. If so, the open questions must be sent to the new chat.
            ConnectionEvent::Health => pending
                .changed
                .extend(self.conversations.all_open().iter().map(|summary| summary.id)),
            ConnectionEvent::Offer { conversation, reply } => pending.offers.push((conversation, reply)),
            ConnectionEvent::Notice { conversation, text } => pending.notices.push(Announcement {
                text,
                address: address(conversation),
            }),
            ConnectionEvent::Inspected {
                conversation,
                readiness,
            } => {
                self.inspected.borrow_mut().insert(conversation, readiness);
                return;
            }
            ConnectionEvent::Shutdown(_) => pending.is_last = true,
            _ => return,
        }
        pending.is_urgent = true;
    }
}
