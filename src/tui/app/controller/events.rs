//! Passes each server event to the parts of the terminal's state that the event affects.

use tokio::time::Instant;

use super::searching::is_search;
use super::{App, Phase};
use crate::client::{ConnectionEvent, MachineEvent, MachineId};
use crate::config::KeyAction;
use crate::model::{ConversationId, Level, Summary};
use crate::protocol::{Action, Outcome, Reply, Request, ShutdownReason};
use crate::tui::app::attention;
use crate::tui::app::overlay::Change;
use crate::tui::app::search_state::SearchState;
use crate::tui::app::short_paths::ShortPaths;
use crate::tui::components::{Opener, may_be_answer};
use crate::tui::terminal::TerminalCommand;

impl App {
    pub(super) fn on_machine_event(&mut self, event: MachineEvent) {
        match event {
            MachineEvent::Server(machine, event) => self.on_server_event(machine, event),
            MachineEvent::Link(machine) => self.on_link_change(machine),
        }
        self.advance();
    }

    fn on_server_event(&mut self, machine: MachineId, mut event: ConnectionEvent) {
        let remote = self.workspace.connections().remote(machine);
        let paths = remote
            .and_then(|remote| remote.info())
            .map_or(&self.setup.paths, |info| &info.paths);
        ShortPaths::new(paths, remote.map(|remote| remote.host()), self.workspace.summaries()).apply_to(&mut event);
        match event {
            ConnectionEvent::Snapshot { previous, greeting } => {
                self.on_snapshot(machine, &previous);
                if machine == MachineId::Local {
                    self.greet(greeting);
                }
                self.recover_drafts();
            }
            ConnectionEvent::Summary { conversation, previous } => self.on_summary(conversation, previous.as_deref()),
            ConnectionEvent::Closed { summary, reason } => {
                self.on_closed(&summary);
                self.tell_overlay(Change::Summaries);
                self.workspace.add_notice(Level::Warning, &reason.unwrap_or_default());
            }
            ConnectionEvent::Active {
                conversation,
                by_you: false,
            } => self.on_switch_elsewhere(conversation),
            ConnectionEvent::Details(conversation) if Some(conversation) == self.workspace.current() => {
                // The details include the agent's slash commands, which may have changed. No other completions depend
                // on the details, so refresh only if the draft starts with a slash.
                if self.workspace.composer().editor().text().starts_with('/') {
                    self.completer.refresh(&self.workspace, &self.setup);
                }
            }
            ConnectionEvent::Entry { conversation, entry } => {
                for transcript in self
                    .workspace
                    .shown_transcripts(conversation, self.overlays.previewed_pane())
                {
                    transcript.put(entry.clone());
                }
            }
            ConnectionEvent::Append {
                conversation,
                seq,
                text,
            } => {
                for transcript in self
                    .workspace
                    .shown_transcripts(conversation, self.overlays.previewed_pane())
                {
                    transcript.append(seq, &text);
                }
            }
            ConnectionEvent::Notice { conversation, text } => self.show_notice(Some(conversation), &text),
            ConnectionEvent::Inspected {
                conversation,
                readiness,
            } => {
                if let Some(overview) = self.overlays.overview_mut() {
                    overview.record_readiness(conversation, readiness, self.workspace.summaries());
                }
            }
            ConnectionEvent::Offer { conversation, reply } => {
                self.on_reply(&Request::to(conversation, Action::Focus), reply, Opener::Friday)
            }
            ConnectionEvent::File { .. } => {}
            ConnectionEvent::SearchProgress(percent) => self.search.on_progress(percent),
            ConnectionEvent::Reply { number, request, reply } if is_search(&request) => {
                self.on_search_reply(number, &request, reply)
            }
            ConnectionEvent::Reply { number, request, reply } => {
                let opener = self.opener_of_reply(number, &request);
                self.typeahead.settle_dialog(number, &reply.outcome, Instant::now());
                self.typeahead.on_reply(number);
                if request.is_switch() && !matches!(reply.outcome, Outcome::Moved { .. }) {
                    self.typeahead.on_failed_move(self.workspace.has_draft());
                }
                self.on_reply(&request, reply, opener);
                if machine != MachineId::Local {
                    self.workspace.machines_mut().save_outbox();
                }
            }
            ConnectionEvent::Shutdown(ShutdownReason::Stopped) if machine == MachineId::Local => {
                self.phase = Phase::Stopped
            }
            ConnectionEvent::Lost { unanswered } => {
                for request in unanswered {
                    if request.is_switch() {
                        self.typeahead.mark_misdirected();
                    }
                    if is_search(&request) {
                        self.search = SearchState::Idle;
                    }
                    if let Some(overview) = self.overlays.overview_mut() {
                        let lost = format!(
                            "Lost the connection to {} before it answered.",
                            self.workspace.peer_name(machine)
                        );
                        overview.report_reply(&request, &Reply::failed(lost));
                    }
                    self.workspace.report_unanswered(&request);
                }
            }
            ConnectionEvent::Active { .. }
            | ConnectionEvent::Details(_)
            | ConnectionEvent::Health
            | ConnectionEvent::Deleted(_)
            | ConnectionEvent::Shutdown(_) => {}
        }
    }

