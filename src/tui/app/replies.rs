//! Showing the reply to a request.

use super::App;
use super::Overlay;
use super::Pick;
use crate::config::KeyAction;
use crate::model::Level;
use crate::model::Response;
use crate::protocol;
use crate::protocol::Choice;
use crate::protocol::Document;
use crate::protocol::MenuKind;
use crate::protocol::Outcome;
use crate::protocol::Reply;
use crate::protocol::Request;
use crate::tui::decision::Decision;
use crate::tui::errand::TerminalCommand;
use crate::tui::menu::Item;
use crate::tui::menu::Menu;
use crate::tui::pager::Pager;
use crate::tui::pane::DraftPurpose;
use crate::tui::rich::Format;
use crate::tui::rich::Section;

impl App {
    pub(super) fn reply(&mut self, request: Request, Reply { text, outcome }: Reply) {
        match (outcome, &request) {
            (Outcome::Failed, _) => self.refused(request, text),
            (Outcome::NotACommand, Request::Input { project, text: typed, .. }) => {
                if let Some(pane) = self.panes.get_mut(project) {
                    pane.editor.prepend(typed);
                    pane.purpose = DraftPurpose::NotACommand(typed.clone());
                    self.save_drafts();
                }
                let send = self.config.keys.label(KeyAction::Send);
                self.note_about(&request, Level::Error, &format!("{text}\n{send} again sends it as a prompt."));
            }
            (Outcome::Moved { project, at, .. }, _) => {
                self.is_astray = false;
                self.show(&project);
                self.note(Level::Info, &text);
                if let Some((place, pane)) = at.zip(self.pane_mut()) {
                    pane.transcript.seek(place);
                    self.watch();
                }
            }
            (Outcome::Menu(menu), _) => self.offer(&request, text, menu),
            (Outcome::Recalled { draft, history }, Request::Recall { project }) => {
                if let Some(pane) = self.panes.get_mut(project) {
                    pane.editor.prepend(&draft);
                    pane.history.entries.extend(history);
                    pane.history.entries.dedup();
                    // A prompt that was sent meanwhile has cleared the core's copy.
                    pane.stored_draft = Some(if self.requests.unsaved().is_empty() { draft } else { String::new() });
                    self.save_drafts();
                    self.refresh_completions();
                }
            }
            (Outcome::Unqueued(prompt), Request::Unqueue { project }) => {
                if let Some(pane) = self.panes.get_mut(project) {
                    pane.editor.prepend(&prompt);
                    pane.stored_draft = Some(prompt);
                }
            }
            (Outcome::TerminalLogin(terminal_login), Request::Input { project, .. }) => {
                self.errands.push_back(TerminalCommand::LogIn(project.clone(), terminal_login))
            }
            (Outcome::Document(_), _) if self.has_left(&request) => {}
            (Outcome::Document(Document::Diff), _) => self.overlay = Some(Overlay::Pager(Pager::diff(&text))),
            (Outcome::Document(Document::Excerpt), _) => {
                let pager =
                    Pager::new("Read-only: its project is busy, or gone", vec![Section::new(Format::Markdown, text)]);
                self.overlay = Some(Overlay::Pager(pager));
            }
            (_, Request::Forget { .. }) => self.refresh_picker(),
            (_, Request::LastAnswer { .. }) => self.copy(text),
            (_, Request::Watch { .. }) if !text.is_empty() => self.hint = Some(text),
            _ => self.note_about(&request, Level::Info, &text),
        }
    }

    /// Whether the user is in another project than the one that asked.
    fn has_left(&self, request: &Request) -> bool {
        request.project().is_some_and(|project| Some(project) != self.current.as_ref())
    }

    /// A late reply goes to the project that asked, not to the one on screen by then.
    fn note_about(&mut self, request: &Request, level: Level, text: &str) {
        match request.subject().and_then(|project| self.panes.get_mut(project)) {
            Some(pane) if !text.is_empty() => pane.transcript.note(level, text),
            _ => self.note(level, text),
        }
    }

    fn refused(&mut self, request: Request, mut reason: String) {
        match &request {
            Request::Input { project, text, .. } | Request::Prompt { project, text, .. }
                if request.command().is_none() =>
            {
                match self.panes.get_mut(project) {
                    Some(pane) => {
                        pane.editor.prepend(text);
                        self.save_drafts();
                    }
                    // Its project has gone, and no other project's draft may take it.
                    None => reason = format!("{reason}\n{text}"),
                }
            }
            Request::SaveDraft { text, .. } => {
                self.refused_drafts
                    .retain(|refused| self.panes.values().any(|pane| pane.editor.text() == refused) && refused != text);
                self.refused_drafts.push(text.clone());
                self.hint = Some(format!("The draft is not saved. {reason}"));
                return;
            }
            Request::Answer { project, question, response: Response::Text { text, .. } } => {
                if let Some(pane) = self.panes.get_mut(project) {
                    pane.editor.prepend(text);
                    pane.purpose = DraftPurpose::Answer(*question);
                }
                return self.hint = Some(reason);
            }
            Request::Answer { .. } | Request::Unqueue { .. } | Request::LastAnswer { .. } => {
                return self.hint = Some(reason);
            }
            _ => {}
        }
        self.note_about(&request, Level::Error, &reason);
    }

    fn offer(&mut self, request: &Request, text: String, protocol::Menu { topic, choices }: protocol::Menu) {
        let item = |Choice { label, detail, request }| Item {
            label,
            detail,
            value: request.map_or(Pick::Nothing, Pick::Send),
        };
        let items: Vec<_> = choices.into_iter().map(item).collect();
        match topic {
            MenuKind::Candidates | MenuKind::Projects => self.note_about(request, Level::Info, &text),
            MenuKind::AnyProject => {
                self.note(Level::Info, &text);
                self.open_picker(None);
            }
            MenuKind::Trust => {
                // Whoever has typed ahead is about to press Enter for something else.
                let selected = self.editor().is_empty().then_some(0);
                self.overlay = Some(Overlay::Decision(Decision::new("Trust this folder?", &text, items, selected)));
            }
            MenuKind::Confirm => {
                let cancel = items.len().checked_sub(1);
                self.overlay = Some(Overlay::Decision(Decision::new("Are you sure?", &text, items, cancel)));
            }
            MenuKind::List if self.has_left(request) => {}
            MenuKind::List => self.overlay = Some(Overlay::Menu(Menu::new(text, items))),
        }
    }
}
