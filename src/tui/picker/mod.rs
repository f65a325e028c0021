//! The project picker. A thread reads and ranks the folders, so keys never wait for it.

mod search;

use std::path::PathBuf;

use crossterm::event::Event;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Span;
use unicode_segmentation::UnicodeSegmentation;

use self::search::{Hit, Results};
pub use self::search::{Search, Source, Wish};
use super::menu::{self, List, ListInput};
use super::{theme, view};
use crate::keymap::Keymap;
use crate::paths::abbreviate;
use crate::project::Project;
use crate::protocol::Tab;

/// Rows asked for beyond the selected one.
const AHEAD: usize = 100;

pub type Step = menu::Step<Project>;

pub struct Picker {
    list: List,
    search: Search,
    results: Option<Results>,
    /// Enter came before the results for what was typed.
    is_accepting: bool,
    problem: Option<String>,
    home: PathBuf,
}

impl Picker {
    pub fn open(source: impl Source, query: &str, home: PathBuf) -> Self {
        let mut list = List::default();
        list.filter.set(query);
        let picker =
            Self { list, search: Search::start(source), results: None, is_accepting: false, problem: None, home };
        picker.ask();
        picker
    }

    pub fn is_accepting(&self) -> bool {
        self.is_accepting
    }

    fn ask(&self) {
        self.search.ask(Wish { query: self.list.filter.text().to_owned(), rows: self.list.selected + AHEAD });
    }

    fn current(&self) -> Option<&Results> {
        self.results.as_ref().filter(|results| results.query == self.list.filter.text())
    }

    pub fn input(&mut self, event: &Event, keymap: &Keymap) -> Step {
        // Until the results come there is no end to keep the selection from.
        let length = self.current().map_or(usize::MAX, |results| results.hits.len());
        match self.list.input(event, keymap, length) {
            ListInput::Close => return Step::Close,
            ListInput::Accept => return self.accept(),
            ListInput::Filtered => {
                self.problem = None;
                self.ask();
            }
            ListInput::Handled => {
                let is_near_end =
                    |results: &Results| results.hits.len() < results.matches.min(self.list.selected + AHEAD / 2);
                if self.current().is_some_and(is_near_end) {
                    self.ask();
                }
            }
        }
        Step::Stay
    }

    /// Waits for new results. Safe to cancel.
    pub async fn progress(&mut self) -> Step {
        let results = self.search.results().await;
        self.problem = results.problem.clone();
        self.results = Some(results);
        if self.is_accepting { self.accept() } else { Step::Stay }
    }

    fn accept(&mut self) -> Step {
        self.is_accepting = self.current().is_none();
        let hit = self.current().and_then(|results| results.hits.get(self.list.selected).or(results.hits.last()));
        match hit.map(|hit| Project::at(&hit.folder.path())) {
            Some(Ok(project)) => return Step::Choose(project),
            Some(Err(error)) => self.problem = Some(error.to_string()),
            None => {}
        }
        Step::Stay
    }

    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer, tabs: &[Tab]) -> Option<Position> {
        view::frame(area, buffer, "Projects", "");
        let (head, mut body) = view::split_top(view::inside_frame(area), 1);
        if let Some(problem) = &self.problem {
            let rows = view::paragraph(problem, theme::BAD, body.width);
            view::put_rows(body, buffer, &rows);
            body = view::split_top(body, rows.len() as u16).1;
        }
        let (matches, total) = self.results.as_ref().map_or((0, 0), |results| (results.matches, results.total));
        let selected = self.list.selected;
        let Self { list, results, home, .. } = self;
        let hits = results.as_ref().map_or(&[][..], |results| &results.hits);
        list.draw_rows(body, buffer, hits.len(), |row| describe(&hits[row], tabs, home));
        if self.current().is_none() {
            self.list.selected = selected;
        }
        Some(self.list.draw_filter(head, buffer, &format!("{matches}/{total}")))
    }
}

fn describe(
    Hit { folder, matched }: &Hit,
    tabs: &[Tab],
    home: &std::path::Path,
) -> (Vec<Span<'static>>, Vec<Span<'static>>) {
    let name = folder.name();
    let letters = name.graphemes(true).zip(0..).map(|(letter, index)| {
        Span::styled(
            letter.to_owned(),
            if matched.contains(&index) { theme::ACCENT.bold().underlined() } else { theme::PLAIN },
        )
    });
    let place =
        (!folder.is_sibling).then(|| Span::styled(format!("  {}", abbreviate(&folder.parent, home)), theme::FAINT));
    let path = folder.path();
    let tab = tabs.iter().find(|tab| tab.project.path() == path || tab.project.id.path() == path);
    let state = tab.map(|tab| theme::mark(tab).unwrap_or(("·", "open", theme::PLAIN)));
    let state = state.map(|(mark, word, style)| Span::styled(format!("{mark} {word}"), style));
    let used = folder.usage.map(|usage| Span::styled(format!("  {}", usage.last.ago()), theme::FAINT));
    (letters.chain(place).collect(), state.into_iter().chain(used).collect())
}
