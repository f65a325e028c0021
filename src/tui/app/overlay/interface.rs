//! The trait that every overlay implements.

use crossterm::event::Event;
use futures::future::LocalBoxFuture;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use tokio::time::Instant;

use crate::config::Keymap;
use crate::protocol::{Preparation, Reply, Request};
use crate::tui::app::effect::Effect;
use crate::tui::app::setup::Setup;
use crate::tui::app::workspace::Workspace;
use crate::tui::components::Pane;

/// The parts of the terminal's state that an overlay may read. To change that state, the overlay returns an [`Effect`].
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub setup: &'a Setup,
    pub workspace: &'a Workspace,
}

impl<'a> Context<'a> {
    pub fn new(setup: &'a Setup, workspace: &'a Workspace) -> Self {
        Self { setup, workspace }
    }

    pub fn keymap(self) -> &'a Keymap {
        self.setup.keymap()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum OverlayKind {
    /// A menu or a dialog, which is drawn above the editor. While it is open, the terminal does not automatically show
    /// a conversation, because the user's choice may open a different conversation.
    Choice,
    /// An overlay that fills the space between the tabs and the last line of the editor.
    Page,
}

/// Something that happened outside the open overlay, and that the overlay may react to.
#[derive(Clone, Copy)]
pub enum Change<'a> {
    /// A conversation opened or closed, or its summary changed.
    Summaries,
    /// The user left the editor that `Program::Editor` started.
    FileEdited { error: Option<&'a anyhow::Error> },
}

/// A part of the screen that opens over the conversation and receives all keys. Only `input` and `draw` are required.
/// The default methods are enough for an overlay that reacts only to keys.
pub trait Overlay {
    fn input(&mut self, event: &Event, context: Context) -> Vec<Effect>;

    /// Draws the overlay, and returns the cursor's position if it has a cursor. `hint` is the text of the hint line,
    /// which the overlay may be covering.
    fn draw(&mut self, area: Rect, buffer: &mut Buffer, hint: Option<&str>, context: Context) -> Option<Position>;

    fn kind(&self) -> OverlayKind {
        OverlayKind::Page
    }

    /// Does the work that depends on what was just drawn. Returns true if the overlay has to be drawn again.
    fn after_draw(&mut self) -> bool {
        false
    }

    /// If the overlay asks a question, restarts the delay that prevents accidental answers.
    fn restart_delays(&mut self) {
        if let Some(pane) = self.previewed_pane() {
            pane.composer_mut().restart_delays();
        }
    }

    /// Returns the first time after `drawn_at` at which the overlay must be redrawn even if no input arrives.
    fn deadline(&self, _drawn_at: Instant) -> Option<Instant> {
        None
    }

    /// Returns true while the overlay needs a background result to finish handling a key press. During that time, later
    /// keys are buffered, and Ctrl+C closes the overlay.
    fn has_pending_key(&self) -> bool {
        false
    }

    /// Returns true while a key press is waiting for another machine. During that time, Esc closes the overlay too.
    fn is_waiting_for_host(&self) -> bool {
        false
    }

    /// Returns a future that waits for the overlay's background work, if it has any. The future must be safe to cancel.
    fn progress(&mut self) -> Option<LocalBoxFuture<'_, Vec<Effect>>> {
        None
    }

    fn on_change(&mut self, _change: Change, _context: Context) -> Vec<Effect> {
        Vec::new()
    }

    /// Receives each server reply before the rest of the terminal. Returns `None` if the overlay consumed the reply,
    /// and otherwise returns the reply.
    fn on_reply(
        &mut self,
        _request: &Request,
        reply: Reply,
        _effects: &mut Vec<Effect>,
        _context: Context,
    ) -> Option<Reply> {
        Some(reply)
    }

    /// Shows a warning inside the overlay. Returns false if the warning should go on the hint line instead.
    fn show_warning(&mut self, _warning: &str) -> bool {
        false
    }

    /// Returns the pane in which the overlay previews a conversation. The terminal keeps that pane up to date.
    fn previewed_pane(&mut self) -> Option<&mut Pane> {
        None
    }

    /// Returns the folder in which the server should start an agent in advance while the overlay is open.
    fn preparation(&self) -> Preparation {
        Preparation::Nothing
    }
}
