//! Completes the word at the cursor: commands after `/`, projects after `/project`, and files after `@`.

use std::ops::Range;
use std::path::Path;

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::completion_rows::{CompletionRow, command_rows, file_row, obvious_command, obvious_file, project_row};
use crate::config::{KeyAction, Keymap};
use crate::model::{AgentSlashCommand, mention};
use crate::tui::render::{draw, theme, width};
use crate::tui::search::{Disk, FileSearch, ProjectSearch, ProjectSources, SearchRequest, search_projects};
use crate::tui::widgets::Editor;

const MAX_PROJECTS: usize = 50;
const MAX_HEIGHT: usize = 8;
const MAX_WORD_BYTES: usize = 256;
const MAX_COMMAND_BYTES: usize = 1024;

pub struct Completion {
    /// The byte range of the draft that a completion would replace.
    range: Range<usize>,
    /// The text that the user has typed in `range`.
    typed: String,
    source: RowSource,
    rows: Vec<CompletionRow>,
    /// True if the cursor is at the end of the word. Otherwise the user is correcting the word, and Enter does not
    /// complete the word.
    is_at_word_end: bool,
    search: SearchState,
    /// The row that the user has selected with the arrow keys.
    selected: Option<usize>,
    /// True if the first row obviously completes the typed text. That row is highlighted, and Enter completes it.
    is_first_obvious: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum SearchState {
    /// The rows belong to an earlier query.
    Outdated,
    /// The search may still find a better row.
    Running,
    /// Like `Running`, but the typed text is known to need no completion.
    RunningAfterExactMatch,
    Finished,
}

/// The places that completions come from.
pub struct CompletionSources<'a> {
    /// The disk of the current project's machine.
    pub disk: &'a dyn Disk,
    /// The current project's folder on that disk.
    pub folder: &'a Path,
    pub agent_commands: &'a [AgentSlashCommand],
}

#[derive(Debug, PartialEq)]
pub enum CompletionAction {
    /// The completion list did not handle the key.
    Ignored,
    Handled,
    /// The meaning of the key depends on search results that have not arrived yet. The caller must pass the key again
    /// when the results arrive.
    Wait,
    Accept,
    Close,
}

enum RowSource {
    Commands,
    Projects {
        search: ProjectSearch,
        sources: ProjectSources,
    },
    Files {
        search: FileSearch,
        is_remote: bool,
    },
}

enum TokenKind {
    Command,
    Project,
    File,
}

/// Returns the kind of word that is being typed at the cursor, and the offset at which it starts.
fn token(editor: &Editor) -> Option<(TokenKind, usize)> {
    let before = editor.before_cursor();
    // Read only the end of the text before the cursor, so that a key press is equally fast in a draft of any length.
    let end = &before[before.floor_char_boundary(before.len().saturating_sub(MAX_WORD_BYTES))..];
    let word = end
        .rsplit(char::is_whitespace)
        .next()
        .filter(|word| word.len() < MAX_WORD_BYTES)?;
    let is_whole = before.len() == editor.text().len() && before.len() <= MAX_COMMAND_BYTES && !before.contains('\n');
    match before.strip_prefix('/') {
        Some(_) if is_whole && word == before => Some((TokenKind::Command, 0)),
        Some(rest) if is_whole && rest.starts_with("project ") => Some((TokenKind::Project, "/project ".len())),
        _ => mention::starts(word)
            .last()
            .map(|(at, _)| (TokenKind::File, before.len() - word.len() + at)),
    }
}

impl Completion {
    /// Returns the completions for the word at the cursor, or `None` if that word cannot be completed. If `previous`
    /// completes the same kind of word, its search and its rows are reused.
    pub fn for_draft(
        previous: Option<Self>,
        editor: &Editor,
        sources: CompletionSources,
        projects: impl FnOnce() -> ProjectSources,
    ) -> Option<Self> {
        let (kind, start) = token(editor)?;
        let typed = editor.before_cursor()[start..].to_owned();
        let (source, rows) = match (kind, previous.map(|previous| (previous.source, previous.rows))) {
            (TokenKind::Project, Some(kept @ (RowSource::Projects { .. }, _)))
            | (TokenKind::File, Some(kept @ (RowSource::Files { .. }, _))) => kept,
            (TokenKind::Command, _) => (RowSource::Commands, command_rows(&typed, sources.agent_commands)),
            (TokenKind::Project, _) => {
                let sources = projects();
                let search = search_projects(sources.clone());
                (RowSource::Projects { search, sources }, Vec::new())
            }
            (TokenKind::File, _) => {
                let search = sources.disk.search_files(sources.folder);
                let is_remote = sources.disk.host().is_some();
                (RowSource::Files { search, is_remote }, Vec::new())
            }
        };
        let range = start..start + typed.len();
        let mut completion = Self {
            is_at_word_end: editor.text()[range.end..]
                .chars()
                .next()
                .is_none_or(char::is_whitespace),
            range,
            typed,
            source,
            rows,
            search: SearchState::Outdated,
            selected: None,
            is_first_obvious: false,
        };
        completion.start_search();
        Some(completion)
    }

