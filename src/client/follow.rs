//! Follows one turn or one `/until` loop, from before it begins until it ends.

use std::collections::VecDeque;

use anyhow::{Context, Result, bail};

use super::connection::{Connection, ConnectionEvent};
use super::replica::Replica;
use crate::model::{
    ConversationState, Ending, Entry, EntryKind, Level, LoopEvent, PageRange, PauseStage, PromptSource, Seq, Timing,
    believable_reset, unanswered_title,
};
use crate::protocol::{Outcome, Request, ShutdownReason, TurnRef};
use crate::util::time::Timestamp;

pub const TURN_LOST: &str = "Lost the connection to Friday's background process before the turn ended. Any prompt that \
                             was accepted is saved. Run `friday` to see the conversation.";

#[derive(Debug, PartialEq)]
pub enum TurnEvent {
    /// More text of the agent's answer. Each part of the answer is completed with a line break.
    Text(String),
    Notice(String),
    /// The approval request with this title was rejected, because no user was available to answer.
    Rejected(String),
    /// The agent has asked a question, and is waiting for the answer.
    Waiting,
    /// The prompt is paused, and will not run automatically. If a failure paused the prompt, the text gives the reason.
    Paused(Option<String>),
    /// The conversation is at a usage limit, which resets at this time. The text explains that to the user.
    AtLimit(Option<Timestamp>, String),
    /// The connection was lost while the turn was paused at a usage limit. The pause is stored, so the caller can
    /// connect again and keep following the turn.
    DisconnectedAtLimit,
    /// The connection was lost, and the server was not stopped. If the turn is still running, the caller can connect
    /// again and keep following it. No text is then repeated or left out.
    Disconnected,
    /// The turn has ended. If it ended early, the text gives the reason.
    Ended(Ending, String),
}

pub struct TurnFollower {
    turn: TurnRef,
    has_begun: bool,
    /// Set while the turn is paused at a usage limit. It is the event to report if the turn is not continued.
    at_limit: Option<TurnEvent>,
    /// The stage of the pause that was last reported.
    told_pause: Option<PauseStage>,
    is_server_stopped: bool,
    /// The number of the newest entry seen so far.
    seq: Seq,
    /// The number of bytes of the newest entry that were already passed on as `TurnEvent::Text`. `None` if that entry
    /// is not an answer in this turn.
    passed_on: Option<usize>,
    needs_newline: bool,
    /// The number of the pending request to read the transcript. Live events are ignored until the reply arrives,
    /// because the page in the reply already includes their changes.
    reading: Option<u64>,
    is_waiting: bool,
    has_told_of_slow_start: bool,
    ready: VecDeque<TurnEvent>,
}

impl TurnFollower {
    pub fn start(connection: &mut Connection, turn: TurnRef) -> Self {
        connection.subscribe(turn.conversation);
        let mut follower = Self {
            turn,
            has_begun: false,
            at_limit: None,
            told_pause: None,
            is_server_stopped: false,
            seq: turn.after,
            passed_on: None,
            needs_newline: false,
            reading: None,
            is_waiting: false,
            has_told_of_slow_start: false,
            ready: VecDeque::new(),
        };
        follower.read_from(connection, turn.after + 1);
        follower
    }

    /// Waits for the turn's next event, and fails if the turn can no longer be followed. This is safe to cancel.
    pub async fn next(&mut self, connection: &mut Connection) -> Result<TurnEvent> {
        loop {
            if let Some(event) = self.ready.pop_front() {
                return Ok(event);
            }
            if self.reading.is_none()
                && let Some(event) = self.check(connection.replica())?
            {
                return Ok(event);
            }
            let event = connection.next().await;
            self.take_event(connection, event)?;
        }
    }

    fn read_from(&mut self, connection: &mut Connection, seq: Seq) {
        self.reading = Some(connection.send(Request::Read {
            conversation: self.turn.conversation,
            range: PageRange::From(seq),
        }));
    }

