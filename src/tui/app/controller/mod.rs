//! Passes keys and server events to the structs that hold the terminal's state, and combines their results.
//!
//! `input` and `keys` handle the user's input. `events` and `replies` handle the server's messages. Both groups use
//! `navigation`. Logic that needs only one of the structs belongs in that struct, not here.

mod commands;
pub mod event_loop;
mod events;
mod greeting;
mod hosts;
mod images;
mod input;
mod keys;
mod leaving;
mod navigation;
mod place;
mod programs;
mod replies;
mod searching;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;

use ratatui::buffer::Buffer;
use ratatui::layout::Position;

use super::completer::Completer;
use super::frame::{Frame, Scene};
use super::hints::Hints;
use super::machines::Machines;
use super::overlay::Overlays;
use super::presses::Presses;
use super::search_state::SearchState;
use super::setup::Setup;
use super::typeahead::Typeahead;
use super::workspace::Workspace;
use crate::model::Project;
use crate::protocol::Preparation;
use crate::tui::components::Visibility;
use crate::tui::terminal::TerminalCommand;

struct App {
    setup: Setup,
    workspace: Workspace,
    overlays: Overlays,
    typeahead: Typeahead,
    completer: Completer,
    hints: Hints,
    presses: Presses,
    search: SearchState,
    frame: Frame,
    /// Commands that the event loop has yet to run, oldest first.
    commands: VecDeque<TerminalCommand>,
    phase: Phase,
}

#[derive(PartialEq)]
enum Phase {
    /// No server has answered yet. `destination` is the project given on the command line, as in `friday PROJECT`.
    Starting {
        destination: Option<Destination>,
    },
    Running,
    /// The terminal is about to exit, and will print `message`.
    Quitting {
        message: Option<String>,
    },
    /// The server was stopped, so the terminal exits too.
    Stopped,
}

/// The project that the user has named on the command line.
#[derive(PartialEq)]
pub enum Destination {
    Local(Project),
    /// A query such as `devbox:api`, which only that host can look up.
    Remote(String),
}

impl App {
    fn new(setup: Setup, machines: Machines, destination: Option<Destination>) -> Self {
        Self {
            setup,
            workspace: Workspace::new(machines),
            overlays: Overlays::default(),
            typeahead: Typeahead::default(),
            completer: Completer::default(),
            hints: Hints::default(),
            presses: Presses::default(),
            search: SearchState::default(),
            frame: Frame::default(),
            commands: VecDeque::new(),
            phase: Phase::Starting { destination },
        }
    }

    fn is_leaving(&self) -> bool {
        matches!(self.phase, Phase::Quitting { .. } | Phase::Stopped)
    }

    /// Draws the whole screen, and returns the cursor's position.
    fn draw(&mut self, buffer: &mut Buffer) -> Option<Position> {
        // An open overlay gets all keys, so the keys that this hint names would not work.
        let search_hint = self
            .search
            .hint(self.setup.keymap())
            .filter(|_| !self.overlays.is_open());
        let scene = Scene {
            setup: &self.setup,
            workspace: &mut self.workspace,
            overlays: &mut self.overlays,
            completer: &self.completer,
            hint: self.hints.text().or(search_hint.as_deref()),
        };
        self.frame.draw(scene, buffer)
    }

    /// Does the work that depends on the frame that was just drawn. For each newly visible question, starts the delay
    /// that prevents accidental answers. Also copies selected text, and requests transcript pages and previews. Returns
    /// true if the frame must be drawn again.
    fn after_draw(&mut self) -> bool {
        let visibility = if self.overlays.is_open() {
            // The overlay receives all mouse events, so a selection that the user is dragging would never end.
            self.clear_selection();
            Visibility::Covered
        } else {
            Visibility::Visible
        };
        let mut is_outdated = self
            .workspace
            .pane_mut()
            .is_some_and(|pane| pane.after_draw(visibility));
        let mut preparation = Preparation::Nothing;
        if self.overlays.has_other_than_overview()
            && let Some(pane) = self.overlays.previewed_pane()
        {
            pane.after_draw(Visibility::Covered);
        }
        if let Some(overlay) = self.overlays.front_mut() {
            is_outdated |= overlay.after_draw();
            preparation = overlay.preparation();
        }
        let pane = self.workspace.pane_mut();
        let in_transcript = pane.and_then(|pane| pane.transcript_mut().take_selected_text());
        if let Some(text) = in_transcript.or_else(|| self.frame.take_selected_text()) {
            self.commands.push_back(TerminalCommand::Copy(text));
        }
        self.load_shown();
        self.workspace.machines_mut().prepare(preparation);
        is_outdated
    }
}
