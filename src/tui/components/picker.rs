//! The project picker. A background thread reads and ranks the folders, so that typing is never blocked.

use std::path::{Path, PathBuf};

use crossterm::event::Event;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Span;
use unicode_segmentation::UnicodeSegmentation;

use super::menu::MenuAction;
use crate::config::{KeyAction, Keymap};
use crate::model::{Project, Summary};
use crate::project;
use crate::project::Preview;
use crate::tui::render::{Row, draw, fit, theme};
use crate::tui::search::{Hit, Previews, ProjectMatches, ProjectSearch, ScopeLoader, SearchRequest, search_projects};
use crate::tui::typing::bound_action;
use crate::tui::widgets::{List, ListInput};
use crate::util::files::abbreviate;
use crate::util::text::{one_line, pluralize};

/// How many search results are requested beyond the selected row.
const ROWS_AHEAD: usize = 100;
/// The smallest width at which the picker shows a preview.
const MIN_PREVIEW_WIDTH: u16 = 72;
const MAX_CHANGES: usize = 6;

pub struct Picker {
    list: List,
    search: ProjectSearch,
    previews: Previews,
    results: Option<ProjectMatches>,
    /// A key that was pressed before the results for the current query arrived.
    pending: Option<PendingKey>,
    problem: Option<String>,
    /// A text above the list, for a user who sees Friday for the first time.
    introduction: Option<String>,
    home: PathBuf,
    /// True if the picker had room for a preview when it was last drawn.
    has_preview: bool,
}

#[derive(Clone, Copy)]
enum PendingKey {
    Choose,
    Complete,
}

impl Picker {
    pub fn open(load_scope: impl ScopeLoader, query: &str, home: PathBuf) -> Self {
        let mut list = List::default();
        list.set_filter(query);
        let picker = Self {
            list,
            search: search_projects(load_scope),
            previews: Previews::new(),
            results: None,
            pending: None,
            problem: None,
            introduction: None,
            home,
            has_preview: false,
        };
        picker.request_results();
        picker
    }

    pub fn with_introduction(self, text: String) -> Self {
        Self {
            introduction: Some(text),
            ..self
        }
    }

    /// Returns true if the picker needs search results to finish handling a key press. The caller must then buffer
    /// later keys.
    pub fn has_pending_key(&self) -> bool {
        self.pending.is_some()
    }

    /// Returns true if `event` is Ctrl+C and an earlier key press is still waiting for search results. This lets the
    /// user close the picker if the results never arrive, for example because a network disk hangs.
    pub fn is_abandoned_by(&self, event: &Event, keymap: &Keymap) -> bool {
        self.has_pending_key() && bound_action(event, keymap) == Some(KeyAction::Clear)
    }

    pub fn reload(&mut self, load_scope: impl ScopeLoader) {
        self.search = search_projects(load_scope);
        self.request_results();
    }

    pub fn show_problem(&mut self, problem: &str) {
        self.problem = Some(problem.to_owned());
    }

    pub fn selected(&self) -> Option<PathBuf> {
        let hits = &self.current()?.hits;
        hits.get(self.list.selected())
            .or(hits.last())
            .map(|hit| hit.folder.path())
    }

    fn request_results(&self) {
        self.search.ask(SearchRequest {
            query: self.list.filter().text().to_owned(),
            rows: self.list.selected() + ROWS_AHEAD,
        });
    }

    /// Returns the search results, or `None` if the results for the current query have not arrived yet.
    fn current(&self) -> Option<&ProjectMatches> {
        self.results
            .as_ref()
            .filter(|results| results.query == self.list.filter().text())
    }

