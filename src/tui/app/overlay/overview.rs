//! Implements `Overlay` for the overview, which lists all open conversations. Also follows each action that the user
//! starts on a row, until its last dialog has closed and its last reply has arrived.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use crossterm::event::Event;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use tokio::time::Instant;

use super::interface::{Change, Context, Overlay};
use crate::config::KeyAction;
use crate::model::{ConversationId, Level, Readiness, Seq, Summary};
use crate::protocol::{Action, Command, ConfirmedAction, Outcome, ReadyAction, Reply, Request, WorktreeStep};
use crate::tui::app::effect::Effect;
use crate::tui::app::workspace::Workspace;
use crate::tui::components::{ActionEnd, Overview, OverviewAction, Pane, Report, Visibility};
use crate::tui::terminal::TerminalCommand;
use crate::tui::typing::bound_action;

pub struct OverviewOverlay {
    overview: Overview,
    /// The name of each conversation on which the user has started an action. The name is stored because a landing
    /// closes its conversation before the result arrives.
    acted_on: HashMap<ConversationId, String>,
    /// The conversations whose action has not ended yet.
    unfinished: Vec<ConversationId>,
    /// The conversation of the dialog or the review that last opened over the overview.
    covered_for: Option<ConversationId>,
    /// The conversations whose unfinished action has done what it was started for.
    carried_out: HashSet<ConversationId>,
    /// The conversations whose action the user wants to stop, each with its newest entry at the time when Friday last
    /// asked the server to stop. The server can only stop a running command, so the wish is kept until one runs.
    stopping: HashMap<ConversationId, Option<Seq>>,
}

