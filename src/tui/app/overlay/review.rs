//! Implements `Overlay` for the review of changed files. It turns the user's actions into requests, and passes the
//! server's replies to the review.

use crossterm::event::Event;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use tokio::time::Instant;

use super::interface::{Change, Context, Overlay};
use crate::model::{ConversationId, PromptId, Review};
use crate::protocol::{Action, Command, ConfirmedAction, Outcome, Reply, Request};
use crate::tui::app::effect::Effect;
use crate::tui::components::{ReviewAction, ReviewScreen};
use crate::tui::terminal::{Program, TerminalCommand};

pub struct ReviewOverlay {
    screen: ReviewScreen,
    /// The conversation whose changes are shown. If the review was opened from the overview, that conversation is not
    /// the one on screen.
    conversation: ConversationId,
}

impl ReviewOverlay {
    pub fn new(conversation: ConversationId, review: Review) -> Self {
        Self {
            screen: ReviewScreen::new(review),
            conversation,
        }
    }

    fn request_new_diff(&self) -> Effect {
        Effect::Send(Request::to(self.conversation, Command::Diff(self.screen.scope())))
    }
}

impl Overlay for ReviewOverlay {
    fn input(&mut self, event: &Event, context: Context) -> Vec<Effect> {
        let Some(summary) = context.workspace.connections().summary(self.conversation) else {
            return vec![Effect::CloseOverlay];
        };
        let send = |action: Action| Effect::Send(Request::to(summary.id, action));
        match self.screen.input(event, context.keymap()) {
            ReviewAction::None => Vec::new(),
            ReviewAction::Close => vec![Effect::CloseOverlay],
            ReviewAction::Save(comments) => {
                let replaces = self.screen.selection();
                vec![send(Action::SaveComments { comments, replaces })]
            }
            ReviewAction::Revert(revert) => vec![send(revert.into())],
            ReviewAction::Send => {
                let action = Action::SendComments {
                    prompt: PromptId::fresh(),
                    selection: self.screen.selection(),
                };
                let mut effects = vec![Effect::CloseOverlay, send(action)];
                if context.workspace.current() == Some(self.conversation) {
                    effects.push(Effect::ScrollToEnd);
                }
                effects
            }
            ReviewAction::Edit { path, line } => {
                let editor = Program::Editor { path, line };
                vec![Effect::Run(TerminalCommand::Program(summary.id, editor))]
            }
        }
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _hint: Option<&str>, context: Context) -> Option<Position> {
        self.screen.draw(area, buffer, context.keymap())
    }

    fn after_draw(&mut self) -> bool {
        self.screen.after_draw();
        false
    }

    fn deadline(&self, drawn_at: Instant) -> Option<Instant> {
        self.screen.armed_at().filter(|at| *at > drawn_at)
    }

    fn on_change(&mut self, change: Change, context: Context) -> Vec<Effect> {
        match change {
            Change::Summaries => match context.workspace.connections().summary(self.conversation) {
                Some(_) => Vec::new(),
                None => vec![Effect::CloseOverlay],
            },
            Change::FileEdited { error } => {
                if let Some(error) = error {
                    self.screen.say(format!("{error:#}"));
                }
                vec![self.request_new_diff()]
            }
        }
    }

    fn on_reply(
        &mut self,
        request: &Request,
        reply: Reply,
        effects: &mut Vec<Effect>,
        _context: Context,
    ) -> Option<Reply> {
        let is_here = request.conversation() == Some(self.conversation);
        let Some(action) = request.action().filter(|_| is_here) else {
            return Some(reply);
        };
        match (action, reply.outcome) {
            (Action::Command(Command::Diff(_)), Outcome::Review(newer)) => self.screen.reload(*newer),
            (Action::Command(Command::Diff(_)), Outcome::Done) => {
                effects.extend([Effect::CloseOverlay, Effect::Notice(reply.text)])
            }
            (Action::Confirmed(ConfirmedAction::Revert(_)), Outcome::Done) => {
                effects.push(Effect::Notice(reply.text.clone()));
                effects.push(self.request_new_diff());
                self.screen.say(reply.text);
            }
            (_, Outcome::Failed) if request.typed_text().is_none() => self.screen.say(reply.text),
            (_, outcome) => return Some(Reply { outcome, ..reply }),
        }
        None
    }
}
