//! From keys to actions.

use crossterm::event::{Event, KeyCode, KeyEvent, MouseEventKind};
use tokio::time::Instant;

use super::{App, DRAFT_PAUSE, Overlay};
use crate::command::{self, Command, Line};
use crate::keymap::Action;
use crate::project::ProjectId;
use crate::protocol::{self, Level, Request, State};
use crate::tui::editor::printable;
use crate::tui::menu::Step;
use crate::tui::pager::Pager;
use crate::tui::{picker, view};

/// The text that an event would add to the draft.
pub fn typed(event: &Event) -> Option<String> {
    match event {
        Event::Key(key) => printable(*key).map(String::from),
        Event::Paste(text) => Some(text.clone()),
        _ => None,
    }
}

impl App {
    pub fn input(&mut self, event: Event) {
        if let Event::FocusGained | Event::FocusLost = event {
            self.has_focus = event == Event::FocusGained;
            self.requests.send(Request::Presence { is_here: self.has_focus });
            return;
        }
        let action = event.as_key_event().and_then(|key| self.config.keys.action(key));
        let is_way_out = self.current.is_none() && matches!(action, Some(Action::Clear | Action::Quit));
        if is_way_out && self.overlay.is_none() && !self.held.is_empty() {
            return self.quit();
        }
        self.held.push_back(event);
        self.carry_on();
    }

    /// Finds a project to show if there is none, then handles the keys that have no reason to wait.
    pub(super) fn carry_on(&mut self) {
        loop {
            let is_deciding = self.moving.is_some() || matches!(self.overlay, Some(Overlay::Menu(_)));
            if let Some(active) = self.active.clone().filter(|_| self.current.is_none() && !is_deciding) {
                self.show(&active);
            }
            let Some(event) = self.held.pop_front() else { return };
            if self.leaving.is_some() || self.must_wait(&event) {
                return self.held.push_front(event);
            }
            self.handle(event);
        }
    }

    fn must_wait(&self, event: &Event) -> bool {
        let action = event.as_key_event().and_then(|key| self.config.keys.action(key));
        let needs_project = action
            .is_some_and(|action| !matches!(action, Action::Clear | Action::Quit | Action::Newline | Action::Help));
        match &self.overlay {
            _ if self.moving.is_some() && self.current.is_some() => true,
            Some(Overlay::Picker(picker)) => picker.is_accepting() && !matches!(action, Some(Action::Clear)),
            Some(_) => false,
            None => self.current.is_none() && needs_project,
        }
    }

    fn handle(&mut self, event: Event) {
        if matches!(event, Event::Key(_) | Event::Paste(_)) {
            self.hint = None;
            self.save_at = Some(Instant::now() + DRAFT_PAUSE);
        }
        let keys = &self.config.keys;
        match (&mut self.overlay, &event) {
            (Some(Overlay::Picker(picker)), _) => {
                let step = picker.input(&event, keys);
                self.picker_step(step);
            }
            (Some(Overlay::Pager(pager)), _) => {
                if !pager.input(&event, keys) {
                    self.overlay = None;
                }
            }
            // A decision has no filter, so what is typed past it belongs to the draft.
            (Some(Overlay::Menu(menu)), _)
                if menu.armed_at().is_some() && typed(&event).is_some_and(|text| text.parse::<u8>().is_err()) =>
            {
                self.editor().paste(&typed(&event).unwrap_or_default());
            }
            (Some(Overlay::Menu(menu)), _) => match menu.input(&event, keys) {
                Step::Stay => {}
                Step::Close | Step::Choose(None) => self.overlay = None,
                Step::Choose(Some(request)) => {
                    self.overlay = None;
                    self.dispatch(request);
                }
            },
            (None, Event::Key(key)) => self.key(*key),
            (None, Event::Paste(text)) => self.editor().paste(text),
            (None, Event::Mouse(mouse)) => match mouse.kind {
                MouseEventKind::ScrollUp => self.scroll(|_| -view::WHEEL_ROWS),
                MouseEventKind::ScrollDown => self.scroll(|_| view::WHEEL_ROWS),
                _ => {}
            },
            (None, _) => {}
        }
        self.wake_agent();
    }

    pub(super) fn picker_step(&mut self, step: picker::Step) {
        match step {
            Step::Stay => {}
            Step::Close => self.overlay = None,
            Step::Choose(project) => {
                self.overlay = None;
                self.go(Request::switch(project.shown));
            }
        }
    }

