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

/// The parts of the terminal that an overlay may read. To change anything outside itself, it returns an [`Effect`].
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
    /// A menu or a dialog. It is drawn above the editor, and the terminal does not choose a conversation to show while
    /// it is open, because the user's choice may lead to one.
    Choice,
    /// An overlay that fills the space between the tabs and the last line of the editor.
    Page,
}

/// Something that happened outside the open overlay, and that the overlay may react to.
#[derive(Clone, Copy)]
pub enum Change<'a> {
    /// A conversation opened or closed, or its summary changed.
    Summaries,
    /// The conversation under the overlay closed.
    ShownConversationClosed,
    /// The user left the editor that `TerminalCommand::EditFile` started.
    FileEdited { error: Option<&'a anyhow::Error> },
}

/// Only `input` and `draw` are required. The defaults suit an overlay that reacts to nothing but keys.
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

    /// Returns the first time after `drawn_at` at which the overlay looks different without any input.
    fn deadline(&self, _drawn_at: Instant) -> Option<Instant> {
        None
    }

    /// Returns true while a key is waiting for background work. Later keys wait too, and Ctrl+C closes the overlay.
    fn has_pending_key(&self) -> bool {
        false
    }

    /// Returns a future that waits for the overlay's background work, if it has any. The future must be safe to cancel.
    fn progress(&mut self) -> Option<LocalBoxFuture<'_, Vec<Effect>>> {
        None
    }

    fn on_change(&mut self, _change: Change, _context: Context) -> Vec<Effect> {
        Vec::new()
    }

    /// Sees each reply before the rest of the terminal does. Returns the reply, unless the overlay has dealt with it.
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

    /// Returns where the server should prepare an agent while the overlay is open.
    fn preparation(&self) -> Preparation {
        Preparation::Nothing
    }
}
