//! Implements `Overlay` for the review of changed files. It turns the user's actions into requests, and passes the
//! server's replies to the review.

use crossterm::event::Event;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use tokio::time::Instant;

use super::interface::{Change, Context, Overlay};
use crate::model::PromptId;
use crate::protocol::{Action, Command, ConfirmedAction, Outcome, Reply, Request};
use crate::tui::app::effect::Effect;
use crate::tui::components::{ReviewAction, ReviewScreen};
use crate::tui::terminal::TerminalCommand;

impl Overlay for ReviewScreen {
    fn input(&mut self, event: &Event, context: Context) -> Vec<Effect> {
        let Some(summary) = context.workspace.summary() else {
            return vec![Effect::CloseOverlay];
        };
        let send = |action: Action| Effect::Send(Request::to(summary.id, action));
        match ReviewScreen::input(self, event, context.keymap()) {
            ReviewAction::None => Vec::new(),
            ReviewAction::Close => vec![Effect::CloseOverlay],
            ReviewAction::Save(comments) => vec![send(Action::SaveComments(comments))],
            ReviewAction::Revert(revert) => vec![send(revert.into())],
            ReviewAction::Send => vec![
                Effect::CloseOverlay,
                send(Action::SendComments(PromptId::fresh())),
                Effect::ScrollToEnd,
            ],
            ReviewAction::Edit { path, line } => {
                let file = summary.project.path().join(path.as_path());
                vec![Effect::Run(TerminalCommand::EditFile { file, line })]
            }
        }
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _hint: Option<&str>, context: Context) -> Option<Position> {
        ReviewScreen::draw(self, area, buffer, context.keymap())
    }

    fn after_draw(&mut self) -> bool {
        ReviewScreen::after_draw(self);
        false
    }

    fn deadline(&self, drawn_at: Instant) -> Option<Instant> {
        self.armed_at().filter(|at| *at > drawn_at)
    }

    fn on_change(&mut self, change: Change, context: Context) -> Vec<Effect> {
        match change {
            Change::Summaries => Vec::new(),
            Change::ShownConversationClosed => vec![Effect::CloseOverlay],
            Change::FileEdited { error } => {
                if let Some(error) = error {
                    self.say(format!("{error:#}"));
                }
                Vec::from_iter(request_new_diff(self, context))
            }
        }
    }

    fn on_reply(
        &mut self,
        request: &Request,
        reply: Reply,
        effects: &mut Vec<Effect>,
        context: Context,
    ) -> Option<Reply> {
        let is_here = request.conversation() == context.workspace.current();
        let Some(action) = request.action().filter(|_| is_here) else {
            return Some(reply);
        };
        match (action, reply.outcome) {
            (Action::Command(Command::Diff(_)), Outcome::Review(newer)) => self.reload(*newer),
            (Action::Command(Command::Diff(_)), Outcome::Done) => {
                effects.extend([Effect::CloseOverlay, Effect::Notice(reply.text)])
            }
            (Action::Confirmed(ConfirmedAction::Revert(_)), Outcome::Done) => {
                effects.push(Effect::Notice(reply.text.clone()));
                effects.extend(request_new_diff(self, context));
                self.say(reply.text);
            }
            (_, Outcome::Failed) if request.typed_text().is_none() => self.say(reply.text),
            (_, outcome) => return Some(Reply { outcome, ..reply }),
        }
        None
    }
}

fn request_new_diff(review: &ReviewScreen, context: Context) -> Option<Effect> {
    let request = Request::to(context.workspace.current()?, Command::Diff(review.scope()));
    Some(Effect::Send(request))
}