    /// Decides whether the user's next keys are meant for the dialog or for the draft. The result matters only if the
    /// reply to this request is a dialog.
    fn opener_of_reply(&self, number: u64, request: &Request) -> Opener {
        if self.workspace.has_draft() && !self.typeahead.waits_for(number) {
            // The user has stopped waiting for the reply, and has gone on to type a prompt.
            Opener::Friday
        } else if request.is_switch() {
            Opener::Switch
        } else if may_be_answer(&self.typeahead.text()) {
            Opener::User
        } else {
            Opener::Friday
        }
    }

    /// Updates the terminal after the server has sent a snapshot of its state. `previous` lists the conversations that
    /// were open before the snapshot.
    fn on_snapshot(&mut self, machine: MachineId, previous: &[Summary]) {
        for summary in previous {
            if self.workspace.connections().summary(summary.id).is_none() {
                self.on_closed(summary);
            } else if self.phase == Phase::Running && machine != MachineId::Local {
                self.on_summary(summary.id, Some(summary));
            }
        }
        self.tell_overlay(Change::Summaries);
        // Reload the transcript before showing the server's greeting, so that the greeting appears below any entries
        // that a restarted server has added.
        self.workspace.reload_shown(machine, self.overlays.previewed_pane());
    }

    fn on_summary(&mut self, conversation: ConversationId, previous: Option<&Summary>) {
        self.tell_overlay(Change::Summaries);
        if self.workspace.current() != Some(conversation) {
            self.workspace.machines_mut().update_hidden_pane(conversation);
        } else if self.workspace.is_watched() {
            return;
        }
        if let Some(previous) = previous
            && let Some(summary) = self.workspace.connections().summary(conversation)
            && let Some(text) = attention::notification(previous, summary, self.workspace.summaries())
        {
            self.commands.push_back(TerminalCommand::Notify(text));
        }
    }

    /// Removes the state of a closed conversation. If that conversation was on screen and a new conversation has
    /// replaced it, shows the new conversation.
    fn on_closed(&mut self, old: &Summary) {
        self.overlays.drop_waiting_for(old.id);
        if self.workspace.current() != Some(old.id) {
            return self.workspace.close(old.id);
        }
        let has_same_tab = |new: &&Summary| new.position == old.position && new.project.id == old.project.id;
        let successor = self.workspace.summaries().iter().find(has_same_tab);
        let is_successor_new = successor.is_some_and(|successor| successor.title.is_none());
        let successor = successor.map(|successor| successor.id);
        if let Some(successor) = successor
            && is_successor_new
        {
            self.workspace.machines_mut().move_draft(old.id, successor);
        } else if !self.typeahead.is_moving() {
            // The user did not ask to leave, so the text that they are typing was meant for the closed conversation.
            // Make the next Enter show a warning, instead of sending that text to another conversation.
            self.typeahead.on_failed_move(self.workspace.has_draft());
        }
        self.workspace.close(old.id);
        self.completer.close();
        // A hint about the closed conversation, or about leaving it, is no longer true.
        self.hints.clear();
        if let Some(successor) = successor {
            self.show(successor);
        }
    }

    /// Tells the user that another client has made `conversation` active, and which key opens that conversation.
    fn on_switch_elsewhere(&mut self, conversation: ConversationId) {
        let open = self.workspace.summaries();
        let Some(index) = open.iter().position(|summary| summary.id == conversation) else {
            return;
        };
        if self.workspace.current().is_some_and(|current| current != conversation) {
            let action = if index < 9 {
                KeyAction::Tab(index as u8 + 1)
            } else {
                KeyAction::Picker
            };
            let key = self.setup.keymap().label(action);
            self.hints.show(format!(
                "Switched to {} in another client. Press {key} to open it here.",
                open[index].label(open)
            ));
        }
    }
}
