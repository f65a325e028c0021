//! Notices when a host sends events that no working Friday would send.

use std::time::Duration;

use tokio::time::Instant;

use crate::client::connection::{Connection, ConnectionEvent};
use crate::model::{Entry, Seq};
use crate::protocol::{Command, Outcome, Reply, Request};

const MAX_TABS: usize = 1000;
const MAX_CONVERSATIONS: usize = 1_000_000;
const MAX_QUESTIONS: usize = 1000;
/// The most notices and dialogs that a host may send in one [`PERIOD`]. The terminal keeps each of them in memory.
const MAX_MESSAGES: usize = 500;
const PERIOD: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Conduct {
    period_ends: Option<Instant>,
    messages: usize,
}

impl Conduct {
    /// Checks an event from the host. The error says what the host did wrong.
    pub fn check(&mut self, event: &ConnectionEvent) -> Result<(), &'static str> {
        match event {
            ConnectionEvent::Reply { request, reply, .. } => check_reply(Some(request), reply),
            ConnectionEvent::Offer { reply, .. } => check_reply(None, reply).and(self.count_message()),
            ConnectionEvent::Entry { entry, .. } => check_numbers(std::slice::from_ref(entry), entry.seq),
            ConnectionEvent::Notice { .. } | ConnectionEvent::Closed { reason: Some(_), .. } => self.count_message(),
            ConnectionEvent::Snapshot { .. } => self.count_message(),
            _ => Ok(()),
        }
    }

    fn count_message(&mut self) -> Result<(), &'static str> {
        let now = Instant::now();
        if self.period_ends.is_none_or(|end| end <= now) {
            self.period_ends = Some(now + PERIOD);
            self.messages = 0;
        }
        self.messages += 1;
        if self.messages > MAX_MESSAGES {
            return Err("sent messages without end");
        }
        Ok(())
    }
}

/// Checks how much the connection keeps in memory. Some events make that grow without ever reaching the client.
pub fn check_size(connection: &Connection) -> Result<(), &'static str> {
    let conversations = connection.qualifier().map_or(0, |it| it.conversations_seen());
    let replica = connection.replica();
    if replica.summaries().len() > MAX_TABS || conversations > MAX_CONVERSATIONS {
        return Err("reported more conversations than Friday can show");
    }
    let mut subscribed = connection.subscriptions().iter();
    if subscribed.any(|id| replica.questions(*id).len() > MAX_QUESTIONS) {
        return Err("asked more questions than Friday can show");
    }
    Ok(())
}

/// Checks that the reply fits `request`, which is `None` if the host has sent the reply as an offer.
fn check_reply(request: Option<&Request>, reply: &Reply) -> Result<(), &'static str> {
    let is_login = matches!(request.and_then(Request::command), Some(Command::Login(_)));
    let is_from_user = request.is_some_and(|request| request.is_switch() || request.target().is_some());
    match &reply.outcome {
        // A login program runs on the host, but it gets the user's terminal. So only `/login` may lead to one.
        Outcome::TerminalLogin(_) if !is_login => Err("asked this terminal to run a program"),
        // The host would otherwise get the prompt that the user is typing for another machine.
        Outcome::Moved { .. } if !is_from_user => Err("tried to switch this terminal to another tab"),
        Outcome::Page(page) => check_numbers(&page.entries, page.last),
        _ => Ok(()),
    }
}

/// A transcript numbers its entries upwards from 1, and the terminal calculates with those numbers.
fn check_numbers(entries: &[Entry], last: Seq) -> Result<(), &'static str> {
    let is_in_range = last < Seq::MAX && entries.iter().all(|entry| (1..Seq::MAX).contains(&entry.seq));
    if is_in_range && entries.is_sorted_by_key(|entry| entry.seq) {
        Ok(())
    } else {
        Err("sent a transcript with impossible numbers")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{ConversationId, EntryKind, Page, PageRange};

    const ID: ConversationId = ConversationId(1);

    #[test]
    fn only_a_request_of_the_user_can_lead_to_another_tab() {
        let moved = Reply::from(Outcome::Moved {
            conversation: ID,
            turn: None,
            at: None,
        });
        assert!(check_reply(Some(&Request::switch("/api")), &moved).is_ok());
        assert!(check_reply(Some(&Request::to(ID, Command::Clear)), &moved).is_ok());
        assert!(check_reply(Some(&Request::View(None)), &moved).is_err());
        assert!(check_reply(None, &moved).is_err());
    }

    #[test]
    fn a_page_must_have_rising_numbers_that_do_not_overflow() {
        let is_accepted = |numbers: &[Seq], last| {
            let entry = |&seq| Entry {
                seq,
                kind: EntryKind::Answer,
                text: String::new(),
            };
            let page = Page {
                conversation: ID,
                range: PageRange::Latest,
                entries: numbers.iter().map(entry).collect(),
                last,
            };
            check_reply(None, &Outcome::Page(page).into()).is_ok()
        };
        assert!(is_accepted(&[], 0) && is_accepted(&[1, 2], 9));
        assert!(!is_accepted(&[0], 1) && !is_accepted(&[2, 1], 2));
        assert!(!is_accepted(&[], Seq::MAX) && !is_accepted(&[Seq::MAX], 1));
    }
}
