//! Writes the report, which is the one message that ends a turn or an `/until` loop.
//!
//! A phone's lock screen shows only the start of a message. So a report starts with the agent's answer, and then says
//! how the work ended and what it changed.

use super::action::ButtonAction;
use super::button::Button;
use super::cursor::TurnChanges;
use crate::model::{ConversationId, DiffScope, Ending, Entry, LoopEnd, PromptId, ReadyWork};
use crate::protocol::{Action, Command, OfferedWorktree, ReadyAction, Request};
use crate::telegram::render::Text;
use crate::util::text::pluralize;

pub struct Report {
    conversation: ConversationId,
    /// The agent's last answer.
    pub answer: Option<Entry>,
    /// Friday's own lines, which follow the answer.
    pub lines: Vec<String>,
    /// The prompt and the tool calls of a turn that was too quick to get a progress message.
    pub steps: Text,
    pub buttons: Vec<Button>,
    pub is_loud: bool,
}

impl Report {
    pub fn new(conversation: ConversationId) -> Self {
        Self {
            conversation,
            answer: None,
            lines: Vec::new(),
            steps: Text::default(),
            buttons: Vec::new(),
            is_loud: false,
        }
    }

    fn add_button(&mut self, label: &str, action: impl Into<Action>) {
        let request = Request::to(self.conversation, action.into());
        self.buttons.push(Button::new(label, &ButtonAction::Request(request)));
    }

    /// Says what these turns changed, and adds the buttons for those changes.
    pub fn add_changes(&mut self, changes: &[TurnChanges]) {
        match changes {
            [] => {}
            [TurnChanges { prompt, text }] => {
                self.lines.push(text.clone());
                self.add_button("Diff", Command::Diff(DiffScope::Turn(Some(*prompt))));
                self.add_button("Undo", Command::Undo(Some(*prompt)));
            }
            several => {
                self.list_changes(several);
                self.add_button("Diff", Command::Diff(DiffScope::Uncommitted));
            }
        }
    }

    /// Says what each of a loop's turns changed.
    pub fn list_changes(&mut self, changes: &[TurnChanges]) {
        if changes.len() > 1 {
            self.lines.push(format!("{} turns changed files:", changes.len()));
        }
        self.lines.extend(changes.iter().map(|turn| turn.text.clone()));
    }

    /// Says how a worktree differs from its base.
    pub fn add_total(&mut self, work: &ReadyWork) {
        let files = pluralize(work.size.files, "file");
        self.lines
            .push(format!("In all: {files} changed, {}", work.size.describe()));
        if work.conflicts_with.is_some() {
            self.lines.push("The branch conflicts with its base.".to_owned());
        }
    }

    pub fn offer(&mut self, actions: &[ReadyAction], worktree: &OfferedWorktree) {
        for &action in actions {
            self.add_button(action.button_label(), Action::TakeOffer(action, worktree.clone()));
        }
    }

    pub fn offer_retry(&mut self, prompt: PromptId) {
        self.add_button("Try again", Command::Retry(Some(prompt)));
    }

    /// Adds the button that continues or repeats a loop, if another run could end differently.
    pub fn offer_repeat(&mut self, id: PromptId, end: LoopEnd) {
        let label = match end {
            LoopEnd::Passed | LoopEnd::HandedOver | LoopEnd::TaskChangedNothing => return,
            LoopEnd::Paused => "Continue /until",
            LoopEnd::OutOfRounds
            | LoopEnd::RoundChangedNothing
            | LoopEnd::FilesKeepChanging
            | LoopEnd::TurnFailed
            | LoopEnd::TurnCancelled
            | LoopEnd::CannotCheck
            | LoopEnd::Stopped => "Run /until again",
        };
        self.add_button(label, Action::RepeatLoop(id));
    }
}

/// Returns the line that says how a turn ended. `text` is the text of the turn's last entry. The line contains that
/// text only if it is the turn's duration, so the line can be sent while the mirror is off.
pub fn verdict(ending: Ending, text: &str) -> String {
    match ending {
        Ending::Done if !text.is_empty() => format!("✓ finished in {text}"),
        Ending::Done => "✓ finished".to_owned(),
        Ending::Cancelled => "✗ finished: cancelled".to_owned(),
        Ending::Interrupted => "✗ finished: interrupted".to_owned(),
        Ending::Failed => "✗ finished: failed".to_owned(),
        Ending::AtLimit(_) => "◷ usage limit reached".to_owned(),
    }
}

/// Returns the reason why a turn ended early, unless the [`verdict`] already says it all.
pub fn reason(ending: Ending, text: &str) -> Option<String> {
    let is_news = ending != Ending::Done && !text.is_empty() && text != "Cancelled.";
    is_news.then(|| text.to_owned())
}
