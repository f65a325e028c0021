//! Decides what each key does while no overlay is open.

use crossterm::event::{KeyCode, KeyEvent};
use tokio::time::Instant;

use super::App;
use crate::config::KeyAction;
use crate::model::{Summary, Timing};
use crate::protocol::{Action, Command, JobsCommand, Request, is_own_command};
use crate::tui::app::overlay::menus;
use crate::tui::app::presses::{ClearAction, IdleCancelAction, Work};
use crate::tui::components::{Completion, TranscriptView};
use crate::tui::render::Direction;
use crate::tui::terminal::TerminalCommand;
use crate::tui::typing::printable;

impl App {
    pub(super) fn handle_key(&mut self, key: KeyEvent) {
        if self.completer.key(key, &mut self.workspace, &self.setup) {
            return;
        }
        if self.search_key(key) {
            return;
        }
        let is_send = self.setup.keymap().action(key) == Some(KeyAction::Send);
        let is_empty_prompt = !self.workspace.has_draft() && !self.workspace.composer().editor().is_shell();
        if is_send && is_empty_prompt && self.host_that_is_down().is_some() {
            return self.reconnect();
        }
        let is_cancel = self.setup.keymap().action(key) == Some(KeyAction::Cancel);
        if is_cancel && self.has_waiting_prompt() {
            return self.cancel_work();
        }
        if is_cancel && let Some(host) = self.awaited_host() {
            self.workspace.machines_mut().abandon_switches();
            return self.hints.show(format!("Stopped waiting for {host}."));
        }
        let completion = self.completer.take();
        let keymap = self.setup.keymap();
        let workspace = &mut self.workspace;
        if let Some(action) = workspace.composer_mut().question_key(key, keymap) {
            let effect = workspace.apply_composer_action(action, keymap);
            return self.apply(effect);
        }
        if workspace.composer_mut().shell_key(key, keymap) {
            return;
        }
        let swaps_send_and_steer = self.setup.config.steer_on_enter
            && workspace.has_draft()
            && workspace.summary().is_some_and(Summary::has_turn);
        match keymap.action(key) {
            Some(KeyAction::Picker) => self.open_picker(),
            Some(KeyAction::Overview) => self.open_overview(),
            Some(KeyAction::NewConversation) => self.send_here_and_pause_keys(Command::New(None)),
            Some(KeyAction::NextTab) => self.focus(self.workspace.next_tab()),
            Some(KeyAction::Tab(number)) => {
                let tab = workspace.summaries().get(usize::from(number) - 1).map(|tab| tab.id);
                self.focus(tab);
            }
            Some(KeyAction::Send) if workspace.composer().editor().wants_new_line() => {
                workspace.composer_mut().editor_mut().continue_on_new_line()
            }
            Some(KeyAction::Send) if swaps_send_and_steer => self.submit(Timing::AtOnce),
            Some(KeyAction::Steer) if swaps_send_and_steer => self.submit(Timing::InTurn),
            Some(KeyAction::Send) => self.submit(Timing::InTurn),
            Some(KeyAction::Steer) => self.submit(Timing::AtOnce),
            Some(KeyAction::Newline) => workspace.composer_mut().editor_mut().insert("\n"),
            Some(KeyAction::Cancel) if workspace.is_busy() => workspace.send(Command::Cancel),
            Some(KeyAction::Cancel) => self.cancel_when_idle(),
            Some(KeyAction::End) => workspace.follow_end(),
            Some(KeyAction::Clear) if workspace.has_draft() => {
                workspace.composer_mut().clear_draft();
                self.presses.on_draft_cleared(Instant::now());
            }
            Some(KeyAction::Clear) => self.clear_on_empty_draft(),
            Some(KeyAction::Quit) if !workspace.has_draft() => self.quit(),
            Some(KeyAction::ScrollUp) => self.scroll(|page| -page),
            Some(KeyAction::ScrollDown) => self.scroll(|page| page),
            Some(KeyAction::Top) => workspace.move_view(TranscriptView::go_to_top),
            Some(KeyAction::PreviousPrompt) => workspace.move_view(|view| view.go_to_prompt(Direction::Backward)),
            Some(KeyAction::NextPrompt) => workspace.move_view(|view| view.go_to_prompt(Direction::Forward)),
            Some(KeyAction::Details) => workspace.move_view(TranscriptView::toggle_details),
            Some(KeyAction::Help) => self.open_help(),
            Some(KeyAction::Recall) => self
                .overlays
                .open(menus::history(workspace.composer().history().entries())),
            Some(KeyAction::Editor) => self.commands.push_back(TerminalCommand::EditDraft),
            Some(KeyAction::Copy) => workspace.send(Action::LastAnswer),
            Some(KeyAction::CopyCode) => self.copy_code(),
            Some(KeyAction::PasteImage) => self
                .commands
                .extend(workspace.current().map(TerminalCommand::PasteImage)),
            Some(KeyAction::Dismiss) => workspace.send(Action::DropOutputs),
            Some(KeyAction::NextMode) => workspace.send(Action::NextMode),
            Some(KeyAction::Model) => self.send_here_and_pause_keys(Command::Model(None)),
            Some(KeyAction::Suspend) => {
                workspace.machines_mut().save_drafts();
                self.commands.push_back(TerminalCommand::Suspend);
            }
            None if is_empty_prompt && printable(key) == Some('?') => self.open_help(),
            Some(KeyAction::Quit | KeyAction::Focus) | None => self.edit(key, completion),
        }
    }

