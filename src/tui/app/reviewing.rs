//! Turns the review's actions into requests, and passes the replies back to the review.

use super::state::State;
use crate::model::{Level, PromptId};
use crate::protocol::{Action, Command, ConfirmedAction, Outcome, Reply, Request};
use crate::tui::components::ReviewAction;
use crate::tui::terminal::TerminalCommand;

pub fn apply(state: &mut State, action: ReviewAction) {
    let Some(current) = state.tabs.current() else {
        return state.overlays.close();
    };
    match action {
        ReviewAction::None => {}
        ReviewAction::Close => state.overlays.close(),
        ReviewAction::Save(comments) => {
            _ = state
                .connection
                .send(Request::to(current, Action::SaveComments(comments)))
        }
        ReviewAction::Revert(revert) => _ = state.connection.send(Request::to(current, revert)),
        ReviewAction::Send => {
            state.overlays.close();
            state
                .connection
                .send(Request::to(current, Action::SendComments(PromptId::fresh())));
            if let Some(stored) = state.tabs.stored_draft(current) {
                stored.mark_cleared();
            }
            if let Some(pane) = state.tabs.pane_mut() {
                pane.transcript_mut().follow_end();
            }
        }
        ReviewAction::Edit(path, line) => {
            let file = state
                .summary()
                .map(|summary| summary.project.path().join(path.as_path()));
            state
                .commands
                .extend(file.map(|file| TerminalCommand::EditFile(file, line)));
        }
    }
}

pub fn reload(state: &mut State) {
    if let Some(current) = state.tabs.current()
        && let Some(review) = state.overlays.review()
    {
        state
            .connection
            .send(Request::to(current, Command::Diff(review.scope())));
    }
}

/// Handles a reply that is for the open review. Returns any other reply.
pub fn take_reply(state: &mut State, request: &Request, reply: Reply) -> Option<Reply> {
    let is_here = request.conversation() == state.tabs.current();
    let (Some(review), Some(action), true) = (state.overlays.review(), request.action(), is_here) else {
        return Some(reply);
    };
    match (action, reply.outcome) {
        (Action::Command(Command::Diff(_)), Outcome::Review(newer)) => review.reload(*newer),
        (Action::Command(Command::Diff(_)), Outcome::Done) => {
            state.overlays.close();
            state.tabs.note(Level::Info, &reply.text);
        }
        (Action::Confirmed(ConfirmedAction::Revert(_)), Outcome::Done) => {
            state.tabs.note(Level::Info, &reply.text);
            review.say(reply.text);
            reload(state);
        }
        (_, Outcome::Failed) if request.typed_text().is_none() => review.say(reply.text),
        (_, outcome) => return Some(Reply { outcome, ..reply }),
    }
    None
}
