//! Reports requests that failed or got no reply, and restores their text to the editor.
//!
//! A late reply is shown in the conversation that made the request, even if the user has switched to another
//! conversation.

use super::Workspace;
use crate::client::MachineId;
use crate::config::{KeyAction, Keymap};
use crate::model::{ConversationId, Draft, Level, PromptId, QuestionId, Response};
use crate::protocol::{Action, Command, Request, Target, Text, parse_input};
use crate::tui::app::hints::Hints;

impl Workspace {
    /// Returns the conversation that the reply to `request` is about, if this terminal has a pane for it.
    pub fn known_subject(&self, request: &Request) -> Option<ConversationId> {
        subject(request).filter(|conversation| self.machines.pane(*conversation).is_some())
    }

    /// Adds the text of a reply to the transcript that the reply is about.
    pub fn show_reply(&mut self, request: &Request, level: Level, text: &str) {
        self.add_notice_in(subject(request), level, text);
    }

    /// Restores text that was refused as an unknown command to the editor, and shows why it was refused.
    pub fn restore_unknown_command(
        &mut self,
        conversation: ConversationId,
        typed: &str,
        reason: &str,
        keymap: &Keymap,
    ) {
        if let Some(pane) = self.machines.pane_mut(conversation) {
            pane.composer_mut().restore_unknown_command(typed);
            self.machines.save_drafts();
        }
        let send = keymap.label(KeyAction::Send);
        let text = format!("{reason}\nPress {send} again to send your text as a prompt.");
        self.add_notice_in(Some(conversation), Level::Error, &text);
    }

    /// Puts `command` into the conversation's editor. A draft that was there goes to the editor's history.
    pub fn edit_command(&mut self, conversation: ConversationId, command: &str) {
        let Some(pane) = self.machines.open_pane(conversation) else {
            return;
        };
        let composer = pane.composer_mut();
        let draft = composer.editor_mut().draft();
        if !draft.text.is_empty() {
            composer.history_mut().add(draft);
        }
        composer.editor_mut().set_draft(&Draft::prompt(command));
        self.machines.save_drafts();
    }

    pub fn on_failure(&mut self, request: &Request, reason: &str, hints: &mut Hints) {
        match request {
            Request::To(Target::Conversation(conversation), action) => {
                self.on_action_failure(request, *conversation, action, reason, hints)
            }
            // The terminal sends these requests automatically, so their failure matters to the user only if the
            // conversation is still on screen. The terminal subscribes to exactly the conversations on screen.
            Request::Read { conversation, .. } | Request::View(Some(conversation)) => {
                if self
                    .connections()
                    .of(*conversation)
                    .subscriptions()
                    .contains(conversation)
                {
                    hints.show(reason);
                }
            }
            _ => self.show_reply(request, Level::Error, reason),
        }
    }

    fn on_action_failure(
        &mut self,
        request: &Request,
        conversation: ConversationId,
        action: &Action,
        reason: &str,
        hints: &mut Hints,
    ) {
        let pane = self.machines.open_pane(conversation);
        if let Some(unsent) = draft_to_restore(request) {
            match pane {
                Some(pane) => {
                    pane.composer_mut().editor_mut().prepend(&unsent);
                    pane.transcript_mut().add_notice(Level::Error, reason);
                    self.machines.save_drafts();
                }
                // The conversation has closed. Show the unsent text in a notice, because it must not go into another
                // conversation's draft.
                None => self.add_notice(Level::Error, &format!("{reason}\n{}", unsent.text)),
            }
            return;
        }
        match (action, pane) {
            (Action::SaveDraft(draft), None) => self.show_lost_draft(&draft.text),
            (Action::SaveDraft(draft), Some(_)) => {
                self.machines.on_save_failed(conversation, draft);
                hints.show(format!("The draft is not saved. {reason}"));
            }
            (
                Action::Answer {
                    question,
                    response: Response::Text { text, .. } | Response::WithWords { text, .. },
                },
                _,
            ) => {
                self.restore_answer(conversation, *question, text);
                // The reason why a host is offline is too long for a hint.
                if self.summary().is_some_and(|summary| summary.is_offline) {
                    self.show_reply(request, Level::Error, reason);
                } else {
                    hints.show(reason);
                }
            }
            // Put the user's version of the plan into the draft, so that the user can still send it as part of their
            // answer.
            (Action::EditPlan { question, plan }, _) => {
                let answer = format!("Yes, but follow my version of the plan instead:\n\n{}", plan.trim_end());
                self.restore_answer(conversation, *question, &answer);
                self.add_notice_in(Some(conversation), Level::Warning, reason);
                hints.show("Your version of the plan is in the conversation's draft.");
            }
            (
                Action::Answer { .. } | Action::Unqueue | Action::LastAnswer | Action::Command(Command::Steer(None)),
                _,
            ) => hints.show(reason),
            (Action::LoadDraft | Action::Wake | Action::Focus, None) => {}
            _ => self.show_reply(request, Level::Error, reason),
        }
    }

    fn restore_answer(&mut self, conversation: ConversationId, question: QuestionId, text: &str) {
        match self.machines.open_pane(conversation) {
            Some(pane) => {
                pane.composer_mut().restore_answer(question, text);
                self.machines.save_drafts();
            }
            None => self.show_lost_draft(text),
        }
    }

    /// Returns the name that messages use for a machine's server.
    pub fn peer_name(&self, machine: MachineId) -> &str {
        let remote = self.connections().remote(machine);
        remote.map_or("Friday's background process", |remote| remote.host().as_str())
    }

    /// Warns that the connection was lost before `request` had a reply, if the user typed that request.
    pub fn report_unanswered(&mut self, request: &Request) {
        let typed = match request.action() {
            Some(command @ Action::Command(_)) => {
                let pane = request
                    .conversation()
                    .and_then(|conversation| self.machines.pane(conversation));
                let history = pane.map_or(&[][..], |pane| pane.composer().history().entries());
                let is_this_command =
                    |draft: &&Draft| parse_input(&draft.text, PromptId(0)).is_ok_and(|action| action == *command);
                history
                    .iter()
                    .find(is_this_command)
                    .map_or("a command", |draft| &draft.text)
            }
            _ => {
                let Some(text) = request.typed_text() else { return };
                text
            }
        };
        let peer = self.peer_name(self.connections().machine_of(request));
        let warning = format!("Lost the connection to {peer} before it answered {typed}");
        self.add_notice_in(request.conversation(), Level::Warning, &warning);
    }
}

fn subject(request: &Request) -> Option<ConversationId> {
    match request.subject() {
        Some(Target::Conversation(conversation)) => Some(*conversation),
        _ => None,
    }
}

/// Returns the text that goes back into the editor if `request` fails.
fn draft_to_restore(request: &Request) -> Option<Draft> {
    match request.description().text {
        Text::ShellCommand(command) => Some(Draft {
            text: command.to_owned(),
            is_shell: true,
        }),
        Text::Prompt(prompt) => Some(Draft::prompt(&prompt.text)),
        Text::None | Text::FirstPrompt(_) | Text::GeneratedPrompt(_) | Text::Answer(_) | Text::Draft(_) => None,
    }
}
