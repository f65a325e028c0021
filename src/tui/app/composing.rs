//! Writing a draft, and sending it.

use std::path::PathBuf;

use crossterm::event::{KeyCode, KeyEvent};

use super::{App, Overlay, Pick};
use crate::command::{self, Command, Line};
use crate::keymap::Action;
use crate::mention;
use crate::protocol::{self, Level, Request, Response, Setting};
use crate::text::one_line;
use crate::tui::completion::Completion;
use crate::tui::menu::{Item, Menu};
use crate::tui::pager::Pager;

impl App {
    /// Returns whether the key belonged to the completions.
    pub(super) fn completion_key(&mut self, key: KeyEvent, action: Option<Action>) -> bool {
        let Some(completion) = &mut self.completion else { return false };
        match (action, key.code) {
            (Some(Action::Focus), _) => self.complete(),
            _ if !completion.is_in_view() => return false,
            (Some(Action::Send), _) if completion.selected.is_some() => self.complete(),
            (Some(Action::Cancel), _) => self.completion = None,
            (None, KeyCode::Up) => completion.step(-1),
            (None, KeyCode::Down) => completion.step(1),
            _ => return false,
        }
        true
    }

    pub(super) fn complete(&mut self) {
        let Some(mut completion) = self.completion.take() else { return };
        if !completion.accept(self.editor()) {
            self.completion = Some(completion);
        } else if self.editor().text() == "/project " {
            self.offer_completions(None);
        }
    }

    fn offer_completions(&mut self, previous: Option<Completion>) {
        let Some((tab, pane)) = self.tab().zip(self.pane()) else { return };
        self.completion =
            Completion::follow(previous, &pane.editor, tab, || self.project_source(tab.project.clone(), None));
    }

    pub(super) fn paste(&mut self, text: &str) {
        self.completion = None;
        match pasted_image(text) {
            Some(image) => {
                let gap = if self.editor().before_cursor().ends_with(|c: char| !c.is_whitespace()) { " " } else { "" };
                self.editor().insert(&format!("{gap}{} ", mention::of(&image.to_string_lossy())));
            }
            None => self.editor().paste(text),
        }
    }

    pub(super) fn recall(&mut self) {
        let item = |text: &String| Item {
            label: one_line(&text[..text.floor_char_boundary(2000)]),
            detail: String::new(),
            value: Pick::Draft(text.clone()),
        };
        let items = self.pane().map(|pane| pane.history.entries.iter().map(item).collect()).unwrap_or_default();
        self.overlay = Some(Overlay::Menu(Menu::new("Earlier prompts", items)));
    }

    pub(super) fn next_mode(&mut self) {
        let Some(tab) = self.tab() else { return };
        let next = tab.setting(Setting::MODE).and_then(|modes| {
            let from_current = modes.values.iter().skip_while(|mode| mode.id != modes.current);
            from_current.skip(1).chain(&modes.values).next()
        });
        // Until the agent has said what it offers, this lists the modes once it has.
        let request = Request::input(&tab.project.id, format!("/mode {}", next.map_or("", |mode| &mode.id)));
        self.go(request);
    }

    pub(super) fn edit(&mut self, key: KeyEvent, completion: Option<Completion>) {
        let was_used = self.editor().key(key);
        if !matches!(key.code, KeyCode::Up | KeyCode::Down) {
            return self.offer_completions(completion);
        }
        if was_used {
            return;
        }
        let queued_in = self.tab().filter(|tab| !tab.queue.is_empty()).map(|tab| tab.project.id.clone());
        match (queued_in, self.pane_mut()) {
            (Some(project), Some(pane)) if key.code == KeyCode::Up && pane.editor.is_empty() => {
                self.go(Request::Unqueue { project })
            }
            (_, Some(pane)) => pane.history.step(key.code == KeyCode::Up, &mut pane.editor),
            (_, None) => {}
        }
    }

    pub(super) fn send(&mut self) {
        if (std::mem::take(&mut self.is_astray) || self.requests.is_switching())
            && command::parse(self.editor().text()).command().is_none()
        {
            return self.hint =
                Some("Not sent: this may be meant for another project. Check where you are.".to_owned());
        }
        let Some((project, pane)) = self.current.clone().zip(self.pane_mut()) else { return };
        if pane.editor.text().trim().is_empty() {
            return self.follow_end();
        }
        if let Some(refusal) = protocol::oversized(pane.editor.text()) {
            return self.note(Level::Error, &refusal);
        }
        let text = pane.editor.take();
        pane.history.add(&text);
        let question = pane.asking.as_ref().filter(|asking| asking.owns_draft).map(|asking| asking.question.id);
        if let Some(question) = question.filter(|_| command::parse(&text).command().is_none()) {
            self.requests.send(Request::Answer { project, question, response: Response::Text(text) });
            return;
        }
        match command::parse(&text) {
            // Saved first, so that a restart does not bring the command back as a draft.
            Line::Command(..) | Line::Unknown(_) => self.save_drafts(),
            // The core clears its copy as it takes the prompt.
            Line::Prompt => pane.stored_draft.iter_mut().for_each(String::clear),
        }
        self.follow_end();
        self.dispatch(Request::input(&project, text));
    }

    pub(super) fn dispatch(&mut self, request: Request) {
        let line = if let Request::Input { text, .. } = &request { Some(command::parse(text)) } else { None };
        match line {
            Some(Line::Command(spec, "")) if spec.command == Command::Quit => self.quit(),
            Some(Line::Command(spec, "")) if spec.command == Command::Help => {
                self.overlay = Some(Overlay::Pager(Pager::help(&self.config.keys)))
            }
            Some(Line::Command(spec, _)) if spec.command.moves() => self.go(request),
            Some(_) => _ = self.requests.send(request),
            None => self.go(request),
        }
    }

    /// Beginning a prompt chooses the project, and its agent can start while the rest is typed.
    pub(super) fn wake_agent(&mut self) {
        if let Some((project, pane)) = self.current.clone().zip(self.pane_mut())
            && pane.editor.text().trim_start().starts_with(|c| c != '/')
            && !std::mem::replace(&mut pane.woke_agent, true)
        {
            self.requests.send(Request::Wake { project });
        }
    }
}

/// Terminals paste a dropped file as a path: plain, quoted for a shell, or as a URL.
fn pasted_image(text: &str) -> Option<PathBuf> {
    let text = Some(text.trim()).filter(|text| text.len() < 4096)?;
    let unquoted = shell_words::split(text).ok().filter(|words| words.len() == 1).map(|words| PathBuf::from(&words[0]));
    let from_url = url::Url::parse(text).ok().and_then(|url| url.to_file_path().ok());
    let mut spellings = [Some(PathBuf::from(text)), unquoted, from_url].into_iter().flatten();
    spellings.find(|path| path.is_absolute() && mention::image_type(path).is_some() && path.is_file())
}
