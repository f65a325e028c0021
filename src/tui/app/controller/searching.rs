//! Starts and stops `/search`, and shows its results. The user can go on working while a search runs.

use crossterm::event::KeyEvent;

use super::App;
use crate::config::KeyAction;
use crate::protocol::{Choice, Command, Outcome, Reply, Request};
use crate::tui::app::overlay::menus;
use crate::tui::app::search_state::SearchState;
use crate::tui::components::{FilterMenu, Opener};

pub fn is_search(request: &Request) -> bool {
    matches!(request.command(), Some(Command::Search(_)))
}

impl App {
    /// Starts a search, which replaces any earlier one.
    pub(super) fn start_search(&mut self, request: Request) {
        self.stop_search();
        self.search = SearchState::Running {
            request: self.workspace.machines_mut().send(request),
            typed_in: self.workspace.current(),
            percent: 0,
        };
    }

    fn stop_search(&mut self) {
        if let SearchState::Running { .. } = std::mem::take(&mut self.search) {
            self.workspace.machines_mut().send(Request::StopSearch);
        }
    }

    /// Handles the keys that the hint line offers for a search. Returns false if the key is not one of them.
    ///
    /// Call this before an open question gets the key. Otherwise a user who follows the hint would answer the question.
    pub(super) fn search_key(&mut self, key: KeyEvent) -> bool {
        let action = self.setup.keymap().action(key);
        let asks_to_stop =
            action == Some(KeyAction::Cancel) || (action == Some(KeyAction::Clear) && !self.workspace.has_draft());
        match (action, &mut self.search) {
            (_, SearchState::Running { .. }) if asks_to_stop => {
                self.stop_search();
                self.hints.show("Stopped the search.");
            }
            (Some(KeyAction::Cancel), SearchState::Waiting { .. }) => self.search = SearchState::Idle,
            (Some(KeyAction::Send), SearchState::Waiting { title, hits }) if !self.workspace.has_draft() => {
                let title = std::mem::take(title);
                let hits = std::mem::take(hits);
                self.open_hits(title, hits);
            }
            _ => return false,
        }
        true
    }

    pub(super) fn on_search_reply(&mut self, number: u64, request: &Request, reply: Reply) {
        let typed_in = match self.search {
            SearchState::Running { request, typed_in, .. } if request == number => typed_in,
            _ => return,
        };
        let Outcome::Menu(menu) = reply.outcome else {
            self.search = SearchState::Idle;
            return self.on_reply(request, reply, Opener::User);
        };
        let has_moved_on = self.workspace.current() != typed_in
            || self.workspace.has_draft()
            || self.typeahead.has_keys()
            || self.overlays.is_open();
        if has_moved_on {
            self.search = SearchState::Waiting {
                title: reply.text,
                hits: menu.choices,
            };
        } else {
            self.open_hits(reply.text, menu.choices);
        }
    }

    fn open_hits(&mut self, title: String, hits: Vec<Choice>) {
        self.search = SearchState::Idle;
        self.overlays.open(FilterMenu::new(title, menus::items_for(hits)));
    }
}
