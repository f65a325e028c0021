//! Decides what a terminal shows when it has connected to the server.

use super::{App, Destination, Phase};
use crate::model::{ConversationState, Level, Project, Summary};
use crate::protocol::{Greeting, Purpose, Request, Suggestion};
use crate::tui::app::overlay::{Context, picker};
use crate::tui::app::welcome;

impl App {
    pub(super) fn greet(&mut self, greeting: Greeting) {
        for project in greeting.missing {
            if project.was_active {
                self.typeahead.on_failed_move(self.workspace.has_draft());
            }
            self.workspace.add_notice(Level::Warning, &project.text);
        }
        let Phase::Starting { destination } = &mut self.phase else {
            if self.workspace.remote().is_none() {
                self.show_greeting(&greeting.text);
            }
            return;
        };
        let destination = destination.take();
        self.phase = Phase::Running;
        let switch = match destination {
            Some(Destination::Local(project)) => Some(Request::switch(project.shown)),
            Some(Destination::Remote(query)) => self.workspace.connections().project_request(&query, None),
            None => None,
        };
        if let Some(switch) = switch {
            if greeting.is_first_run {
                self.welcome("");
            }
            return self.send_and_pause_keys(switch);
        }
        if let Some(Suggestion::Project(project)) = greeting.suggestion {
            return self.send_and_pause_keys(Request::Open {
                path: project.shown,
                purpose: Purpose::Look,
            });
        }
        let active = self.workspace.connections().active();
        if let Some(active) = active.filter(|active| active.project.host().is_some()) {
            let place = self
                .workspace
                .connections()
                .short_path(&active.project, &self.setup.paths.home);
            return self.hints.show(format!("Alive! (resumed in {place})"));
        }
        if greeting.is_first_run || active.is_some_and(|active| active.last == 0) {
            self.welcome(&greeting.text);
        } else {
            self.show_greeting(&greeting.text);
        }
        if let Some(Suggestion::ChildrenOf(folder)) = greeting.suggestion {
            self.offer_children_of(folder);
        }
    }

    /// Shows the server's greeting in the transcript. During a turn it goes on the hint line instead, because it would
    /// look like a part of the agent's work.
    pub(super) fn show_greeting(&mut self, text: &str) {
        let active = self.workspace.connections().active();
        let is_in_turn =
            |summary: &Summary| matches!(summary.state, ConversationState::Working | ConversationState::Waiting);
        if !text.is_empty() && self.workspace.summary().or(active).is_some_and(is_in_turn) {
            self.hints.show(text);
        } else {
            self.workspace.add_notice(Level::Info, text);
        }
    }

    pub(super) fn welcome(&mut self, greeting: &str) {
        let text = welcome::in_conversation(greeting, self.setup.keymap());
        self.workspace.add_notice(Level::Info, &text);
    }

    fn offer_children_of(&mut self, folder: Project) {
        // A user who has started typing wants to stay in this folder, so the picker does not open.
        if self.workspace.has_draft() || self.typeahead.has_keys() {
            return;
        }
        self.advance();
        if let Some(picker) = picker::create(Some(folder), Context::new(&self.setup, &self.workspace)) {
            let introduction = welcome::in_picker(self.setup.keymap());
            self.overlays.enqueue(None, picker.with_introduction(introduction));
        }
    }
}
