//! Implements `Overlay` for the overview, which lists all open conversations.

use std::time::Duration;

use crossterm::event::Event;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use tokio::time::Instant;

use super::interface::{Change, Context, Overlay};
use crate::protocol::{Command, Reply, Request};
use crate::tui::app::effect::Effect;
use crate::tui::components::{Overview, OverviewAction, Pane, Visibility};
use crate::tui::terminal::TerminalCommand;

impl Overlay for Overview {
    fn input(&mut self, event: &Event, context: Context) -> Vec<Effect> {
        match Overview::input(self, event, context.keymap(), context.workspace.summaries()) {
            OverviewAction::None => Vec::new(),
            OverviewAction::Close => vec![Effect::CloseOverlay],
            OverviewAction::Hint(hint) => vec![Effect::Hint(hint)],
            OverviewAction::GoTo(conversation) => vec![Effect::CloseOverlay, Effect::GoTo(conversation)],
            OverviewAction::CloseConversation(conversation) => vec![Effect::CloseConversation(conversation)],
            OverviewAction::EditPlan(conversation, question) => {
                vec![Effect::Run(TerminalCommand::EditPlan(conversation, question))]
            }
            OverviewAction::Answer(conversation, answer) => vec![Effect::Send(Request::to(conversation, answer))],
        }
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, hint: Option<&str>, context: Context) -> Option<Position> {
        Overview::draw(
            self,
            area,
            buffer,
            context.keymap(),
            context.workspace.summaries(),
            hint,
        )
    }

    fn after_draw(&mut self) -> bool {
        self.pane_mut().is_some_and(|pane| pane.after_draw(Visibility::Visible))
    }

    fn deadline(&self, drawn_at: Instant) -> Option<Instant> {
        // Redraw every second, because the table shows how long each conversation has been in its current state.
        let next_second = drawn_at + Duration::from_secs(1);
        let change = self.pane().and_then(|pane| pane.composer().next_change(drawn_at));
        Some(change.unwrap_or(next_second))
    }

    fn on_change(&mut self, change: Change, context: Context) -> Vec<Effect> {
        if let Change::Summaries = change {
            self.update(context.workspace.summaries());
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
        self.pane_mut()
    }
}
