//! Taking in what the core says.

use super::App;
use crate::config::KeyAction;
use crate::model::ConversationId;
use crate::model::Level;
use crate::model::ProjectId;
use crate::model::Response;
use crate::model::Tab;
use crate::protocol::Event;
use crate::protocol::Outcome;
use crate::protocol::Request;
use crate::protocol::Snapshot;
use crate::tui::attention;
use crate::tui::errand::TerminalCommand;
use crate::tui::link::News;
use crate::tui::transcript::Transcript;

impl App {
    pub fn hear(&mut self, news: News) {
        match news {
            News::Connected(snapshot) => self.connected(*snapshot),
            News::Event(event) => self.event(event),
            News::Lost => {
                self.lifetime = None;
                for request in self.requests.connection_lost() {
                    self.is_astray |= request.is_switch();
                    if let Request::Input { text, .. } | Request::Answer { response: Response::Text { text, .. }, .. } =
                        request
                    {
                        self.note(Level::Warning, &format!("The core went away before it answered {text}"));
                    }
                }
            }
        }
        self.carry_on();
    }

    fn connected(&mut self, mut snapshot: Snapshot) {
        let is_first = self.active.is_none();
        let (greeting, losses, suggestion) =
            (snapshot.greeting.clone(), std::mem::take(&mut snapshot.losses), snapshot.suggestion.take());
        self.resynchronise(snapshot);
        self.is_astray |= losses.iter().any(|loss| loss.was_active) && self.has_typed();
        losses.iter().for_each(|loss| self.note(Level::Warning, &loss.text));
        match self.destination.take() {
            Some(project) => self.go(Request::switch(project.shown)),
            None => self.note(Level::Info, &greeting),
        }
        // Someone who has started typing has made up their mind.
        let is_undecided = is_first && self.moving.is_none() && self.lobby.is_empty() && self.held.is_empty();
        self.carry_on();
        if is_undecided && suggestion.is_some() {
            self.open_picker(suggestion);
        }
    }

    fn resynchronise(&mut self, snapshot: Snapshot) {
        let is_open = |project: &ProjectId| snapshot.tabs.iter().any(|tab| tab.project.id == *project);
        let closed: Vec<_> =
            self.tabs.iter().map(|tab| tab.project.id.clone()).filter(|project| !is_open(project)).collect();
        closed.iter().for_each(|project| self.close(project));
        (self.lifetime, self.active, self.tabs) = (Some(snapshot.lifetime), Some(snapshot.active), snapshot.tabs);
        self.bridge = snapshot.bridge;
        if !self.has_focus {
            self.requests.send(Request::Presence { is_here: false });
        }
        for tab in &self.tabs {
            self.panes.get_mut(&tab.project.id).map(|pane| pane.follow(tab));
        }
        self.watch();
    }

    fn event(&mut self, event: Event) {
        match event {
            Event::Snapshot(snapshot) => self.resynchronise(*snapshot),
            Event::Tab(tab) => self.update_tab(*tab),
            Event::Bridge(status) => self.bridge = Some(status),
            Event::Notice { project, text } => match self.panes.get_mut(&project) {
                Some(pane) => pane.transcript.note(Level::Info, &text),
                None => self.note(Level::Info, &text),
            },
            Event::Closed { project, reason } => {
                self.close(&project);
                self.note(Level::Warning, &reason.unwrap_or_default());
            }
            Event::Active { project, by_you } => {
                if !by_you && self.current.as_ref().is_some_and(|current| *current != project) {
                    self.hint_at_switch(&project);
                }
                self.active = Some(project);
            }
            Event::Page(_) if self.requests.has_newer_watch() => {}
            Event::Page(page) => self.transcript(page.conversation).map_or((), |it| it.take_page(page)),
            Event::Entry { conversation, entry } => self.transcript(conversation).map_or((), |it| it.put(entry)),
            Event::Append { conversation, seq, text } => {
                self.transcript(conversation).map_or((), |it| it.append(seq, &text))
            }
            Event::Reply { request, reply } => {
                self.moving.take_if(|(number, _)| *number == request);
                if let Some(request) = self.requests.answered(request) {
                    self.is_astray |=
                        request.is_switch() && !matches!(reply.outcome, Outcome::Moved { .. }) && self.has_typed();
                    self.reply(request, reply);
                }
            }
            Event::Bye(_) => (self.lifetime, self.leaving) = (None, Some(Some("Friday was stopped.".to_owned()))),
        }
    }

    fn transcript(&mut self, conversation: ConversationId) -> Option<&mut Transcript> {
        self.pane_mut().map(|pane| &mut pane.transcript).filter(|transcript| transcript.conversation == conversation)
    }

    fn update_tab(&mut self, tab: Tab) {
        let is_another = self.panes.get_mut(&tab.project.id).is_some_and(|pane| pane.follow(&tab));
        if is_another && self.current.as_ref() == Some(&tab.project.id) {
            self.watch();
        }
        match self.tabs.iter_mut().find(|old| old.project.id == tab.project.id) {
            Some(old) => {
                let is_in_sight = self.has_focus && self.current.as_ref() == Some(&tab.project.id);
                self.errands.extend(attention::news(old, &tab).filter(|_| !is_in_sight).map(TerminalCommand::Notify));
                let has_new_commands = old.commands != tab.commands;
                *old = tab;
                if has_new_commands {
                    self.refresh_completions();
                }
            }
            None => self.tabs.push(tab),
        }
    }

    fn close(&mut self, project: &ProjectId) {
        // Closed under the user's hands, not at their word.
        self.is_astray |= self.current.as_ref() == Some(project) && self.moving.is_none() && self.has_typed();
        self.save_drafts();
        self.tabs.retain(|tab| tab.project.id != *project);
        self.panes.remove(project);
        self.current.take_if(|current| current == project);
    }

    fn hint_at_switch(&mut self, project: &ProjectId) {
        let Some((tab, number)) = self.tabs.iter().zip(1..).find(|(tab, _)| tab.project.id == *project) else { return };
        let key = self.config.keys.label(if number <= 9 { KeyAction::Tab(number as u8) } else { KeyAction::Picker });
        self.hint = Some(format!("Switched to {} elsewhere. {key} goes there.", tab.project.name()));
    }
}
