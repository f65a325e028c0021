//! Buffers the user's key presses, in order, until it is known which conversation or overlay should receive them.

use std::collections::VecDeque;
use std::time::Duration;

use crossterm::event::Event;
use tokio::time::Instant;

use crate::config::{KeyAction, Keymap};
use crate::protocol::{Command, JobsCommand, Outcome};
use crate::tui::components::may_be_answer;
use crate::tui::typing::{bound_action, typed};

/// The longest time that key presses are buffered while it is unknown which conversation should receive them.
pub const MOVE_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Typeahead {
    waiting: VecDeque<Event>,
    pending_move: Option<PendingMove>,
    /// True if the user typed the draft for another conversation, but the switch to that conversation failed or the
    /// conversation closed. The next Enter then shows a warning instead of sending the draft.
    is_misdirected: bool,
    expected_dialog: Option<ExpectedDialog>,
}

/// Tracks the confirmation dialog that a command usually opens. The user may type `y` and Enter without checking that
/// the dialog has opened.
enum ExpectedDialog {
    /// The request with this number has no reply yet.
    Pending(u64),
    /// The reply was not a dialog. Until the time `until`, a typed `y` still counts as an answer to the missing dialog.
    Missing { until: Instant },
}

/// Returns true if the usual reply to `command` is a dialog that asks for confirmation.
pub fn asks_to_confirm(command: &Command) -> bool {
    matches!(
        command,
        Command::Undo(_)
            | Command::UndoPart(_)
            | Command::Rewind(_)
            | Command::Delete(_)
            | Command::Export(_)
            | Command::Land
            | Command::LandPullRequest
            | Command::LandWithMessage(..)
            | Command::Jobs(JobsCommand::Stop(_))
    )
}

/// A request whose reply decides which conversation or overlay receives the next key presses.
struct PendingMove {
    request: u64,
    deadline: Instant,
}

/// The part of the terminal that would receive the next key.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Recipient {
    /// Nothing can receive the key yet, because an earlier key is still being handled.
    Busy,
    Overlay,
    Conversation,
    /// A conversation whose details, including the agent's modes, have not arrived from the server yet.
    LoadingConversation,
    /// Only the editor, because there is no conversation to show.
    Editor,
}

impl Typeahead {
    pub fn push(&mut self, event: Event) {
        self.waiting.push_back(event);
    }

    /// Removes and returns the oldest buffered key press. Returns `None` if `recipient` cannot handle that key yet.
    pub fn pop(&mut self, recipient: Recipient, keymap: &Keymap) -> Option<Event> {
        self.stop_waiting_if_moved_on(keymap);
        let action = bound_action(self.waiting.front()?, keymap);
        let may_go = match recipient {
            Recipient::Busy => false,
            // No conversation is on screen, so only keys that need no conversation are handled now. This includes
            // typing, because the editor's text moves to the next conversation that is shown.
            Recipient::Editor => {
                matches!(
                    action,
                    None | Some(KeyAction::Clear | KeyAction::Quit | KeyAction::Newline | KeyAction::Help)
                )
            }
            Recipient::LoadingConversation if matches!(action, Some(KeyAction::NextMode | KeyAction::Model)) => false,
            Recipient::Overlay | Recipient::Conversation | Recipient::LoadingConversation => !self.is_moving(),
        };
        if may_go { self.waiting.pop_front() } else { None }
    }

    /// Stops waiting for an expected dialog if the buffered keys are not an answer to that dialog. Such keys show that
    /// the user has started something else, such as typing a prompt or switching tabs.
    fn stop_waiting_if_moved_on(&mut self, keymap: &Keymap) {
        let Some(ExpectedDialog::Pending(request)) = self.expected_dialog else {
            return;
        };
        if !self.waits_for(request) {
            return;
        }
        let is_other_action = |event| !matches!(bound_action(event, keymap), None | Some(KeyAction::Send));
        if self.waiting.iter().any(is_other_action) || !may_be_answer(&self.text()) {
            self.pending_move = None;
        }
    }