    fn key(&mut self, key: KeyEvent) {
        let action = self.config.keys.action(key);
        let quit_is_armed = std::mem::take(&mut self.quit_is_armed);
        if self.question_key(key, action) {
            return;
        }
        match action {
            Some(Action::Picker) => self.open_picker(None),
            Some(Action::NextTab) => self.focus(self.next_tab()),
            Some(Action::Tab(number)) => {
                self.focus(self.tabs.get(usize::from(number) - 1).map(|tab| tab.project.id.clone()))
            }
            Some(Action::Send) => self.send(),
            Some(Action::Newline) => self.editor().insert("\n"),
            Some(Action::Cancel) => match self.tab().filter(|tab| tab.state.is_busy()) {
                Some(tab) => _ = self.requests.send(Request::Cancel { project: tab.project.id.clone() }),
                None => self.follow_end(),
            },
            Some(Action::Clear) if !self.editor().is_empty() => self.editor().set(""),
            Some(Action::Clear) if !quit_is_armed => {
                self.quit_is_armed = true;
                self.hint = Some(format!("{} again quits.", self.config.keys.label(Action::Clear)));
            }
            Some(Action::Clear) => self.quit(),
            Some(Action::Quit) if self.editor().is_empty() => self.quit(),
            Some(Action::ScrollUp) => self.scroll(|page| -page),
            Some(Action::ScrollDown) => self.scroll(|page| page),
            Some(Action::Details) => self.pane_mut().into_iter().for_each(|pane| pane.transcript.toggle_details()),
            Some(Action::Help) => self.overlay = Some(Overlay::Pager(Pager::help(&self.config.keys))),
            Some(Action::Quit | Action::Focus) | None => self.edit(key),
        }
    }

    /// Returns whether the key belonged to the open question.
    fn question_key(&mut self, key: KeyEvent, action: Option<Action>) -> bool {
        let Some((project, pane)) = self.current.clone().zip(self.pane_mut()) else { return false };
        let Some(asking) = &mut pane.asking else { return false };
        let options = asking.question.options.len();
        let digit = printable(key)
            .and_then(|c| c.to_digit(10))
            .map(|digit| digit as usize)
            .filter(|digit| (1..=options).contains(digit));
        match (action, key.code, digit) {
            (Some(Action::Focus), ..) => asking.focused = !asking.focused,
            (_, _, Some(digit)) if asking.focused => asking.selected = digit - 1,
            _ if !asking.focused && !pane.editor.is_empty() => return false,
            (None, KeyCode::Up, _) => asking.selected = asking.selected.saturating_sub(1),
            (None, KeyCode::Down, _) => asking.selected = (asking.selected + 1).min(options.saturating_sub(1)),
            (Some(Action::Send), ..) if asking.is_armed() => {
                let (question, option) = (asking.question.id, asking.selected);
                self.requests.send(Request::Answer { project, question, option });
            }
            (Some(Action::Send), ..) => {}
            _ => {
                asking.focused &= action.is_some();
                return false;
            }
        }
        true
    }

    fn edit(&mut self, key: KeyEvent) {
        if self.editor().key(key) || !matches!(key.code, KeyCode::Up | KeyCode::Down) {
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

    fn scroll(&mut self, by_page: impl Fn(isize) -> isize) {
        let Some(pane) = self.pane_mut() else { return };
        match pane.asking.as_mut().filter(|asking| asking.overflows) {
            Some(asking) => _ = asking.subject.scroll(by_page(asking.subject.page())),
            None => pane.transcript.scroll(by_page(pane.transcript.page())),
        }
    }

    /// Whoever has waited longest, else the tab to the right.
    fn next_tab(&self) -> Option<ProjectId> {
        let here = self.tabs.iter().position(|tab| Some(&tab.project.id) == self.current.as_ref())?;
        let others = self.tabs[here + 1..].iter().chain(&self.tabs[..here]);
        let waiting = others.clone().filter(|tab| tab.state == State::Waiting).min_by_key(|tab| tab.since);
        waiting.or(others.clone().next()).map(|tab| tab.project.id.clone())
    }

    fn focus(&mut self, project: Option<ProjectId>) {
        if let Some(project) = project {
            self.show(&project);
            self.requests.send(Request::Focus { project });
        }
    }

    fn send(&mut self) {
        let Some((project, pane)) = self.current.clone().zip(self.pane_mut()) else { return };
        if pane.editor.text().trim().is_empty() {
            return self.follow_end();
        }
        if let Some(refusal) = protocol::oversized(pane.editor.text()) {
            return self.note(Level::Error, &refusal);
        }
        let text = pane.editor.take();
        pane.history.add(&text);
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
    fn wake_agent(&mut self) {
        if let Some((project, pane)) = self.current.clone().zip(self.pane_mut())
            && pane.editor.text().trim_start().starts_with(|c| c != '/')
            && !std::mem::replace(&mut pane.woke_agent, true)
        {
            self.requests.send(Request::Wake { project });
        }
    }
}