    fn clear_on_empty_draft(&mut self) {
        let is_running = self
            .workspace
            .summary()
            .is_some_and(|summary| summary.has_turn() || summary.is_running_shell);
        // Work on a host that is offline cannot be stopped, so the key offers to quit there.
        let is_offline = self.workspace.summary().is_some_and(|summary| summary.is_offline);
        let work = if (is_running || self.has_waiting_prompt()) && !is_offline {
            Work::Running
        } else {
            Work::Idle
        };
        let label = |action| self.setup.keymap().label(action);
        match self.presses.clear_on_empty_draft(work, Instant::now()) {
            ClearAction::StopWork => self.cancel_work(),
            ClearAction::KeepWork => self.hints.show(format!(
                "The draft is cleared. To stop the work too, press {}.",
                label(KeyAction::Cancel)
            )),
            ClearAction::AskToQuit => self
                .hints
                .show(format!("Press {} again to quit.", label(KeyAction::Clear))),
            ClearAction::Quit => self.quit(),
        }
    }

    fn cancel_when_idle(&mut self) {
        self.workspace.follow_end();
        let has_entries = self.workspace.summary().is_some_and(|summary| summary.last > 0);
        match self.presses.cancel_when_idle() {
            IdleCancelAction::AskToRewind if has_entries => {
                let key = self.setup.keymap().label(KeyAction::Cancel);
                self.hints
                    .show(format!("Press {key} again to go back to an earlier prompt."));
            }
            IdleCancelAction::AskToRewind => {}
            IdleCancelAction::Rewind => self.send_here_and_pause_keys(Command::Rewind(None)),
        }
    }

    fn send_here_and_pause_keys(&mut self, action: impl Into<Action>) {
        if let Some(current) = self.workspace.current() {
            self.send_and_pause_keys(Request::to(current, action));
        }
    }

    fn copy_code(&mut self) {
        let blocks = self
            .workspace
            .pane_mut()
            .map(|pane| pane.transcript_mut().code_blocks());
        match &blocks.unwrap_or_default()[..] {
            [] => self
                .hints
                .show("There is no code block to copy on the screen or just above it."),
            [only] => self.apply([menus::copy_code(only)]),
            several => self.overlays.open(menus::code_blocks(several)),
        }
    }

    fn edit(&mut self, key: KeyEvent, completion: Option<Completion>) {
        let was_used = self.workspace.composer_mut().editor_mut().key(key);
        if !matches!(key.code, KeyCode::Up | KeyCode::Down) {
            return self.completer.offer(completion, &self.workspace, &self.setup);
        }
        if was_used {
            return;
        }
        let has_queue = self.workspace.summary().is_some_and(|summary| summary.queued > 0);
        if key.code == KeyCode::Up && has_queue && !self.workspace.has_draft() {
            self.send_here_and_pause_keys(Action::Unqueue);
        } else if key.code == KeyCode::Down && self.workspace.down_lists_jobs() {
            self.send_here_and_pause_keys(Command::Jobs(JobsCommand::List));
        } else {
            self.workspace.composer_mut().browse_history(key.code);
        }
    }

    fn submit(&mut self, timing: Timing) {
        let editor = self.workspace.composer().editor();
        let is_command = !editor.is_shell() && is_own_command(editor.text());
        let is_switching = self.workspace.connections().is_switching();
        let may_be_misdirected = self.typeahead.take_misdirected() || is_switching;
        if self.typeahead.take_stray_answer(editor.text(), Instant::now()) {
            self.workspace.composer_mut().clear_draft();
            self.hints
                .show("Your answer was not sent, because the command has not asked a question.");
        } else if !is_command && let Some(host) = self.awaited_host() {
            let cancel = self.setup.keymap().label(KeyAction::Cancel);
            self.hints.show(format!(
                "Not sent: Friday is still switching to {host}. To stay here, press {cancel}."
            ));
        } else if may_be_misdirected && !is_command {
            self.hints
                .show("Not sent: your text may be meant for another project. Check which project is open.");
        } else {
            let effect = self.workspace.submit(timing, self.setup.keymap());
            self.apply(effect);
        }
    }
}
