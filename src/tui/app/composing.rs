//! Writing a draft, and sending it.

use crate::config::KeyAction;
use crate::model::Level;
use crate::model::Meaning;
use crate::model::PromptId;
use crate::model::QuestionKind;
use crate::model::Response;
use crate::model::Setting;
use crate::model::mention;
use crate::protocol::command;
use crate::protocol::command::Command;
use crate::protocol::command::Line;
use crate::util::files::dropped_path;
use crate::util::files::image_type;
use crate::util::text::one_line;
use std::path::PathBuf;

use crossterm::event::KeyCode;
use crossterm::event::KeyEvent;

use super::App;
use super::Overlay;
use super::Pick;
use crate::protocol;
use crate::protocol::Request;
use crate::tui::completion::Completion;
use crate::tui::menu::Item;
use crate::tui::menu::Menu;
use crate::tui::pager::Pager;
use crate::tui::pane::DraftPurpose;

impl App {
    /// Returns whether the key belonged to the completions.
    pub(super) fn completion_key(&mut self, key: KeyEvent, action: Option<KeyAction>) -> bool {
        let Some(completion) = &mut self.completion else { return false };
        match (action, key.code) {
            (Some(KeyAction::Focus), _) => self.complete(),
            _ if !completion.is_in_view() => return false,
            (Some(KeyAction::Send), _) if completion.selected.is_some() => self.complete(),
            (Some(KeyAction::Cancel), _) => self.completion = None,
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

    pub(super) fn offer_completions(&mut self, previous: Option<Completion>) {
        let Some((tab, pane)) = self.tab().zip(self.pane()) else { return };
        self.completion =
            Completion::follow(previous, &pane.editor, tab, || self.project_source(tab.project.clone(), None));
    }

    /// For when the draft or the agent's commands changed under the completions.
    pub(super) fn refresh_completions(&mut self) {
        if let Some(previous) = self.completion.take_if(|completion| completion.selected.is_none()) {
            let is_accepting = previous.is_accepting;
            self.offer_completions(Some(previous));
            if is_accepting {
                self.complete();
            }
        }
    }

    pub(super) fn paste(&mut self, text: &str) {
        self.completion = None;
        let images = pasted_images(text);
        if images.is_empty() {
            return self.editor().paste(text);
        }
        let gap = if self.editor().before_cursor().ends_with(|c: char| !c.is_whitespace()) { " " } else { "" };
        let mentions: String = images.iter().map(|image| mention::of(&image.to_string_lossy()) + " ").collect();
        self.editor().insert(&format!("{gap}{mentions}"));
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
        if pane.is_answer_to_settled_question() {
            pane.purpose = DraftPurpose::Prompt;
            let send = self.config.keys.label(KeyAction::Send);
            self.hint = Some(format!("Not sent: that question is settled. {send} again sends this as a prompt."));
            return;
        }
        if pane.answer().is_some() {
            return self.send_answer();
        }
        let text = pane.editor.take();
        pane.history.add(&text);
        pane.clear_selection();
        if matches!(std::mem::take(&mut pane.purpose), DraftPurpose::NotACommand(refused) if refused == text) {
            self.requests.send(Request::Prompt { project, id: PromptId::fresh(), text });
            return self.follow_end();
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

    fn send_answer(&mut self) {
        let Some((project, pane)) = self.current.clone().zip(self.pane_mut()) else { return };
        let Some((asking, meaning)) = pane.answer() else { return };
        let question = asking.question.clone();
        let is_hasty = matches!(meaning, Meaning::Pick(option) if !asking.may_pick(option));
        pane.clear_selection();
        match meaning {
            _ if is_hasty => {}
            Meaning::Unclear => {
                if question.kind != QuestionKind::Choice {
                    pane.editor.set("");
                }
                self.hint = Some(question.ask_for_number());
            }
            _ => {
                let text = pane.editor.take();
                if !matches!(meaning, Meaning::Pick(_)) {
                    pane.history.add(&text);
                }
                let response = Response::Text { id: PromptId::fresh(), text };
                self.requests.send(Request::Answer { project, question: question.id, response });
            }
        }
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

/// Terminals paste dropped files as paths: plain, quoted for a shell or as URLs, on one line or a line each.
/// Empty unless all of the text is images.
fn pasted_images(text: &str) -> Vec<PathBuf> {
    let image = |word: &str| {
        let path = if word.starts_with("file://") { dropped_path(word)? } else { PathBuf::from(word) };
        (path.is_absolute() && image_type(&path).is_some()).then_some(path)
    };
    let on_line = |line: &str| match image(line.trim()) {
        Some(path) => Some(vec![path]),
        None => shell_words::split(line).ok()?.iter().map(|word| image(word)).collect(),
    };
    if text.len() > 64 << 10 {
        return Vec::new();
    }
    text.split(['\r', '\n']).map(on_line).collect::<Option<Vec<_>>>().unwrap_or_default().concat()
}