    /// Returns the turn event that the conversation's current summary and details imply, if there is any.
    fn check(&mut self, replica: &Replica) -> Result<Option<TurnEvent>> {
        let summary = replica.summary(self.turn.conversation);
        let pause = summary
            .and_then(|summary| summary.pause)
            .filter(|stage| stage.is_at_limit());
        if std::mem::replace(&mut self.told_pause, pause) != pause
            && let Some(pause) = pause
        {
            return Ok(Some(TurnEvent::AtLimit(
                believable_reset(pause.resets_at()),
                format!("{}.", pause.describe()),
            )));
        }
        if self.at_limit.is_some() {
            // The server sends a new entry first, and the updated summary afterwards. So if `summary.last` is older
            // than the newest entry, the summary is too old to say whether the conversation is paused.
            let is_over = summary.is_none_or(|summary| summary.last >= self.seq && summary.pause.is_none());
            return Ok(self.at_limit.take_if(|_| is_over));
        }
        let summary = summary.context("The conversation was closed before the turn ended.")?;
        if !self.has_begun
            && let Some(details) = replica.details(summary.id)
        {
            if summary.state == ConversationState::Starting
                && !details.has_failed
                && !self.has_told_of_slow_start
                && let Some(text) = &details.status_text
            {
                self.has_told_of_slow_start = true;
                return Ok(Some(TurnEvent::Notice(text.clone())));
            }
            let failure = if details.has_failed {
                details.status_text.clone()
            } else {
                None
            };
            match self.turn.source {
                PromptSource::User(id) => match details.queue.iter().find(|queued| queued.id == id) {
                    Some(queued) if queued.timing == Timing::Paused => return Ok(Some(TurnEvent::Paused(failure))),
                    Some(_) => {}
                    None => {
                        return Ok(Some(TurnEvent::Ended(
                            Ending::Cancelled,
                            "The prompt was taken out of the queue before its turn began.".to_owned(),
                        )));
                    }
                },
                PromptSource::Priming if !summary.state.is_busy() => {
                    let why = failure.map(|why| why + "\n").unwrap_or_default();
                    bail!("{why}The agent has not read the project's instructions file yet.");
                }
                PromptSource::Priming | PromptSource::Elsewhere | PromptSource::Automatic(..) => {}
            }
        }
        let was_waiting = std::mem::replace(&mut self.is_waiting, summary.state == ConversationState::Waiting);
        Ok((self.is_waiting && !was_waiting).then_some(TurnEvent::Waiting))
    }

    fn take_event(&mut self, connection: &mut Connection, event: ConnectionEvent) -> Result<()> {
        let is_live = |conversation| conversation == self.turn.conversation && self.reading.is_none();
        match event {
            ConnectionEvent::Snapshot { .. } => self.read_from(connection, self.seq.max(1)),
            ConnectionEvent::Reply { number, reply, .. } if self.reading == Some(number) => {
                let Outcome::Page(page) = reply.outcome else {
                    bail!(reply.text)
                };
                for entry in &page.entries {
                    self.take_entry(entry);
                }
                self.reading = None;
                if self.seq < page.last {
                    self.read_from(connection, self.seq + 1);
                }
            }
            ConnectionEvent::Entry { conversation, entry } if is_live(conversation) => self.take_entry(&entry),
            ConnectionEvent::Append {
                conversation,
                seq,
                text,
            } if is_live(conversation) && seq == self.seq => self.pass_on(&text),
            ConnectionEvent::Health => self.ready.extend(
                connection
                    .replica()
                    .health()
                    .store_trouble
                    .clone()
                    .map(TurnEvent::Notice),
            ),
            ConnectionEvent::Notice { text, .. } => self.ready.push_back(TurnEvent::Notice(text)),
            ConnectionEvent::Shutdown(ShutdownReason::Stopped) => self.is_server_stopped = true,
            ConnectionEvent::Lost { .. } if self.is_server_stopped => bail!(TURN_LOST),
            ConnectionEvent::Lost { .. } if self.is_paused(connection.replica()) => {
                self.ready.push_back(TurnEvent::DisconnectedAtLimit);
            }
            ConnectionEvent::Lost { .. } => self.ready.push_back(TurnEvent::Disconnected),
            _ => {}
        }
        Ok(())
    }

    fn is_paused(&self, replica: &Replica) -> bool {
        let summary = replica.summary(self.turn.conversation);
        self.at_limit.is_some() || summary.is_some_and(|summary| summary.pause.is_some())
    }