    fn start_search(&mut self) {
        match &self.source {
            RowSource::Commands => {
                self.search = SearchState::Finished;
                self.highlight(obvious_command(&self.typed, &self.rows));
            }
            RowSource::Projects { search, .. } => search.ask(SearchRequest {
                query: self.typed.clone(),
                rows: MAX_PROJECTS,
            }),
            RowSource::Files { search, .. } => search.ask(after_sign(&self.typed).to_owned()),
        }
    }

    /// Highlights the `obvious` row, if there is one. The row moves to the top, so that Enter and Tab insert the same
    /// text.
    fn highlight(&mut self, obvious: Option<usize>) {
        self.is_first_obvious = false;
        if let Some(index) = obvious
            && self.is_at_word_end
        {
            self.rows[..=index].rotate_right(1);
            self.is_first_obvious = true;
        }
    }

    /// Returns the row that Enter completes. If there is none, Enter sends the draft.
    fn highlighted(&self) -> Option<usize> {
        self.selected.or(self.is_first_obvious.then_some(0))
    }

    pub fn has_selection(&self) -> bool {
        self.selected.is_some()
    }

    /// Returns true if better rows may still come from another machine.
    pub fn awaits_host(&self) -> bool {
        match self.source {
            RowSource::Commands => false,
            RowSource::Projects { .. } => self.search == SearchState::Running,
            RowSource::Files { is_remote, .. } => is_remote && self.search != SearchState::Finished,
        }
    }

    /// Waits until the search delivers new completions. This future is safe to cancel.
    pub async fn progress(&mut self) {
        let chosen = self
            .selected
            .and_then(|row| self.rows.get(row))
            .map(|row| row.text.clone());
        match &mut self.source {
            RowSource::Commands => return std::future::pending().await,
            RowSource::Projects { search, sources } => {
                let results = search.results().await;
                self.search = if results.query != self.typed {
                    SearchState::Outdated
                } else if results.awaits_host {
                    SearchState::Running
                } else {
                    SearchState::Finished
                };
                self.rows = results.hits.iter().map(|hit| project_row(hit, sources)).collect();
            }
            RowSource::Files { search, .. } => {
                let results = search.results().await;
                self.search = if results.query != after_sign(&self.typed) {
                    SearchState::Outdated
                } else if results.is_complete {
                    SearchState::Finished
                } else if results.is_exact {
                    SearchState::RunningAfterExactMatch
                } else {
                    SearchState::Running
                };
                self.rows = results.paths.into_iter().map(file_row).collect();
                let may_complete = self.search != SearchState::Outdated && !results.is_exact;
                self.highlight(obvious_file(&results.query, &self.rows).filter(|_| may_complete));
            }
        }
        // The selection stays on its row when other rows arrive late.
        self.selected = chosen.and_then(|text| self.rows.iter().position(|row| row.text == text));
    }

    pub fn key(&mut self, key: KeyEvent, keymap: &Keymap) -> CompletionAction {
        match (keymap.action(key), key.code) {
            (Some(KeyAction::Focus), _) if self.search == SearchState::Finished || self.has_selection() => {
                CompletionAction::Accept
            }
            (Some(KeyAction::Focus), _) => CompletionAction::Wait,
            (Some(KeyAction::Send), _) if self.highlighted().is_some() => CompletionAction::Accept,
            (Some(KeyAction::Send), _) if self.may_find_obvious_file() => CompletionAction::Wait,
            _ if self.rows.is_empty() => CompletionAction::Ignored,
            (Some(KeyAction::Cancel), _) => CompletionAction::Close,
            (None, KeyCode::Up) => self.move_selection(-1),
            (None, KeyCode::Down) => self.move_selection(1),
            _ => CompletionAction::Ignored,
        }
    }

    fn may_find_obvious_file(&self) -> bool {
        matches!(self.source, RowSource::Files { .. })
            && matches!(self.search, SearchState::Outdated | SearchState::Running)
            && self.is_at_word_end
            && !after_sign(&self.typed).starts_with(['~', '/', '"'])
    }

    fn move_selection(&mut self, by: isize) -> CompletionAction {
        let at = self.highlighted().map_or(by.min(0), |row| row as isize + by);
        self.selected = Some(at.rem_euclid(self.rows.len() as isize) as usize);
        CompletionAction::Handled
    }

    /// Inserts the selected row into the draft, or the first row if none is selected.
    pub fn accept(&self, editor: &mut Editor) {
        if editor.text().get(self.range.clone()) == Some(&self.typed)
            && let Some(row) = self.rows.get(self.selected.unwrap_or(0))
        {
            editor.replace(self.range.clone(), &row.text);
        }
    }

