//! The project picker. A background thread reads and ranks the folders, so that typing is never blocked.

use std::path::Path;

use crossterm::event::Event;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Span;
use unicode_segmentation::UnicodeSegmentation;

use super::menu::MenuAction;
use crate::client::remote::{HostError, HostStatus};
use crate::config::{KeyAction, Keymap};
use crate::model::{NamedMachine, Preview, Project, Summary};
use crate::tui::render::{Row, draw, fit, theme};
use crate::tui::search::{
    Hit, Previews, ProjectMatches, ProjectSearch, ProjectSources, SearchRequest, search_projects,
};
use crate::tui::typing::bound_action;
use crate::tui::widgets::{List, ListInput};
use crate::util::text::{one_line, pluralize};

/// How many search results are requested beyond the selected row.
const ROWS_AHEAD: usize = 100;
/// The smallest width at which the picker shows a preview.
const MIN_PREVIEW_WIDTH: u16 = 72;

pub struct Picker {
    list: List,
    sources: ProjectSources,
    search: ProjectSearch,
    /// The number of rows that were last requested.
    requested: usize,
    /// The state of each machine's link when the results were last requested.
    statuses: Vec<HostStatus>,
    previews: Previews,
    results: Option<ProjectMatches>,
    /// True if Enter takes the selected row. The selection then stays on that row when the rows of a host arrive.
    is_selection_final: bool,
    /// A key that was pressed before the results for the current query arrived.
    pending: Option<PendingKey>,
    problem: Option<String>,
    /// A text above the list, for a user who sees Friday for the first time.
    introduction: Option<String>,
    /// True if the picker had room for a preview when it was last drawn.
    has_preview: bool,
}

#[derive(Clone, Copy)]
enum PendingKey {
    Choose,
    Complete,
}

