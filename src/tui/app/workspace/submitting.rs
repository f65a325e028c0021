//! Turns the draft on screen into a request.

use super::Workspace;
use crate::config::Keymap;
use crate::model::{Level, Timing};
use crate::protocol::{Action, Command, Outcome, Request};
use crate::tui::app::effect::Effect;
use crate::tui::components::ComposerAction;
use crate::tui::terminal::{Program, TerminalCommand};

impl Workspace {
    /// Submits the draft after the user pressed Enter, or the steer key if `timing` is `AtOnce`. Returns an effect for
    /// the caller to apply, if there is any.
    pub fn submit(&mut self, timing: Timing, keymap: &Keymap) -> Option<Effect> {
        let editor = self.composer().editor();
        if !editor.text().trim().is_empty() {
            let action = match self.composer_mut().submit(keymap) {
                ComposerAction::Send(Action::Prompt(prompt)) if timing == Timing::AtOnce => {
                    ComposerAction::Send(Command::Steer(Some(prompt)).into())
                }
                action => action,
            };
            return self.apply_composer_action(action, keymap);
        }
        if timing == Timing::AtOnce {
            self.send(Command::Steer(None));
        } else if editor.is_shell() {
            self.composer_mut().editor_mut().take();
            return Some(Effect::Run(TerminalCommand::Program(self.current?, Program::Shell)));
        } else {
            self.follow_end();
        }
        None
    }

    /// Carries out an action that the composer returned for a key press. Returns an effect for the caller to apply, if
    /// there is any.
    pub fn apply_composer_action(&mut self, action: ComposerAction, keymap: &Keymap) -> Option<Effect> {
        let current = self.current?;
        match action {
            ComposerAction::None => None,
            ComposerAction::Hint(hint) => Some(Effect::Hint(hint)),
            ComposerAction::EditPlan(question) => Some(Effect::Run(TerminalCommand::EditPlan(current, question))),
            ComposerAction::Refuse(reply) => {
                self.follow_end();
                match reply.outcome {
                    Outcome::NotACommand(prompt) => {
                        self.restore_unknown_command(current, &prompt.text, &reply.text, keymap)
                    }
                    _ => self.add_notice(Level::Error, &reply.text),
                }
                None
            }
            ComposerAction::Send(action) => {
                let is_answer = matches!(action, Action::Answer { .. });
                let request = Request::to(current, action);
                self.machines.discard_submitted_draft(&request);
                if !is_answer {
                    self.follow_end();
                }
                Some(Effect::Dispatch(
                    self.switch_across_machines(&request).unwrap_or(request),
                ))
            }
        }
    }

    /// Returns the request that replaces a typed `/project` command, if the server of the tab on screen cannot know
    /// what the command means. That is so for `/project devbox:api`, and for `/project -` after a change of machine.
    fn switch_across_machines(&self, typed: &Request) -> Option<Request> {
        match typed.command()? {
            Command::Project(query) => self.connections().project_request(query, self.current),
            Command::PreviousProject => {
                let previous = self.previous_project()?;
                let is_local = previous.host().is_none() && self.remote().is_none();
                (!is_local).then(|| Request::switch(&previous.shown))
            }
            _ => None,
        }
    }
}