    /// Draws the completion list at the bottom of `area`, and returns the unused part of `area`.
    pub fn draw(&self, area: Rect, buffer: &mut Buffer, keymap: &Keymap) -> Rect {
        let height = self.rows.len().min(MAX_HEIGHT).min(usize::from(area.height) * 2 / 3);
        let (rest, list) = draw::split_bottom(area, height as u16);
        let chosen = self.selected.unwrap_or(0);
        let shown = self
            .rows
            .iter()
            .enumerate()
            .skip((chosen + 1).saturating_sub(height))
            .take(height);
        let widest = shown
            .clone()
            .map(|(_, row)| width(&row.label))
            .max()
            .unwrap_or_default();
        let column = widest.min(usize::from(area.width) / 2);
        for ((index, row), line) in shown.zip(list.rows()) {
            let style = if self.highlighted() == Some(index) {
                theme::SELECTED
            } else {
                theme::ACCENT
            };
            let gap = " ".repeat(column.saturating_sub(width(&row.label)) + 2);
            let left = vec![
                Span::raw("  "),
                Span::styled(&row.label, style),
                Span::raw(gap),
                Span::styled(&row.detail, theme::FAINT),
            ];
            let mut right = Vec::new();
            if index == chosen {
                let key = if self.highlighted().is_some() {
                    KeyAction::Send
                } else {
                    KeyAction::Focus
                };
                right.push(Span::styled(keymap.label(key), theme::FAINT));
            }
            draw::put_rows(line, buffer, &[draw::spread(left, right, line.width)]);
        }
        rest
    }
}

fn after_sign(typed: &str) -> &str {
    &typed[typed.ceil_char_boundary(1)..]
}

#[cfg(test)]
mod tests {
    use futures::executor::block_on;
    use ratatui::style::{Color, Modifier};

    use super::*;
    use crate::project::FileScan;
    use crate::tui::components::testing::drawn;

    fn editor_with(text: &str) -> Editor {
        let mut editor = Editor::default();
        editor.set(text);
        editor
    }

    fn complete(previous: Option<Completion>, editor: &Editor, folder: &Path) -> Completion {
        let agent_commands = [AgentSlashCommand {
            name: "recover".into(),
            about: "try again".into(),
            arguments: String::new(),
        }];
        let projects = ProjectSources::local(|_| anyhow::bail!("no projects are listed"));
        let sources = CompletionSources {
            disk: &*projects.disks[0],
            folder,
            agent_commands: &agent_commands,
        };
        Completion::for_draft(previous, editor, sources, || projects.clone()).unwrap()
    }

    /// Sends a key to the list. If the list is waiting for search results, sends the key again when they arrive.
    fn press(completion: &mut Completion, code: KeyCode) -> CompletionAction {
        loop {
            match completion.key(code.into(), &Keymap::default()) {
                CompletionAction::Wait => block_on(completion.progress()),
                action => return action,
            }
        }
    }

    #[test]
    fn the_row_that_enter_takes_is_highlighted_and_arrows_move_on_from_it() {
        let mut editor = editor_with("/over");
        let mut completion = complete(None, &editor, Path::new("/"));
        let draw =
            |completion: &Completion| drawn(60, 6, |area, buffer| completion.draw(area, buffer, &Keymap::default()));
        assert_eq!(draw(&completion).style("/overview").1, Modifier::REVERSED);
        press(&mut completion, KeyCode::Down);
        assert_eq!(draw(&completion).style("/overview").0, Color::Cyan);
        assert_eq!(draw(&completion).style("/recover").1, Modifier::REVERSED);
        assert_eq!(press(&mut completion, KeyCode::Enter), CompletionAction::Accept);
        completion.accept(&mut editor);
        assert_eq!(editor.text(), "/recover ");
    }

    #[test]
    fn enter_completes_neither_an_existing_path_nor_an_argument_nor_the_middle_of_a_word() {
        let folder = tempfile::tempdir().unwrap();
        for (name, content) in [
            (".gitignore", ".env"),
            (".env", ""),
            (".env.example", ""),
            ("notes.md", ""),
        ] {
            std::fs::write(folder.path().join(name), content).unwrap();
        }
        let enter = |editor: &Editor| press(&mut complete(None, editor, folder.path()), KeyCode::Enter);
        assert_eq!(enter(&editor_with("see @not")), CompletionAction::Accept);
        for text in ["@.env", "@notes.md", "@nts", "@", "/project fl"] {
            assert_eq!(enter(&editor_with(text)), CompletionAction::Ignored, "{text}");
        }
        let mut editor = editor_with("@notes.md");
        editor.key(KeyCode::Left.into());
        assert_eq!(enter(&editor), CompletionAction::Ignored);
    }

    #[test]
    fn tab_takes_the_best_of_all_files_and_not_of_those_found_so_far() {
        let mut editor = editor_with("@report");
        let others = (0..300_000).map(|number| format!("old/report-{number}.txt"));
        let mut scan = FileScan::among("/nowhere".into(), others.chain(["report.md".to_owned()]));
        let search = FileSearch::in_steps(move |query| scan.step(query));
        let previous = Completion {
            source: RowSource::Files {
                search,
                is_remote: false,
            },
            ..complete(None, &editor_with("/"), Path::new("/"))
        };
        let mut completion = complete(Some(previous), &editor, Path::new("/"));
        block_on(completion.progress());
        assert!(completion.rows[0].label.starts_with("old/"));
        assert_eq!(press(&mut completion, KeyCode::Tab), CompletionAction::Accept);
        completion.accept(&mut editor);
        assert_eq!(editor.text(), "@report.md ");
    }
}
