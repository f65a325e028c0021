//! Implements `Overlay` for the overview, which lists all open conversations. Also follows each action that the user
//! starts on a row, until its last dialog has closed and its last reply has arrived.

use std::collections::HashMap;
use std::time::Duration;

use crossterm::event::Event;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use tokio::time::Instant;

use super::interface::{Change, Context, Overlay};
use crate::model::{ConversationId, Level, Readiness, Summary};
use crate::protocol::{Action, Command, Outcome, ReadyAction, Reply, Request};
use crate::tui::app::effect::Effect;
use crate::tui::app::workspace::Workspace;
use crate::tui::components::{Overview, OverviewAction, Pane, Report, Visibility};
use crate::tui::terminal::TerminalCommand;

pub struct OverviewOverlay {
    overview: Overview,
    /// The name of each conversation on which the user has started an action. The name is stored because a landing
    /// closes its conversation before the result arrives.
    acted_on: HashMap<ConversationId, String>,
    /// The conversations whose action has not ended yet.
    unfinished: Vec<ConversationId>,
    /// The conversation of the dialog or the review that last opened over the overview.
    covered_for: Option<ConversationId>,
}

impl OverviewOverlay {
    pub fn new(open: &[Summary]) -> Self {
        Self {
            overview: Overview::new(open),
            acted_on: HashMap::new(),
            unfinished: Vec::new(),
            covered_for: None,
        }
    }

    /// Returns true if a dialog or a review for this conversation may open over the overview now.
    pub fn may_be_covered_for(&self, conversation: ConversationId) -> bool {
        self.acted_on.contains_key(&conversation) && !self.overview.is_answering()
    }

    /// Returns the conversation's name, if the user has started an action on it.
    pub fn name_if_acted_on(&self, conversation: ConversationId) -> Option<&str> {
        self.acted_on.get(&conversation).map(String::as_str)
    }

    pub fn covered_for(&self) -> Option<ConversationId> {
        self.covered_for
    }

    pub fn cover_for(&mut self, conversation: ConversationId) {
        self.covered_for = Some(conversation);
        if !self.unfinished.contains(&conversation) {
            self.unfinished.push(conversation);
        }
    }

    pub fn record_readiness(&mut self, conversation: ConversationId, readiness: Readiness, open: &[Summary]) {
        self.overview.record_readiness(conversation, readiness, open);
    }

    /// Shows a message in the overview, if it is about a conversation on which the user has started an action.
    pub fn report(&mut self, conversation: ConversationId, level: Level, text: &str) {
        if let Some(name) = self.acted_on.get(&conversation)
            && !text.is_empty()
        {
            self.overview.reports_mut().add(Report {
                conversation,
                level,
                text: format!("{name}: {text}"),
            });
        }
    }

    pub fn report_reply(&mut self, request: &Request, reply: &Reply) {
        let level = match reply.outcome {
            Outcome::Failed => Level::Error,
            Outcome::Done | Outcome::Moved { .. } | Outcome::Accepted(_) => Level::Info,
            _ => return,
        };
        if let Some(conversation) = conversation_of_step(request) {
            self.report(conversation, level, &reply.text);
        }
    }

    /// Ends each action that waits for no more replies. Call this only while nothing covers the overview.
    pub fn end_finished_actions(&mut self, workspace: &Workspace) {
        let connection = workspace.machine().connection();
        let is_finished = |conversation: &mut ConversationId| {
            let mut waited_for = connection.pending().filter_map(conversation_of_step);
            !waited_for.any(|other| other == *conversation)
        };
        for conversation in self.unfinished.extract_if(.., is_finished) {
            self.overview.end_action(conversation, workspace.summaries());
        }
    }

    /// Returns the request to look at the worktrees whose figures are missing or may be out of date.
    pub fn take_inspection(&mut self) -> Option<Request> {
        let wanted = self.overview.take_wanted_inspections();
        (!wanted.is_empty()).then_some(Request::Inspect(wanted))
    }

    fn start_action(&mut self, conversation: ConversationId, action: ReadyAction, context: Context) -> Vec<Effect> {
        let Some(summary) = context.workspace.machine().replica().summary(conversation) else {
            return Vec::new();
        };
        if self.unfinished.contains(&conversation) {
            return vec![Effect::Hint(
                "The last action on this row has not ended yet.".to_owned(),
            )];
        }
        self.acted_on.insert(conversation, summary.place_name());
        self.unfinished.push(conversation);
        self.overview.begin_action(conversation, context.workspace.summaries());
        vec![Effect::Dispatch(action.request(conversation))]
    }
}

/// Returns the request's conversation, if the request can be a step of an action.
fn conversation_of_step(request: &Request) -> Option<ConversationId> {
    match request.action()? {
        Action::Command(Command::Close) => None,
        Action::Command(_) | Action::Confirmed(_) | Action::SendComments { .. } => request.conversation(),
        _ => None,
    }
}

impl Overlay for OverviewOverlay {
    fn input(&mut self, event: &Event, context: Context) -> Vec<Effect> {
        let open = context.workspace.summaries();
        match self.overview.input(event, context.keymap(), open) {
            OverviewAction::None => Vec::new(),
            OverviewAction::Close => vec![Effect::CloseOverlay],
            OverviewAction::Hint(hint) => vec![Effect::Hint(hint)],
            OverviewAction::GoTo(conversation) => vec![Effect::CloseOverlay, Effect::GoTo(conversation)],
            OverviewAction::CloseConversation(conversation) => vec![Effect::CloseConversation(conversation)],
            OverviewAction::EditPlan(conversation, question) => {
                vec![Effect::Run(TerminalCommand::EditPlan(conversation, question))]
            }
            OverviewAction::Answer(conversation, answer) => vec![Effect::Send(Request::to(conversation, answer))],
            OverviewAction::Start(conversation, action) => self.start_action(conversation, action, context),
        }
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, hint: Option<&str>, context: Context) -> Option<Position> {
        let open = context.workspace.summaries();
        self.overview.draw(area, buffer, context.keymap(), open, hint)
    }

    fn after_draw(&mut self) -> bool {
        let pane = self.overview.pane_mut();
        pane.is_some_and(|pane| pane.after_draw(Visibility::Visible))
    }

    fn deadline(&self, drawn_at: Instant) -> Option<Instant> {
        // The table shows how long each conversation has been in its current state. For an idle conversation, it counts
        // only minutes.
        let seconds = if self.overview.counts_seconds() { 1 } else { 60 };
        let pane = self.overview.pane();
        let change = pane.and_then(|pane| pane.composer().next_change(drawn_at));
        Some(change.unwrap_or(drawn_at + Duration::from_secs(seconds)))
    }

    fn on_change(&mut self, change: Change, context: Context) -> Vec<Effect> {
        if let Change::Summaries = change {
            self.overview.update(context.workspace.summaries());
        }
        Vec::new()
    }

    fn on_reply(
        &mut self,
        request: &Request,
        reply: Reply,
        effects: &mut Vec<Effect>,
        _context: Context,
    ) -> Option<Reply> {
        // The reply to `/close` says which work was stopped. The overview covers the transcript, so the reply is also
        // shown as a hint.
        if request.command() == Some(&Command::Close) {
            effects.push(Effect::Hint(reply.text.replace('\n', " ")));
        }
        Some(reply)
    }

    fn previewed_pane(&mut self) -> Option<&mut Pane> {
        self.overview.pane_mut()
    }
}