    fn take_entry(&mut self, entry: &Entry) {
        if entry.seq == self.seq {
            return self.pass_on(
                self.passed_on
                    .and_then(|done| entry.text.get(done..))
                    .unwrap_or_default(),
            );
        }
        if entry.seq < self.seq {
            return;
        }
        self.seq = entry.seq;
        self.passed_on = None;
        if std::mem::take(&mut self.needs_newline) {
            self.ready.push_back(TurnEvent::Text("\n".to_owned()));
        }
        if self.turn.loop_id().is_some() && self.take_loop_entry(entry) {
            return;
        }
        match &entry.kind {
            // Priming is the first turn, in which the agent reads the instructions file. Friday skips that turn if a
            // prompt is waiting and the agent reads the file by itself.
            EntryKind::Prompt {
                cause: PromptSource::User(_),
                ..
            } if self.turn.source == PromptSource::Priming && !self.has_begun => {
                self.ready.push_back(TurnEvent::Ended(Ending::Done, String::new()));
            }
            EntryKind::Prompt { cause, .. } if cause.is_continuation() && self.at_limit.is_some() => {
                self.at_limit = None;
                self.has_begun = true;
            }
            EntryKind::Prompt { cause, .. } => self.has_begun |= *cause == self.turn.source,
            EntryKind::Steer { id, .. } => self.has_begun |= PromptSource::User(*id) == self.turn.source,
            // An agent can give warnings while it starts, so warnings are passed on even before the turn has begun.
            EntryKind::Notice(Level::Warning) | EntryKind::Background(Level::Warning) => {
                self.ready.push_back(TurnEvent::Notice(entry.text.clone()))
            }
            // The usage limit can also end an earlier turn, while the prompt that this client follows is still queued.
            EntryKind::End(ending @ Ending::AtLimit(resets_at)) => {
                if std::mem::take(&mut self.has_begun) {
                    self.at_limit = Some(TurnEvent::Ended(*ending, String::new()));
                }
                self.ready.push_back(TurnEvent::AtLimit(*resets_at, entry.text.clone()));
            }
            _ if !self.has_begun => {}
            EntryKind::Answer => {
                self.passed_on = Some(0);
                self.pass_on(&entry.text);
            }
            EntryKind::Decision(_) => {
                self.ready.push_back(TurnEvent::Notice(entry.text.clone()));
                let title = unanswered_title(&entry.text).map(str::to_owned);
                self.ready.extend(title.map(TurnEvent::Rejected));
            }
            EntryKind::Notice(_) | EntryKind::Background(_) | EntryKind::Changes(_) => {
                self.ready.push_back(TurnEvent::Notice(entry.text.clone()))
            }
            EntryKind::End(ending) => self.ready.push_back(TurnEvent::Ended(*ending, entry.text.clone())),
            EntryKind::Thought | EntryKind::Tool(_) | EntryKind::Shell(_) | EntryKind::Loop(..) | EntryKind::Undo => {}
        }
    }

    /// Handles the entries that mean something else to the follower of a loop, and returns true for those. The answers
    /// of all turns during the loop are passed on, and only the end of the loop counts as the end.
    fn take_loop_entry(&mut self, entry: &Entry) -> bool {
        let text = entry.text.clone();
        match entry.kind {
            EntryKind::Loop(id, _) if Some(id) != self.turn.loop_id() => {}
            EntryKind::Loop(_, LoopEvent::Started(_)) => self.ready.push_back(TurnEvent::Notice(text)),
            EntryKind::Loop(_, LoopEvent::Ended(end)) => {
                if end.ending() == Ending::Done {
                    self.ready.push_back(TurnEvent::Notice(text.clone()));
                }
                self.ready.push_back(TurnEvent::Ended(end.ending(), text));
            }
            EntryKind::Prompt { cause, .. } => {
                self.has_begun = cause != PromptSource::Priming;
                if let PromptSource::Automatic(..) = cause {
                    self.ready.push_back(TurnEvent::Notice(text));
                }
            }
            EntryKind::End(Ending::Done) => {}
            EntryKind::End(Ending::AtLimit(resets_at)) => self.ready.push_back(TurnEvent::AtLimit(resets_at, text)),
            EntryKind::End(_) | EntryKind::Notice(_) => self.ready.push_back(TurnEvent::Notice(text)),
            _ => return false,
        }
        true
    }

    fn pass_on(&mut self, text: &str) {
        if let Some(passed_on) = &mut self.passed_on
            && !text.is_empty()
        {
            *passed_on += text.len();
            self.needs_newline = !text.ends_with('\n');
            self.ready.push_back(TurnEvent::Text(text.to_owned()));
        }
    }
}
