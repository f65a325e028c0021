//! Passes the user's input to the part of the screen that has the keyboard focus.

use crossterm::event::{Event, MouseButton, MouseEvent, MouseEventKind};
use tokio::time::Instant;

use super::App;
use crate::config::KeyAction;
use crate::tui::app::effect::Effect;
use crate::tui::app::overlay::{Context, OverlayKind};
use crate::tui::app::typeahead::{MOVE_TIMEOUT, Recipient};
use crate::tui::components::Pane;
use crate::tui::render::WHEEL_ROWS;
use crate::tui::typing::{PASTE_LIMIT, bound_action};

impl App {
    pub(super) fn on_input(&mut self, event: Event) {
        if let Event::FocusGained | Event::FocusLost = event {
            self.workspace.set_focus(event == Event::FocusGained);
            // The user has just switched to this window, so their first keys may be meant for the previous window.
            if event == Event::FocusGained {
                self.workspace.composer_mut().restart_delays();
                if let Some(overlay) = self.overlays.get_mut() {
                    overlay.restart_delays();
                }
            }
        } else if matches!(&event, Event::Paste(text) if text.len() > PASTE_LIMIT) {
            self.hints
                .show("That paste is over the limit of 16 MiB. Save the text in a file, and mention the file instead.");
        } else if !self.interrupt(&event) {
            self.typeahead.push(event);
        }
        self.advance();
    }

    /// Handles Ctrl+C or the quit key immediately if earlier keys are blocked by a server or a list that does not
    /// respond. This can happen when a network disk hangs. Returns true if `event` needs no further handling.
    fn interrupt(&mut self, event: &Event) -> bool {
        let action = bound_action(event, self.setup.keymap());
        let is_stuck = self.workspace.current().is_none() && !self.overlays.is_open() && self.typeahead.has_keys();
        if is_stuck && matches!(action, Some(KeyAction::Clear | KeyAction::Quit)) {
            self.quit();
            return true;
        }
        let is_waiting_for_host =
            self.completer.is_waiting_for_host() || self.overlays.get_mut().is_some_and(|it| it.is_waiting_for_host());
        let is_escape = action == Some(KeyAction::Cancel) && is_waiting_for_host;
        if action != Some(KeyAction::Clear) && !is_escape {
            return false;
        }
        if self.completer.has_pending_key() {
            self.completer.close();
        }
        if self.overlays.has_pending_key() {
            self.overlays.close();
            // The user gave up on opening a project. Any buffered keys were meant for that project, so they cause a
            // warning at the next Enter. The draft needs no warning, because it was typed earlier, for the project on
            // screen.
            let has_misdirected_draft = false;
            self.typeahead.on_failed_move(has_misdirected_draft);
            return true;
        }
        is_escape
    }

    /// Opens the next queued overlay, and shows the active conversation if no conversation is on screen. Then handles
    /// each buffered key press whose recipient is ready. Call this after every input or server event.
    pub(super) fn advance(&mut self) {
        if let Some(key) = self.completer.take_pending_key() {
            self.handle_key(key);
            self.workspace.machines_mut().save_drafts_soon();
        }
        while !self.is_leaving() {
            if !self.typeahead.is_moving() {
                self.overlays.open_waiting(self.workspace.current());
                self.advance_overview();
                if self.workspace.current().is_none()
                    && self.overlays.kind() != Some(OverlayKind::Choice)
                    && let Some(active) = self.workspace.connections().active()
                {
                    self.show(active.id);
                }
            }
            self.load_shown();
            let Some(event) = self.typeahead.pop(self.recipient(), self.setup.keymap()) else {
                return;
            };
            self.handle_input(&event);
        }
    }