    pub fn input(&mut self, event: &Event, keymap: &Keymap) -> MenuAction<Project> {
        if bound_action(event, keymap) == Some(KeyAction::Focus) {
            return self.apply(PendingKey::Complete);
        }
        // Until the results arrive, the list's length is unknown, so the selection has no limit.
        let length = self.current().map_or(usize::MAX, |results| results.hits.len());
        match self.list.input(event, keymap, length) {
            ListInput::Close => return MenuAction::Close,
            ListInput::Accept => return self.apply(PendingKey::Choose),
            ListInput::Filtered => {
                self.problem = None;
                self.request_results();
            }
            ListInput::Handled => {
                let needed = self.list.selected() + ROWS_AHEAD / 2;
                if self
                    .current()
                    .is_some_and(|results| results.hits.len() < results.matches.min(needed))
                {
                    self.request_results();
                }
            }
        }
        MenuAction::None
    }

    /// Waits for new search results or a preview. Then handles the key press that was waiting for the results, if
    /// possible. This future is safe to cancel.
    pub async fn progress(&mut self) -> MenuAction<Project> {
        tokio::select! {
            results = self.search.results() => {
                self.problem = results.problem.clone();
                self.results = Some(results);
            }
            () = self.previews.progress() => {}
        }
        if let Some(results) = self.current() {
            self.list.set_length(results.hits.len());
        }
        match self.pending {
            Some(key) => self.apply(key),
            None => MenuAction::None,
        }
    }

    fn apply(&mut self, key: PendingKey) -> MenuAction<Project> {
        self.pending = self.current().is_none().then_some(key);
        let Some(path) = self.selected() else {
            return MenuAction::None;
        };
        match key {
            PendingKey::Choose => match project::at(&path) {
                Ok(project) => return MenuAction::Choose(project),
                Err(error) => self.show_problem(&error.to_string()),
            },
            PendingKey::Complete => {
                self.list
                    .set_filter(&format!("{}/", abbreviate(&path, &self.home).trim_end_matches('/')));
                self.request_results();
            }
        }
        MenuAction::None
    }

    /// Draws the picker, and returns the cursor's position. `open` lists the open conversations.
    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer, open: &[Summary], hints: &str) -> Position {
        draw::frame(area, buffer, "Projects", hints);
        let mut inside = draw::inside_frame(area);
        if let Some(text) = &self.introduction {
            let rows = draw::paragraph(text, theme::PLAIN, inside.width);
            // In a short window, the list needs all the room.
            if rows.len() < usize::from(inside.height) / 2 {
                draw::put_rows(inside, buffer, &rows);
                inside = draw::split_top(inside, rows.len() as u16 + 1).1;
            }
        }
        let (head, mut body) = draw::split_top(inside, 1);
        let hits = self.results.as_ref().map_or(&[][..], |results| &results.hits);
        self.has_preview = body.width >= MIN_PREVIEW_WIDTH;
        if self.has_preview {
            let (left, right) = draw::split_left(body, body.width * 3 / 5);
            let (_, side) = draw::split_left(right, 2);
            body = left;
            if let Some(hit) = hits.get(self.list.selected()) {
                let path = hit.folder.path();
                let mut rows = draw::paragraph(&one_line(&abbreviate(&path, &self.home)), theme::STRONG, side.width);
                if let Some(preview) = self.previews.get(&path) {
                    rows.extend(preview_rows(preview, side.width));
                }
                draw::put_rows(side, buffer, &rows);
            }
        }
        if let Some(problem) = &self.problem {
            let rows = draw::paragraph(problem, theme::BAD, body.width);
            draw::put_rows(body, buffer, &rows);
            body = draw::split_top(body, rows.len() as u16).1;
        }
        self.list.draw_rows(body, buffer, hits.len(), |row| {
            (name_spans(&hits[row], &self.home), state_spans(&hits[row], open))
        });
        let (matches, total) = self
            .results
            .as_ref()
            .map_or((0, 0), |results| (results.matches, results.total));
        self.list.draw_filter(head, buffer, matches, total)
    }

    /// Starts to read the selected folder's preview, if the last frame had room for one.
    pub fn after_draw(&mut self) {
        if self.has_preview
            && let Some(results) = &self.results
            && let Some(hit) = results.hits.get(self.list.selected())
        {
            self.previews.load(&hit.folder, &self.home, &results.grants);
        }
    }
}

