//! Keeps the completions up to date with the draft on screen.

use crossterm::event::KeyEvent;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::setup::Setup;
use super::workspace::Workspace;
use crate::config::Keymap;
use crate::tui::components::{Completion, CompletionAction};

#[derive(Default)]
pub struct Completer {
    open: Option<Completion>,
}

impl Completer {
    /// Returns true if Tab was pressed before the rows arrived. Later keys have to wait until then.
    pub fn has_pending_key(&self) -> bool {
        self.open.as_ref().is_some_and(Completion::has_pending_key)
    }

    pub fn close(&mut self) {
        self.open = None;
    }

    /// Closes the completions and returns them, so that [`Self::offer`] can reuse their search.
    pub fn take(&mut self) -> Option<Completion> {
        self.open.take()
    }

    /// Offers a key to the completions. Returns true if they used it.
    pub fn key(&mut self, key: KeyEvent, workspace: &mut Workspace, setup: &Setup) -> bool {
        let Some(completion) = &mut self.open else {
            return false;
        };
        match completion.key(key, setup.keymap()) {
            CompletionAction::Ignored => return false,
            CompletionAction::Handled => {}
            CompletionAction::Accept => self.accept(workspace, setup),
            CompletionAction::Close => self.close(),
        }
        true
    }

    /// Shows completions for the word at the cursor. The search of `previous` is reused if it is of the same kind.
    pub fn offer(&mut self, previous: Option<Completion>, workspace: &Workspace, setup: &Setup) {
        let Some(summary) = workspace.summary() else { return };
        let editor = workspace.composer().editor();
        if editor.is_shell() {
            return;
        }
        let commands = workspace.details().map_or(&[][..], |details| &details.commands);
        let projects = || setup.scope_loader(summary.project.clone(), workspace.previous_project().cloned(), None);
        self.open = Completion::for_draft(previous, editor, summary.project.id.path(), commands, projects);
    }

    /// Puts the chosen row into the draft. If the rows have not arrived yet, the key stays pending.
    pub fn accept(&mut self, workspace: &mut Workspace, setup: &Setup) {
        let Some(completion) = &mut self.open else {
            return;
        };
        let editor = workspace.composer_mut().editor_mut();
        if completion.accept(editor) {
            self.close();
            if editor.text() == "/project " {
                self.offer(None, workspace, setup);
            }
        }
    }

    /// Updates open completions after the server has changed the draft or the agent's commands. If the user has
    /// selected a row, the rows stay as they are.
    pub fn refresh(&mut self, workspace: &mut Workspace, setup: &Setup) {
        if let Some(previous) = self.open.take_if(|completion| !completion.has_selection()) {
            let has_pending_key = previous.has_pending_key();
            self.offer(Some(previous), workspace, setup);
            if has_pending_key {
                self.accept(workspace, setup);
            }
        }
    }

    /// Waits for new rows. It is safe to cancel.
    pub async fn progress(&mut self) {
        match &mut self.open {
            Some(completion) => completion.progress().await,
            None => std::future::pending().await,
        }
    }

    /// Draws at the bottom of `area`, and returns the rest.
    pub fn draw(&self, area: Rect, buffer: &mut Buffer, keymap: &Keymap) -> Rect {
        match &self.open {
            Some(completion) => completion.draw(area, buffer, keymap),
            None => area,
        }
    }
}
