//! From keys to actions.

use crate::config::KeyAction;
use crate::model::ConversationState;
use crate::model::ProjectId;
use crate::model::Response;
use crate::project;
use crate::util::text::digit_value;
use crossterm::event::Event;
use crossterm::event::KeyCode;
use crossterm::event::KeyEvent;
use crossterm::event::MouseButton;
use crossterm::event::MouseEvent;
use crossterm::event::MouseEventKind;
use tokio::time::Instant;

use super::App;
use super::DRAFT_PAUSE;
use super::Overlay;
use super::Pick;
use crate::protocol::Request;
use crate::tui::editor::printable;
use crate::tui::errand::TerminalCommand;
use crate::tui::menu::Step;
use crate::tui::pager::Pager;
use crate::tui::picker;
use crate::tui::selection::Selection;
use crate::tui::view;

impl App {
    pub fn input(&mut self, event: Event) {
        if let Event::FocusGained | Event::FocusLost = event {
            self.has_focus = event == Event::FocusGained;
            self.requests.send(Request::Presence { is_here: self.has_focus });
            return;
        }
        let action = event.as_key_event().and_then(|key| self.config.keys.action(key));
        let is_way_out = self.current.is_none() && matches!(action, Some(KeyAction::Clear | KeyAction::Quit));
        if is_way_out && self.overlay.is_none() && !self.held.is_empty() {
            return self.quit();
        }
        // The way out when a list never comes, as on a dead network disk.
        if action == Some(KeyAction::Clear) {
            self.completion.take_if(|completion| completion.is_accepting);
            if matches!(&self.overlay, Some(Overlay::Picker(picker)) if picker.is_abandoned_by(&event, &self.config.keys))
            {
                (self.overlay, self.is_astray) = (None, !self.held.is_empty());
                return self.carry_on();
            }
        }
        self.held.push_back(event);
        self.carry_on();
    }