fn name_spans(Hit { folder, matched }: &Hit, home: &Path) -> Vec<Span<'static>> {
    let mut spans = Vec::new();
    for (letter, index) in folder.name().graphemes(true).zip(0..) {
        let style = if matched.contains(&index) {
            theme::ACCENT.bold().underlined()
        } else {
            theme::PLAIN
        };
        spans.push(Span::styled(letter.to_owned(), style));
    }
    if !folder.is_sibling {
        spans.push(Span::styled(
            format!("  {}", abbreviate(&folder.parent, home)),
            theme::FAINT,
        ));
    }
    spans
}

/// Returns the spans that show the state of the folder's most urgent conversation, and when the folder was last used.
fn state_spans(Hit { folder, .. }: &Hit, open: &[Summary]) -> Vec<Span<'static>> {
    let path = folder.path();
    let here = open
        .iter()
        .filter(|summary| summary.project.path() == path || summary.project.id.path() == path);
    let mut spans = Vec::new();
    if let Some(summary) = here.max_by_key(|summary| (summary.state, summary.unseen.is_some())) {
        spans.push(match theme::badge(summary) {
            Some(badge) => Span::styled(format!("{} {}", badge.symbol, badge.word), badge.style),
            None => Span::raw("· open"),
        });
    }
    if let Some(usage) = folder.usage {
        spans.push(Span::styled(format!("  {}", usage.last.ago()), theme::FAINT));
    }
    spans
}

fn preview_rows(
    Preview {
        branch,
        last_commit,
        changes,
        rules,
    }: &Preview,
    width: u16,
) -> Vec<Row> {
    let line = |text: &str, style| draw::line(text, style, width);
    let mut rows = Vec::new();
    if let Some(branch) = branch {
        rows.push(fit(
            &[Span::styled("on ", theme::FAINT), Span::styled(branch, theme::ACCENT)],
            width.into(),
        ));
    }
    if let Some(commit) = last_commit {
        rows.extend(draw::paragraph(commit, theme::PLAIN, width));
    }
    rows.extend(
        changes
            .iter()
            .take(MAX_CHANGES)
            .map(|change| line(change, theme::WARNING)),
    );
    if changes.len() > MAX_CHANGES {
        rows.push(line(
            &format!("… {}", pluralize(changes.len() - MAX_CHANGES, "more change")),
            theme::FAINT,
        ));
    }
    if let Some((name, text)) = rules {
        rows.extend([Row::default(), line(name, theme::FAINT)]);
        rows.extend(draw::markdown(text, width));
    }
    rows
}

#[cfg(test)]
mod tests {
    use ratatui::style::{Color, Modifier};

    use super::*;
    use crate::model::ConversationState::{Idle, Waiting};
    use crate::project::Scope;
    use crate::tui::components::testing::{drawn, keys};

    #[tokio::test]
    async fn enter_waits_for_the_list_whose_rows_show_the_most_urgent_state() {
        let home = tempfile::tempdir().unwrap();
        let folder = home.path().join("orchard");
        std::fs::create_dir(&folder).unwrap();
        let scope = Scope {
            near: Some(home.path().to_owned()),
            ..Scope::default()
        };
        let mut picker = Picker::open(|| Ok((scope, None)), "char", PathBuf::from("/nowhere"));
        assert_eq!(picker.input(&keys("{enter}")[0], &Keymap::default()), MenuAction::None);
        assert!(matches!(picker.progress().await, MenuAction::Choose(project) if project.path() == folder));

        let open = [(1, Idle), (2, Waiting), (3, Idle)]
            .map(|(id, state)| Summary::sample(id, folder.to_str().unwrap(), state));
        let screen = drawn(60, 6, |area, buffer| picker.draw(area, buffer, &open, ""));
        assert!(screen.shows("? waiting"));
        assert_eq!(screen.style("orchard"), (Color::Reset, Modifier::REVERSED));
        assert!(screen.style("hard ").1.contains(Modifier::UNDERLINED));
    }
}
