//! The events that are waiting to be sent to one client.

use std::rc::Rc;

use tokio::sync::Notify;

use crate::protocol::Event;
use crate::store::Revision;

/// The size limit for a client's unsent events. Above the limit, the events are dropped, and the client gets a new
/// snapshot of the state instead.
const LIMIT_BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct Mailbox {
    /// The events, each with the store's revision at the time when it was posted.
    events: Vec<(Revision, Event)>,
    bytes: usize,
    has_overflowed: bool,
    /// True while a page of a transcript is being read for the client. No events are delivered during the read, because
    /// the page must be inserted at the correct position among the new events.
    is_paused: bool,
    filled: Rc<Notify>,
}

pub struct Delivery {
    pub events: Vec<Event>,
    /// True if events were dropped. The client must then get a new snapshot of the state before the remaining events.
    pub needs_snapshot: bool,
}

impl Mailbox {
    pub fn filled(&self) -> Rc<Notify> {
        self.filled.clone()
    }

    pub fn post(&mut self, revision: Revision, event: Event) {
        if self.bytes > LIMIT_BYTES {
            self.events.retain(|(_, event)| is_irreplaceable(event));
            self.bytes = 0;
            self.has_overflowed = true;
        }
        if self.has_overflowed && !is_irreplaceable(&event) {
            return;
        }
        self.filled.notify_one();
        if let Event::Append {
            conversation,
            seq,
            text: more,
        } = &event
            && let Some((
                _,
                Event::Append {
                    conversation: of,
                    seq: at,
                    text,
                },
            )) = self.events.last_mut()
            && (&*of, &*at) == (conversation, seq)
            && !self.is_paused
        {
            text.push_str(more);
            self.bytes += more.len();
            return;
        }
        self.bytes += weight(&event);
        self.events.push((revision, event));
    }

    pub fn pause(&mut self) {
        self.is_paused = true;
    }

    /// Resumes the delivery of events, and inserts `reply` among them. The reply goes after the events that were posted
    /// up to `revision`, because the page in the reply already includes their changes.
    pub fn resume(&mut self, revision: Revision, reply: Event) {
        let index = self.events.partition_point(|(posted, _)| *posted <= revision);
        self.events.insert(index, (revision, reply));
        self.is_paused = false;
        self.filled.notify_one();
    }

    pub fn take(&mut self) -> Delivery {
        if self.is_paused {
            return Delivery {
                events: Vec::new(),
                needs_snapshot: false,
            };
        }
        self.bytes = 0;
        let events = std::mem::take(&mut self.events)
            .into_iter()
            .map(|(_, event)| event)
            .collect();
        Delivery {
            events,
            needs_snapshot: std::mem::take(&mut self.has_overflowed),
        }
    }
}

/// Returns whether the event must be kept after an overflow, because a new snapshot cannot replace it.
fn is_irreplaceable(event: &Event) -> bool {
    matches!(
        event,
        Event::Reply { .. } | Event::Notice { .. } | Event::Offer { .. } | Event::File { .. } | Event::Shutdown(_)
    )
}

/// Estimates an event's size in bytes, for comparison with `LIMIT_BYTES`. The text of transcript pages and questions is
/// not counted, because an overflow would not reduce that text. Pages are never dropped, and dropped questions are sent
/// again.
fn weight(event: &Event) -> usize {
    const OVERHEAD: usize = 256;
    match event {
        Event::Append { text, .. } => OVERHEAD + text.len(),
        Event::Entry { entry, .. } => OVERHEAD + entry.bytes(),
        Event::Details { details, .. } => OVERHEAD * (1 + details.queue.len() + details.plan.len()),
        _ => OVERHEAD,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::ConversationId;
    use crate::protocol::Reply;

    fn append(text: &str) -> Event {
        Event::Append {
            conversation: ConversationId(1),
            seq: 1,
            text: text.to_owned(),
        }
    }

    fn reply() -> Event {
        Event::Reply {
            number: 1,
            reply: Reply::default(),
        }
    }

    fn texts(delivery: Delivery) -> Vec<String> {
        let text = |event| {
            if let Event::Append { text, .. } = event {
                text
            } else {
                "reply".to_owned()
            }
        };
        delivery.events.into_iter().map(text).collect()
    }

    #[test]
    fn a_page_comes_after_the_text_that_it_includes_and_before_the_rest() {
        let mut mailbox = Mailbox::default();
        mailbox.post(1, append("a"));
        mailbox.post(2, append("b"));
        mailbox.pause();
        mailbox.post(3, append("c"));
        mailbox.post(4, append("d"));
        assert!(mailbox.take().events.is_empty());
        mailbox.resume(3, reply());
        assert_eq!(texts(mailbox.take()), ["ab", "c", "reply", "d"]);
    }

    #[test]
    fn a_client_that_falls_behind_keeps_its_replies_and_gets_a_snapshot() {
        let mut mailbox = Mailbox::default();
        mailbox.post(1, reply());
        mailbox.post(2, append(&"x".repeat(LIMIT_BYTES)));
        mailbox.post(3, append("more"));
        let delivery = mailbox.take();
        assert!(delivery.needs_snapshot);
        assert_eq!(texts(delivery), ["reply"]);
    }
}