    fn recipient(&self) -> Recipient {
        if !self.commands.is_empty() || self.overlays.has_pending_key() {
            Recipient::Busy
        } else if self.overlays.is_open() {
            Recipient::Overlay
        } else if self.completer.has_pending_key() {
            Recipient::Busy
        } else if self.workspace.current().is_none() {
            Recipient::Editor
        } else if self.workspace.details().is_none() && self.workspace.loading_since().elapsed() < MOVE_TIMEOUT {
            Recipient::LoadingConversation
        } else {
            Recipient::Conversation
        }
    }

    /// Applies the `effects` of finished background work, such as a project search. Then handles any key presses that
    /// were waiting for that work.
    pub(super) fn on_background_progress(&mut self, effects: Vec<Effect>) {
        self.apply(effects);
        self.advance();
    }

    fn handle_input(&mut self, event: &Event) {
        if matches!(event, Event::Key(_) | Event::Paste(_)) {
            self.hints.clear();
            self.clear_selection();
            self.presses.begin_key();
            if let Some(remote) = self.workspace.remote() {
                remote.link().poke();
            }
            self.workspace.machines_mut().save_drafts_soon();
        }
        if bound_action(event, self.setup.keymap()) != Some(KeyAction::Dismiss) {
            self.hints.forget_asked_to_close();
        }
        if self.overlays.has_help() {
            return self.overlays.help_input(event, self.setup.keymap());
        }
        let is_covered = self.overlays.is_open() || self.workspace.composer().has_dialog();
        if is_covered && bound_action(event, self.setup.keymap()) == Some(KeyAction::Help) {
            return self.open_help();
        }
        let shown = self.workspace.current();
        let length_before = self.workspace.composer().editor().text().len();
        let was_empty = !self.workspace.has_draft();
        match (self.overlays.get_mut(), event) {
            (Some(overlay), _) => {
                let effects = overlay.input(event, Context::new(&self.setup, &self.workspace));
                self.apply(effects);
            }
            (None, _) if self.workspace.composer().has_dialog() => {
                let action = self.workspace.composer_mut().dialog_input(event, self.setup.keymap());
                let effect = self.workspace.apply_composer_action(action, self.setup.keymap());
                self.apply(effect);
            }
            (None, Event::Key(key)) => self.handle_key(*key),
            (None, Event::Paste(text)) => {
                self.completer.close();
                self.paste(text);
            }
            (None, Event::Mouse(event)) => self.handle_mouse(*event),
            (None, _) => {}
        }
        // The checks below compare the draft before and after the input. Skip them if the input switched to another
        // tab, because a different draft is then on screen.
        if self.workspace.current() == shown {
            self.workspace.composer_mut().after_edit(was_empty);
            if !self.overlays.is_open() && self.workspace.composer().editor().text().len() > length_before {
                self.workspace.wake_agent();
            }
        }
    }

    fn handle_mouse(&mut self, event: MouseEvent) {
        match event.kind {
            MouseEventKind::Down(MouseButton::Left) if event.row == 0 => self.focus(self.frame.tab_at(event.column)),
            MouseEventKind::ScrollUp => self.scroll(|_| -WHEEL_ROWS),
            MouseEventKind::ScrollDown => self.scroll(|_| WHEEL_ROWS),
            _ => {
                let transcript = self.workspace.pane_mut().map(Pane::transcript_mut);
                if transcript.is_some_and(|transcript| transcript.select_with_mouse(event, Instant::now())) {
                    self.frame.clear_selection();
                } else {
                    self.frame.select_with_mouse(event);
                }
            }
        }
    }

    pub(super) fn clear_selection(&mut self) {
        self.frame.clear_selection();
        if let Some(pane) = self.workspace.pane_mut() {
            pane.transcript_mut().clear_selection();
        }
    }

    /// Scrolls the pane on screen. The `distance` function converts the page height to the number of rows to scroll.
    pub(super) fn scroll(&mut self, distance: impl Fn(isize) -> isize) {
        self.frame.clear_selection();
        if let Some(pane) = self.workspace.pane_mut() {
            pane.scroll(distance);
        }
    }
}
