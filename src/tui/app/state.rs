//! The terminal's state: a bag of small owners.

use std::collections::VecDeque;

use ratatui::layout::Rect;
use tokio::time::Instant;

use super::overlays::Overlays;
use super::preparation::PreparationReporter;
use super::presence::Presence;
use super::tabs::LocalTabs;
use super::typeahead::Typeahead;
use crate::client::Connection;
use crate::config::Config;
use crate::model::{ConversationId, Details, Paths, Project, Summary};
use crate::tui::components::activity::Activity;
use crate::tui::components::{Completion, Selection, TabBar};
use crate::tui::terminal::TerminalCommand;

pub struct State {
    pub paths: Paths,
    pub config: Config,
    pub connection: Connection,
    pub presence: Presence,
    pub preparation: PreparationReporter,
    pub tabs: LocalTabs,
    pub overlays: Overlays,
    pub typeahead: Typeahead,
    pub completion: Option<Completion>,
    pub selection: Selection,
    pub tab_bar: TabBar,
    /// What the last frame showed to be moving, and where.
    pub spinner: Option<(Activity, Rect)>,
    pub commands: VecDeque<TerminalCommand>,
    /// A line that stays until the next key.
    pub hint: Option<String>,
    /// The last key was a first Ctrl+C on an empty draft.
    pub asked_to_quit: bool,
    /// The last key was a first Ctrl+X on this conversation, which has work in hand.
    pub asked_to_close: Option<ConversationId>,
    /// When the conversation on screen was last asked for afresh.
    pub loading_since: Instant,
    pub phase: Phase,
}

#[derive(PartialEq)]
pub enum Phase {
    /// No core has answered yet. It holds where `friday PROJECT` asked to go.
    Starting(Option<Project>),
    Running,
    /// With what to print.
    Quitting(Option<String>),
    /// The core was stopped.
    Stopped,
}

impl State {
    pub fn new(paths: Paths, config: Config, project: Option<Project>) -> Self {
        Self {
            paths,
            config,
            connection: Connection::default(),
            presence: Presence::new(),
            preparation: PreparationReporter::default(),
            tabs: LocalTabs::default(),
            overlays: Overlays::default(),
            typeahead: Typeahead::default(),
            completion: None,
            selection: Selection::default(),
            tab_bar: TabBar::default(),
            spinner: None,
            commands: VecDeque::new(),
            hint: None,
            asked_to_quit: false,
            asked_to_close: None,
            loading_since: Instant::now(),
            phase: Phase::Starting(project),
        }
    }

    /// Of the conversation on screen.
    pub fn summary(&self) -> Option<&Summary> {
        self.connection.replica().summary(self.tabs.current()?)
    }

    pub fn details(&self) -> Option<&Details> {
        self.connection.replica().details(self.tabs.current()?)
    }

    pub fn is_leaving(&self) -> bool {
        matches!(self.phase, Phase::Quitting(_) | Phase::Stopped)
    }
}