    /// Finds a project to show if there is none, then handles the keys that have no reason to wait.
    pub fn carry_on(&mut self) {
        loop {
            let is_deciding =
                self.moving.is_some() || matches!(self.overlay, Some(Overlay::Menu(_) | Overlay::Decision(_)));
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
        let needs_project = action.is_some_and(|action| {
            !matches!(action, KeyAction::Clear | KeyAction::Quit | KeyAction::Newline | KeyAction::Help)
        });
        match &self.overlay {
            _ if !self.errands.is_empty() || (self.moving.is_some() && self.current.is_some()) => true,
            None if self.completion.as_ref().is_some_and(|completion| completion.is_accepting) => true,
            Some(Overlay::Picker(picker)) => picker.is_accepting(),
            Some(_) => false,
            None => self.current.is_none() && needs_project,
        }
    }

    fn handle(&mut self, event: Event) {
        if matches!(event, Event::Key(_) | Event::Paste(_)) {
            (self.hint, self.selection) = (None, None);
            self.save_at = Some(Instant::now() + DRAFT_PAUSE);
        }
        let was_empty = self.editor().is_empty();
        let keys = &self.config.keys;
        match (&mut self.overlay, &event) {
            (Some(Overlay::Picker(picker)), Event::Key(key)) if keys.action(*key) == Some(KeyAction::Dismiss) => {
                if let Some(project) = picker.selected().and_then(|path| project::at(&path).ok()) {
                    self.dismiss(project.id);
                }
            }
            (Some(Overlay::Picker(picker)), _) => {
                let step = picker.input(&event, keys);
                self.picker_step(step);
            }
            (Some(Overlay::Pager(pager)), _) => {
                if !pager.input(&event, keys) {
                    self.overlay = None;
                }
            }
            (Some(Overlay::Decision(decision)), _) => match decision.text_for_draft(&event) {
                Some(text) => self.editor().paste(&text),
                None => {
                    let step = decision.input(&event, keys);
                    self.menu_step(step);
                }
            },
            (Some(Overlay::Menu(menu)), _) => {
                let step = menu.input(&event, keys);
                self.menu_step(step);
            }
            (None, Event::Key(key)) => self.key(*key),
            (None, Event::Paste(text)) => self.paste(text),
            (None, Event::Mouse(mouse)) => self.mouse(*mouse),
            (None, _) => {}
        }
        if let Some(pane) = self.pane_mut() {
            pane.note_edit(was_empty);
        }
        self.wake_agent();
    }

    fn menu_step(&mut self, step: Step<Pick>) {
        if !matches!(step, Step::Stay) {
            self.overlay = None;
        }
        match step {
            Step::Choose(Pick::Send(request)) => self.dispatch(request),
            Step::Choose(Pick::Draft(text)) => self.editor().set(&text),
            Step::Choose(Pick::Nothing) | Step::Stay | Step::Close => {}
        }
    }

    fn mouse(&mut self, mouse: MouseEvent) {
        let at = (mouse.column, mouse.row).into();
        match (mouse.kind, &mut self.selection) {
            (MouseEventKind::Down(MouseButton::Left), _) if mouse.row == 0 => {
                let clicked = self.tab_columns.iter().find(|(columns, _)| columns.contains(&mouse.column.into()));
                self.focus(clicked.map(|(_, project)| project.clone()));
            }
            (MouseEventKind::Down(MouseButton::Left), _) => {
                self.selection = Some(Selection { from: at, to: at, is_released: false })
            }
            (MouseEventKind::Drag(MouseButton::Left), Some(selection)) => selection.to = at,
            (MouseEventKind::Up(MouseButton::Left), Some(selection)) => {
                (selection.to, selection.is_released) = (at, true)
            }
            (MouseEventKind::ScrollUp, _) => self.scroll(|_| -view::WHEEL_ROWS),
            (MouseEventKind::ScrollDown, _) => self.scroll(|_| view::WHEEL_ROWS),
            _ => {}
        }
    }

    /// One key must not cut a turn short, so a busy tab is left alone.
    fn dismiss(&mut self, project: ProjectId) {
        match (self.find_tab(&project).map(|tab| tab.state), &mut self.overlay) {
            (Some(ConversationState::Working | ConversationState::Waiting), Some(Overlay::Picker(picker))) => {
                picker.complain("A turn is running there. /close in its tab stops it.")
            }
            (Some(_), _) => self.go(Request::input(&project, "/close")),
            (None, _) => {
                self.previous.take_if(|previous| previous.id == project);
                self.go(Request::Forget { project });
            }
        }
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
        if self.completion_key(key, action) {
            return;
        }
        let completion = self.completion.take();
        if self.question_key(key, action) {
            return;
        }
        match action {
            Some(KeyAction::Picker) => self.open_picker(None),
            Some(KeyAction::NextTab) => self.focus(self.next_tab()),
            Some(KeyAction::Tab(number)) => {
                self.focus(self.tabs.get(usize::from(number) - 1).map(|tab| tab.project.id.clone()))
            }
            Some(KeyAction::Send) => self.send(),
            Some(KeyAction::Newline) => self.editor().insert("\n"),
            Some(KeyAction::Cancel) => match self.tab().filter(|tab| tab.state.is_busy()) {
                Some(tab) => _ = self.requests.send(Request::Cancel { project: tab.project.id.clone() }),
                None => self.follow_end(),
            },
            Some(KeyAction::Clear) if !self.editor().is_empty() => self.editor().set(""),
            Some(KeyAction::Clear) if !quit_is_armed => {
                self.quit_is_armed = true;
                self.hint = Some(format!("{} again quits.", self.config.keys.label(KeyAction::Clear)));
            }
            Some(KeyAction::Clear) => self.quit(),
            Some(KeyAction::Quit) if self.editor().is_empty() => self.quit(),
            Some(KeyAction::ScrollUp) => self.scroll(|page| -page),
            Some(KeyAction::ScrollDown) => self.scroll(|page| page),
            Some(KeyAction::Details) => self.pane_mut().into_iter().for_each(|pane| pane.transcript.toggle_details()),
            Some(KeyAction::Help) => self.overlay = Some(Overlay::Pager(Pager::help(&self.config.keys))),
            Some(KeyAction::Recall) => self.recall(),
            Some(KeyAction::Editor) => self.errands.push_back(TerminalCommand::EditDraft),
            Some(KeyAction::Copy) => {
                _ = self.current.clone().map(|project| self.requests.send(Request::LastAnswer { project }))
            }
            Some(KeyAction::NextMode) => self.next_mode(),
            Some(KeyAction::Suspend) => {
                self.save_drafts();
                self.errands.push_back(TerminalCommand::Suspend);
            }
            Some(KeyAction::Quit | KeyAction::Focus | KeyAction::Dismiss) | None => self.edit(key, completion),
        }
    }

    /// Returns whether the key belonged to the open question.
    fn question_key(&mut self, key: KeyEvent, action: Option<KeyAction>) -> bool {
        let Some((project, pane)) = self.current.clone().zip(self.pane_mut()) else { return false };
        let Some(asking) = &mut pane.asking else { return false };
        let options = asking.question.options.len();
        let digit = printable(key).and_then(digit_value).filter(|digit| (1..=options).contains(digit));
        let last = options.saturating_sub(1);
        let picked = match (action, key.code, digit) {
            (Some(KeyAction::Focus), ..) => {
                asking.focused = !asking.focused;
                return true;
            }
            (_, _, Some(digit)) if asking.focused => digit - 1,
            _ if !asking.focused && !pane.editor.is_empty() => return false,
            (None, KeyCode::Up, _) => asking.selected.map_or(last, |selected| selected.saturating_sub(1)),
            (None, KeyCode::Down, _) => asking.selected.map_or(0, |selected| last.min(selected + 1)),
            (Some(KeyAction::Send), ..) => {
                if let Some(option) = asking.selected.filter(|_| asking.is_armed()) {
                    let (question, response) = (asking.question.id, Response::Option(option));
                    self.requests.send(Request::Answer { project, question, response });
                }
                return true;
            }
            _ => {
                asking.focused &= action.is_some();
                return false;
            }
        };
        asking.selected = Some(picked);
        pane.selects_nothing = false;
        true
    }

    fn scroll(&mut self, by_page: impl Fn(isize) -> isize) {
        self.selection = None;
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
        let waiting = others.clone().filter(|tab| tab.state == ConversationState::Waiting).min_by_key(|tab| tab.since);
        waiting.or(others.clone().next()).map(|tab| tab.project.id.clone())
    }

    fn focus(&mut self, project: Option<ProjectId>) {
        if let Some(project) = project {
            self.show(&project);
            self.requests.send(Request::Focus { project });
        }
    }
}
