//! The project picker. A thread reads and ranks the folders, so keys never wait for it.

mod preview;
mod search;

use crate::config::KeyAction;
use crate::config::Keymap;
use crate::model::Project;
use crate::model::Tab;
use crate::project;
use crate::util::files::abbreviate;
use std::path::PathBuf;

use crossterm::event::Event;
use ratatui::buffer::Buffer;
use ratatui::layout::Position;
use ratatui::layout::Rect;
use ratatui::text::Span;
use unicode_segmentation::UnicodeSegmentation;

use self::preview::Previews;
use self::search::Hit;
use self::search::Results;
pub use self::search::{Search, SearchRequest, Source, search};
use super::menu;
use super::menu::List;
use super::menu::ListInput;
use super::theme;
use super::view;

/// Rows asked for beyond the selected one.
const AHEAD: usize = 100;
/// A narrower picker has no room for a preview.
const PREVIEW_FROM: u16 = 72;

pub type Step = menu::Step<Project>;

pub struct Picker {
    list: List,
    search: Search,
    previews: Previews,
    results: Option<Results>,
    /// A key that came before the results for what was typed.
    awaited: Option<Awaited>,
    problem: Option<String>,
    home: PathBuf,
}

#[derive(Clone, Copy)]
enum Awaited {
    Choose,
    Complete,
}

impl Picker {
    pub fn open(source: impl Source, query: &str, home: PathBuf) -> Self {
        let mut list = List::default();
        list.filter.set(query);
        let picker = Self {
            list,
            search: search(source),
            previews: Previews::new(),
            results: None,
            awaited: None,
            problem: None,
            home,
        };
        picker.ask();
        picker
    }

    pub fn is_accepting(&self) -> bool {
        self.awaited.is_some()
    }

    /// The way out when the list never comes, as on a dead network disk.
    pub fn is_abandoned_by(&self, event: &Event, keymap: &Keymap) -> bool {
        self.is_accepting() && event.as_key_event().and_then(|key| keymap.action(key)) == Some(KeyAction::Clear)
    }

    pub fn reload(&mut self, source: impl Source) {
        self.search = search(source);
        self.ask();
    }

    pub fn complain(&mut self, problem: &str) {
        self.problem = Some(problem.to_owned());
    }

    pub fn selected(&self) -> Option<PathBuf> {
        let hits = &self.current()?.hits;
        hits.get(self.list.selected).or(hits.last()).map(|hit| hit.folder.path())
    }

    fn ask(&self) {
        self.search.ask(SearchRequest { query: self.list.filter.text().to_owned(), rows: self.list.selected + AHEAD });
    }

    fn current(&self) -> Option<&Results> {
        self.results.as_ref().filter(|results| results.query == self.list.filter.text())
    }

    pub fn input(&mut self, event: &Event, keymap: &Keymap) -> Step {
        if event.as_key_event().is_some_and(|key| keymap.action(key) == Some(KeyAction::Focus)) {
            return self.act(Awaited::Complete);
        }
        // Until the results come there is no end to keep the selection from.
        let length = self.current().map_or(usize::MAX, |results| results.hits.len());
        match self.list.input(event, keymap, length) {
            ListInput::Close => return Step::Close,
            ListInput::Accept => return self.act(Awaited::Choose),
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
        tokio::select! {
        results = self.search.results() => {
        self.problem = results.problem.clone();
        self.results = Some(results);
        }
        () = self.previews.progress() => {}
        }
        self.awaited.map_or(Step::Stay, |key| self.act(key))
    }

    fn act(&mut self, key: Awaited) -> Step {
        self.awaited = self.current().is_none().then_some(key);
        match (key, self.selected()) {
            (_, None) => {}
            (Awaited::Choose, Some(path)) => match project::at(&path) {
                Ok(project) => return Step::Choose(project),
                Err(error) => self.complain(&error.to_string()),
            },
            (Awaited::Complete, Some(path)) => {
                self.list.filter.set(&format!("{}/", abbreviate(&path, &self.home).trim_end_matches('/')));
                self.list.selected = 0;
                self.ask();
            }
        }
        Step::Stay
    }

    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer, tabs: &[Tab], hints: &str) -> Option<Position> {
        view::frame(area, buffer, "Projects", hints);
        let (head, mut body) = view::split_top(view::inside_frame(area), 1);
        if body.width >= PREVIEW_FROM {
            let side = Rect { x: body.x + body.width * 3 / 5 + 2, width: body.width - body.width * 3 / 5 - 2, ..body };
            body.width = body.width * 3 / 5;
            if let Some(results) = &self.results
                && let Some(hit) = results.hits.get(self.list.selected)
            {
                view::put_rows(side, buffer, &self.previews.rows(&hit.folder, &self.home, &results.grants, side.width));
            }
        }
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