    pub fn has_keys(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Returns the text that the buffered key presses would type.
    pub fn text(&self) -> String {
        self.waiting.iter().filter_map(typed).collect()
    }

    pub fn begin_move(&mut self, request: u64, now: Instant) {
        self.pending_move = Some(PendingMove {
            request,
            deadline: now + MOVE_TIMEOUT,
        });
    }

    /// Buffers key presses until the reply to `request` arrives. Use this for a request that usually opens a dialog,
    /// because the user may type the answer before the dialog appears.
    pub fn expect_dialog(&mut self, request: u64, now: Instant) {
        self.begin_move(request, now);
        self.expected_dialog = Some(ExpectedDialog::Pending(request));
    }

    /// Records whether the expected dialog has come. Call this for each reply.
    pub fn settle_dialog(&mut self, request: u64, outcome: &Outcome, now: Instant) {
        if matches!(self.expected_dialog, Some(ExpectedDialog::Pending(pending)) if pending == request) {
            self.expected_dialog = match outcome {
                Outcome::Menu(_) => None,
                _ => Some(ExpectedDialog::Missing {
                    until: now + MOVE_TIMEOUT,
                }),
            };
        }
    }

    /// Returns true if `draft` answers a dialog that the user expected, but that has not opened. Such a draft must not
    /// reach the agent or an approval. Only the first draft after the command can be such an answer.
    pub fn take_stray_answer(&mut self, draft: &str, now: Instant) -> bool {
        let is_expected = match self.expected_dialog.take() {
            Some(ExpectedDialog::Pending(_)) => true,
            Some(ExpectedDialog::Missing { until }) => now < until,
            None => false,
        };
        is_expected
            && ["y", "yes", "n", "no"]
                .iter()
                .any(|word| draft.trim().eq_ignore_ascii_case(word))
    }

    /// Buffers text that was meant for the conversation that the user is switching to. The text goes before any other
    /// buffered keys. Unless the switch succeeds, the next Enter shows a warning.
    pub fn put_back(&mut self, text: String) {
        self.waiting.push_front(Event::Paste(text));
        self.is_misdirected = true;
    }

    pub fn is_moving(&self) -> bool {
        self.pending_move.is_some()
    }

    /// Returns true if key presses are being buffered until the reply to this request arrives.
    pub fn waits_for(&self, request: u64) -> bool {
        self.pending_move
            .as_ref()
            .is_some_and(|pending| pending.request == request)
    }

    pub fn on_reply(&mut self, request: u64) {
        self.pending_move.take_if(|pending| pending.request == request);
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.pending_move.as_ref().map(|pending| pending.deadline)
    }

    pub fn on_tick(&mut self, now: Instant) {
        self.pending_move.take_if(|pending| pending.deadline <= now);
    }

    pub fn mark_misdirected(&mut self) {
        self.is_misdirected = true;
    }

    /// Records that the user is not in the conversation that they expected. If they have continued to type, the next
    /// Enter shows a warning instead of sending the text.
    pub fn on_failed_move(&mut self, has_draft: bool) {
        self.is_misdirected |= has_draft || self.has_keys();
    }

    pub fn on_arrival(&mut self) {
        self.is_misdirected = false;
    }

    /// Returns true if this Enter should only show a warning. The next Enter sends the draft.
    pub fn take_misdirected(&mut self) -> bool {
        std::mem::take(&mut self.is_misdirected)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tui::components::testing::keys;

    fn with_keys(script: &str) -> Typeahead {
        Typeahead {
            waiting: keys(script).into(),
            ..Typeahead::default()
        }
    }

    fn released(typeahead: &mut Typeahead, recipient: Recipient) -> Vec<Event> {
        std::iter::from_fn(|| typeahead.pop(recipient, &Keymap::default())).collect()
    }

    #[test]
    fn keys_wait_for_the_reply_to_a_move_and_for_no_other() {
        let mut typeahead = with_keys("hi{enter}");
        typeahead.begin_move(7, Instant::now());
        typeahead.on_reply(6);
        assert_eq!(released(&mut typeahead, Recipient::Conversation), []);
        assert_eq!(released(&mut typeahead, Recipient::Overlay), []);
        typeahead.on_reply(7);
        assert_eq!(released(&mut typeahead, Recipient::Busy), []);
        assert_eq!(released(&mut typeahead, Recipient::Conversation), keys("hi{enter}"));
    }

    #[test]
    fn a_server_that_does_not_answer_delays_keys_only_until_the_deadline() {
        let mut typeahead = with_keys("a");
        let now = Instant::now();
        typeahead.begin_move(1, now);
        typeahead.on_tick(now + MOVE_TIMEOUT / 2);
        assert_eq!(released(&mut typeahead, Recipient::Conversation), []);
        typeahead.on_tick(typeahead.deadline().unwrap());
        assert_eq!(released(&mut typeahead, Recipient::Conversation), keys("a"));
    }

    #[test]
    fn without_a_conversation_text_is_typed_and_enter_delays_the_rest() {
        let mut typeahead = with_keys("ab{enter}cd");
        typeahead.begin_move(1, Instant::now());
        assert_eq!(released(&mut typeahead, Recipient::Editor), keys("ab"));
        assert_eq!(typeahead.text(), "cd");
    }

    #[test]
    fn the_next_mode_waits_until_the_modes_are_known() {
        let mut typeahead = with_keys("a{shift-backtab}b");
        assert_eq!(released(&mut typeahead, Recipient::LoadingConversation), keys("a"));
        assert_eq!(released(&mut typeahead, Recipient::Conversation).len(), 2);
    }

    #[test]
    fn a_failed_move_costs_one_enter_and_only_if_something_was_typed() {
        let mut idle = Typeahead::default();
        idle.on_failed_move(false);
        assert!(!idle.take_misdirected());

        let mut typing = with_keys("a");
        typing.on_failed_move(false);
        assert!(typing.take_misdirected());
        assert!(!typing.take_misdirected());

        typing.on_failed_move(true);
        typing.on_arrival();
        assert!(!typing.take_misdirected());
    }
}
