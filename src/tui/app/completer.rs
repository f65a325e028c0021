//! Keeps the completions up to date with the draft on screen.

use std::path::Path;

use crossterm::event::KeyEvent;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::setup::Setup;
use super::workspace::Workspace;
use crate::config::Keymap;
use crate::model::split_host;
use crate::tui::components::{Completion, CompletionAction, CompletionSources};

#[derive(Default)]
pub struct Completer {
    open: Option<Completion>,
    /// A Tab or an Enter that the user pressed before the completions were loaded.
    pending_key: Option<KeyEvent>,
}

impl Completer {
    /// Returns true if a key is waiting for the completions to load. Later keys must wait too.
    pub fn has_pending_key(&self) -> bool {
        self.pending_key.is_some()
    }

    /// Returns true if a key is waiting for completions from another machine.
    pub fn is_waiting_for_host(&self) -> bool {
        self.has_pending_key() && self.open.as_ref().is_some_and(Completion::awaits_host)
    }

    /// Returns the key that is waiting for the completions, so that the caller can handle it again.
    pub fn take_pending_key(&mut self) -> Option<KeyEvent> {
        self.pending_key.take()
    }

    pub fn close(&mut self) {
        self.open = None;
        self.pending_key = None;
    }

    /// Closes the completions and returns them, so that [`Self::offer`] can reuse their search.
    pub fn take(&mut self) -> Option<Completion> {
        self.open.take()
    }

    /// Passes a key to the completion list. Returns true if the list handled the key.
    pub fn key(&mut self, key: KeyEvent, workspace: &mut Workspace, setup: &Setup) -> bool {
        let Some(completion) = &mut self.open else {
            return false;
        };
        match completion.key(key, setup.keymap()) {
            CompletionAction::Ignored => return false,
            CompletionAction::Handled => {}
            CompletionAction::Wait => self.pending_key = Some(key),
            CompletionAction::Accept => self.accept(workspace, setup),
            CompletionAction::Close => self.close(),
        }
        true
    }

    /// Shows completions for the word at the cursor. If `previous` completes the same kind of word, such as a file
    /// name, its search is reused.
    pub fn offer(&mut self, previous: Option<Completion>, workspace: &Workspace, setup: &Setup) {
        let Some(summary) = workspace.summary() else { return };
        let editor = workspace.composer().editor();
        if editor.is_shell() {
            return;
        }
        let Some(disk) = setup.disk_of(&summary.project) else {
            return;
        };
        let sources = CompletionSources {
            disk,
            folder: Path::new(split_host(&summary.project.id.0).1),
            agent_commands: workspace.details().map_or(&[][..], |details| &details.commands),
        };
        let projects = || {
            setup.project_sources(
                workspace.connections(),
                summary.project.clone(),
                workspace.previous_project().cloned(),
                None,
            )
        };
        self.open = Completion::for_draft(previous, editor, sources, projects);
    }

    /// Inserts the chosen completion into the draft.
    fn accept(&mut self, workspace: &mut Workspace, setup: &Setup) {
        let Some(completion) = self.open.take() else { return };
        let editor = workspace.composer_mut().editor_mut();
        completion.accept(editor);
        if editor.text() == "/project " {
            self.offer(None, workspace, setup);
        }
    }

    /// Updates the open completion list after the server has changed the draft or the agent's commands. If the user has
    /// selected a row, the list does not change.
    pub fn refresh(&mut self, workspace: &Workspace, setup: &Setup) {
        if let Some(previous) = self.open.take_if(|completion| !completion.has_selection()) {
            self.offer(Some(previous), workspace, setup);
        }
    }

    /// Waits until the search delivers new completions. This future is safe to cancel.
    pub async fn progress(&mut self) {
        match &mut self.open {
            Some(completion) => completion.progress().await,
            None => std::future::pending().await,
        }
    }

    /// Draws the completion list at the bottom of `area`, and returns the unused part of `area`.
    pub fn draw(&self, area: Rect, buffer: &mut Buffer, keymap: &Keymap) -> Rect {
        match &self.open {
            Some(completion) => completion.draw(area, buffer, keymap),
            None => area,
        }
    }
}