impl Picker {
    pub fn open(sources: ProjectSources, query: &str) -> Self {
        let mut list = List::default();
        list.set_filter(query);
        let mut picker = Self {
            list,
            search: search_projects(sources.clone()),
            sources,
            requested: 0,
            statuses: Vec::new(),
            is_selection_final: false,
            previews: Previews::new(),
            results: None,
            pending: None,
            problem: None,
            introduction: None,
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

    /// Returns true if a key press is waiting for a host's answer.
    pub fn is_waiting_for_host(&self) -> bool {
        let (named, _) = self.sources.split(self.list.filter().text());
        self.has_pending_key() && (self.current().is_some() || matches!(named, NamedMachine::Remote(_)))
    }

    pub fn reload(&mut self, sources: ProjectSources) {
        self.search = search_projects(sources.clone());
        self.sources = sources;
        self.start_over();
    }

    pub fn show_problem(&mut self, problem: &str) {
        self.problem = Some(problem.to_owned());
    }

    pub fn selected(&self) -> Option<&Hit> {
        let hits = &self.current()?.hits;
        hits.get(self.list.selected()).or(hits.last())
    }

    /// Requests the results for a new query or a new search. The selection does not follow its row into those results.
    fn start_over(&mut self) {
        self.is_selection_final = false;
        self.request_results();
    }

    fn request_results(&mut self) {
        self.requested = self.list.selected() + ROWS_AHEAD;
        self.statuses = self.sources.disks.iter().map(|disk| disk.status()).collect();
        self.search.ask(SearchRequest {
            query: self.list.filter().text().to_owned(),
            rows: self.requested,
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
        let shown = self
            .current()
            .filter(|results| !results.awaits_host || !results.hits.is_empty());
        // Until the rows arrive, the list's length is unknown, so the selection has no limit.
        let length = shown.map(|results| results.hits.len());
        let before = self.list.selected();
        let input = self.list.input(event, keymap, length.unwrap_or(usize::MAX));
        let is_click = input == ListInput::Accept && matches!(event, Event::Mouse(_));
        if length.is_some() && (is_click || self.list.selected() != before) {
            self.is_selection_final = true;
        }
        match input {
            ListInput::Close => return MenuAction::Close,
            ListInput::Accept => return self.apply(PendingKey::Choose),
            ListInput::Filtered => {
                self.problem = None;
                self.start_over();
            }
            ListInput::Handled => {
                let needed = self.list.selected() + ROWS_AHEAD / 2;
                if self
                    .current()
                    .is_some_and(|results| self.requested < results.matches.min(needed))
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
            results = self.search.results() => self.show_results(results),
            () = self.previews.progress() => {}
        }
        match self.pending {
            Some(key) => self.apply(key),
            None => MenuAction::None,
        }
    }

    fn show_results(&mut self, results: ProjectMatches) {
        if results.query == self.list.filter().text() {
            let kept = self.selected().filter(|_| self.is_selection_final);
            let row = kept.and_then(|kept| results.hits.iter().position(|hit| hit.is(kept)));
            if let Some(row) = row {
                self.list.select(row);
            } else if !results.awaits_host {
                self.list.set_length(results.hits.len());
            }
            self.is_selection_final = row.is_some() || !results.awaits_host;
        } else {
            self.is_selection_final = false;
        }
        self.problem = results.problem.clone();
        self.results = Some(results);
    }

    fn apply(&mut self, key: PendingKey) -> MenuAction<Project> {
        let must_wait = self
            .current()
            .is_none_or(|results| results.awaits_host && !self.is_selection_final);
        self.pending = must_wait.then_some(key);
        let Some(hit) = self.selected().filter(|_| !must_wait) else {
            return MenuAction::None;
        };
        match key {
            PendingKey::Choose => match hit.project() {
                Ok(project) => return MenuAction::Choose(project),
                Err(error) => self.show_problem(&error),
            },
            PendingKey::Complete => {
                let path = self.sources.path_query(hit);
                self.list.set_filter(&format!("{}/", path.trim_end_matches('/')));
                self.start_over();
            }
        }
        MenuAction::None
    }

    /// Returns a line for each host that is not connected. If the query names a host, returns that host's full error.
    fn host_rows(&self, width: u16) -> Vec<Row> {
        let (named, _) = self.sources.split(self.list.filter().text());
        let mut rows = Vec::new();
        for disk in &self.sources.disks {
            let Some(host) = disk.host() else { continue };
            let is_named = named == NamedMachine::Remote(host);
            if !is_named && named != NamedMachine::Current {
                continue;
            }
            let status = disk.status();
            if is_named && let HostStatus::Down(error) = &status {
                rows.extend(draw::paragraph(&error.to_string(), theme::BAD, width));
            }
            let text = match status {
                HostStatus::Connected => continue,
                HostStatus::Connecting => format!("Connecting to {host}…"),
                HostStatus::Silent => format!("{host} is not answering."),
                HostStatus::Down(HostError::NeedsSignIn(_)) => format!("To sign in to {host}, run /project {host}:"),
                HostStatus::Down(_) if is_named => continue,
                HostStatus::Down(_) => format!("{host} is not connected. To see why, type {host}:"),
            };
            rows.push(draw::line(&text, theme::FAINT, width));
        }
        rows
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
        // These lines are below the list, so that the rows do not move when a host connects.
        let notes = self.host_rows(body.width);
        let height = notes.len().min(usize::from(body.height) / 2);
        let (above, below) = draw::split_bottom(body, height as u16);
        draw::put_rows(below, buffer, &notes);
        body = above;
        let hits = self.results.as_ref().map_or(&[][..], |results| &results.hits);
        self.has_preview = body.width >= MIN_PREVIEW_WIDTH;
        if self.has_preview {
            let (left, right) = draw::split_left(body, body.width * 3 / 5);
            let (_, side) = draw::split_left(right, 2);
            body = left;
            if let Some(hit) = hits.get(self.list.selected()) {
                let mut rows = draw::paragraph(&one_line(&hit.short_path()), theme::STRONG, side.width);
                if let Some(preview) = self.previews.get(hit) {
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
            (name_spans(&hits[row]), state_spans(&hits[row], open))
        });
        let (matches, total) = self
            .results
            .as_ref()
            .map_or((0, 0), |results| (results.matches, results.total));
        self.list.draw_filter(head, buffer, matches, total)
    }

    /// Starts to read the selected folder's preview, if the last frame had room for one. Also repeats the search
    /// if a host's link has come up or gone down.
    pub fn after_draw(&mut self) {
        let mut links = self.sources.disks.iter().zip(&self.statuses);
        if links.any(|(disk, known)| disk.status() != *known) {
            self.request_results();
        }
        if self.has_preview
            && let Some(results) = &self.results
            && let Some(hit) = results.hits.get(self.list.selected())
        {
            self.previews.load(hit);
        }
    }
}

fn name_spans(hit: &Hit) -> Vec<Span<'static>> {
    let Hit { folder, matched, .. } = hit;
    let mut spans = Vec::new();
    if let Some(host) = hit.disk.host() {
        spans.push(Span::styled(host.qualify(""), theme::FAINT));
    }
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
            format!("  {}", hit.abbreviate(&folder.parent)),
            theme::FAINT,
        ));
    }
    spans
}

/// Returns the spans that show the state of the folder's most urgent conversation, and when the folder was last used.
fn state_spans(hit: &Hit, open: &[Summary]) -> Vec<Span<'static>> {
    let path = hit.full_path();
    let path = Path::new(&path);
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
    if let Some(usage) = hit.folder.usage {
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
    rows.extend(changes.first.iter().map(|change| line(change, theme::WARNING)));
    if changes.more > 0 {
        rows.push(line(
            &format!("… {}", pluralize(changes.more, "more change")),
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
        let mut picker = Picker::open(ProjectSources::local(move |_| Ok((scope.clone(), None))), "char");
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