impl OverviewOverlay {
    pub fn new(open: &[Summary]) -> Self {
        Self {
            overview: Overview::new(open),
            acted_on: HashMap::new(),
            unfinished: Vec::new(),
            covered_for: None,
            carried_out: HashSet::new(),
            stopping: HashMap::new(),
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
        let Some(conversation) = conversation_of_step(request) else {
            return;
        };
        self.stopping.remove(&conversation);
        if self.unfinished.contains(&conversation) && carries_out_action(request, reply) {
            self.carried_out.insert(conversation);
        }
        // The step has ended, so a message about its progress is no longer true.
        self.overview.reports_mut().remove(conversation);
        let level = match reply.outcome {
            Outcome::Failed => Level::Error,
            Outcome::Done | Outcome::Moved { .. } | Outcome::Accepted(_) => Level::Info,
            _ => return,
        };
        self.report(conversation, level, &reply.text);
    }

    /// Ends each action that waits for no more replies. Call this only while nothing covers the overview.
    pub fn end_finished_actions(&mut self, workspace: &Workspace) {
        let connection = workspace.connections();
        let is_finished = |conversation: &mut ConversationId| {
            let mut waited_for = connection.pending().filter_map(conversation_of_step);
            !waited_for.any(|other| other == *conversation)
        };
        for conversation in self.unfinished.extract_if(.., is_finished) {
            let end = if self.carried_out.remove(&conversation) {
                ActionEnd::CarriedOut
            } else {
                ActionEnd::NotDone
            };
            self.overview.end_action(conversation, end, workspace.summaries());
        }
    }

    /// Returns the request to look at the worktrees whose figures are missing or may be out of date.
    pub fn take_inspection(&mut self) -> Option<Request> {
        let wanted = self.overview.take_wanted_inspections();
        (!wanted.is_empty()).then_some(Request::Inspect(wanted))
    }

    /// Returns the running action that Esc stops. That is the chosen row's action, or else the latest one.
    fn stoppable(&self, workspace: &Workspace) -> Option<Stoppable> {
        let running = |conversation: ConversationId| {
            let name = self.acted_on.get(&conversation)?;
            let pending = workspace.connections().pending();
            let work = pending
                .filter(|request| request.conversation() == Some(conversation))
                .find_map(slow_work)?;
            Some(Stoppable {
                conversation,
                description: format!("the {work} of {name}"),
            })
        };
        let latest_first = self.unfinished.iter().rev().copied();
        self.overview
            .chosen_id()
            .into_iter()
            .chain(latest_first)
            .find_map(running)
    }

    /// Returns a request to stop each command that now runs for an action that the user wants to stop.
    fn stop_commands(&mut self, open: &[Summary]) -> Vec<Effect> {
        let mut effects = Vec::new();
        for summary in open.iter().filter(|summary| summary.is_running_shell) {
            if let Some(asked_at) = self.stopping.get_mut(&summary.id)
                && asked_at.replace(summary.last) != Some(summary.last)
            {
                effects.push(Effect::Send(Request::to(summary.id, Command::Cancel)));
            }
        }
        effects
    }

    fn start_action(&mut self, conversation: ConversationId, action: ReadyAction, context: Context) -> Vec<Effect> {
        let Some(summary) = context.workspace.connections().summary(conversation) else {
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
        vec![Effect::Dispatch(Request::to(conversation, action.command()))]
    }
}

struct Stoppable {
    conversation: ConversationId,
    description: String,
}

fn worktree_step(request: &Request) -> Option<&WorktreeStep> {
    match request.action()? {
        Action::Confirmed(ConfirmedAction::Worktree(step)) => Some(step),
        _ => None,
    }
}

/// Names the work that the request does, if that work runs commands that the user can stop.
fn slow_work(request: &Request) -> Option<&'static str> {
    match worktree_step(request) {
        Some(WorktreeStep::Land { .. }) => Some("landing"),
        Some(WorktreeStep::Commit(_)) => Some("commit"),
        Some(WorktreeStep::Push { .. } | WorktreeStep::AskToPush(_)) => Some("pull request"),
        _ => (request.command() == Some(&Command::LandPullRequest)).then_some("pull request"),
    }
}

/// Returns true if the reply shows the review, or says that the branch has landed or that its pull request is done.
fn carries_out_action(request: &Request, reply: &Reply) -> bool {
    match reply.outcome {
        Outcome::Review(_) => true,
        Outcome::Done | Outcome::Moved { .. } => {
            matches!(
                worktree_step(request),
                Some(WorktreeStep::Land { .. } | WorktreeStep::Push { .. })
            )
        }
        _ => false,
    }
}

/// Returns the request's conversation, if the request can be a step of an action.
fn conversation_of_step(request: &Request) -> Option<ConversationId> {
    match request.action()? {
        Action::Command(Command::Close | Command::Cancel) => None,
        Action::Command(_) | Action::Confirmed(_) | Action::SendComments { .. } => request.conversation(),
        _ => None,
    }
}

impl Overlay for OverviewOverlay {
    fn input(&mut self, event: &Event, context: Context) -> Vec<Effect> {
        let open = context.workspace.summaries();
        match self.overview.input(event, context.keymap(), open) {
            OverviewAction::None => Vec::new(),
            OverviewAction::Close
                if let Some(KeyAction::Cancel | KeyAction::Clear) = bound_action(event, context.keymap())
                    && let Some(Stoppable { conversation, .. }) = self.stoppable(context.workspace) =>
            {
                self.stopping.insert(conversation, None);
                self.report(conversation, Level::Info, "Stopping…");
                self.stop_commands(open)
            }
            OverviewAction::Close => vec![Effect::CloseOverlay],
            OverviewAction::Hint(hint) => vec![Effect::Hint(hint)],
            OverviewAction::GoTo(conversation) => vec![Effect::CloseOverlay, Effect::GoTo(conversation)],
            OverviewAction::CloseConversation(conversation) => vec![Effect::CloseConversation(conversation)],
            OverviewAction::EditPlan(conversation, question) => {
                vec![Effect::Run(TerminalCommand::EditPlan(conversation, question))]
            }
            OverviewAction::Attach(conversation, images) => vec![Effect::AttachInOverview(conversation, images)],
            OverviewAction::Answer(conversation, answer) => vec![Effect::Send(Request::to(conversation, answer))],
            OverviewAction::Start(conversation, action) => self.start_action(conversation, action, context),
        }
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, hint: Option<&str>, context: Context) -> Option<Position> {
        let open = context.workspace.summaries();
        let stoppable = self.stoppable(context.workspace);
        self.overview.set_stoppable(stoppable.map(|it| it.description));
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
        self.stop_commands(context.workspace.summaries())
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Keymap;

    #[test]
    fn a_message_about_progress_goes_away_when_the_step_ends_with_a_question() {
        let open = [Summary::sample_in_worktree(1, "one")];
        let id = open[0].id;
        let shows_progress = |overlay: &mut OverviewOverlay| {
            let area = Rect::new(0, 0, 80, 24);
            let mut buffer = Buffer::empty(area);
            overlay
                .overview
                .draw(area, &mut buffer, &Keymap::default(), &open, None);
            let text: String = buffer.content.iter().map(|cell| cell.symbol()).collect();
            text.contains("Landing on main")
        };
        let mut overlay = OverviewOverlay::new(&open);
        overlay.acted_on.insert(id, "api@one".to_owned());
        overlay.report(id, Level::Info, "Landing on main…");
        assert!(shows_progress(&mut overlay));
        let request = Request::to(id, Command::Land);
        overlay.report_reply(
            &request,
            &Reply::confirm("Not landed", String::new(), "Try again", request.clone()),
        );
        assert!(!shows_progress(&mut overlay));
    }
}
