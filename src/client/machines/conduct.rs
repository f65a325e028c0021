//! Notices when a host sends events that no working Friday would send.

use std::time::Duration;

use tokio::time::Instant;

use crate::client::connection::{Connection, ConnectionEvent};
use crate::protocol::{Command, Outcome, Reply, Request};

const MAX_TABS: usize = 1000;
const MAX_CONVERSATIONS: usize = 1_000_000;
/// The most notices and dialogs that a host may send in one [`PERIOD`]. The terminal keeps each of them in memory.
const MAX_MESSAGES: usize = 500;
const PERIOD: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Conduct {
    period_ends: Option<Instant>,
    messages: usize,
}

impl Conduct {
    /// Checks an event that `connection` has just delivered. The error says what the host did wrong.
    pub fn check(&mut self, event: &ConnectionEvent, connection: &Connection) -> Result<(), &'static str> {
        let conversations = connection.qualifier().map_or(0, |it| it.conversations_seen());
        if connection.replica().summaries().len() > MAX_TABS || conversations > MAX_CONVERSATIONS {
            return Err("reported more conversations than Friday can show");
        }
        match event {
            ConnectionEvent::Reply { request, reply, .. } => check_program(Some(request), reply),
            ConnectionEvent::Offer { reply, .. } => check_program(None, reply).and(self.count_message()),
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

/// A login program runs on the host, but it gets the user's terminal. So only the user's own `/login` may lead to one.
fn check_program(request: Option<&Request>, reply: &Reply) -> Result<(), &'static str> {
    let is_login = matches!(request.and_then(Request::command), Some(Command::Login(_)));
    if matches!(reply.outcome, Outcome::TerminalLogin(_)) && !is_login {
        return Err("asked this terminal to run a program");
    }
    Ok(())
}
