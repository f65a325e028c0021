//! Completes the word at the cursor: commands after `/`, projects after `/project`, and files after `@`.

use std::ops::Range;
use std::path::Path;

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Span;

use crate::config::{KeyAction, Keymap};
use crate::model::{AgentSlashCommand, mention};
use crate::protocol::commands;
use crate::tui::render::{draw, theme, width};
use crate::tui::search::{FileSearch, ProjectSearch, ScopeLoader, SearchRequest, search_files, search_projects};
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
    /// True if the rows belong to an earlier query, or if the search may still find a better row.
    is_stale: bool,
    /// The selected row, or `None` until the user moves through the list. While it is `None`, Enter sends the draft
    /// without completing it.
    selected: Option<usize>,
    /// True if the user pressed Tab before the completions were loaded.
    has_pending_key: bool,
}

#[derive(Debug, PartialEq)]
pub enum CompletionAction {
    /// The completion list did not handle the key.
    Ignored,
    Handled,
    Accept,
    Close,
}

struct CompletionRow {
    label: String,
    detail: String,
    text: String,
}

enum RowSource {
    Commands,
    Projects(ProjectSearch),
    Files(FileSearch),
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
    pub fn for_draft<S: ScopeLoader>(
        previous: Option<Self>,
        editor: &Editor,
        folder: &Path,
        agent_commands: &[AgentSlashCommand],
        projects: impl FnOnce() -> S,
    ) -> Option<Self> {
        let (kind, start) = token(editor)?;
        let typed = editor.before_cursor()[start..].to_owned();
        let (source, rows) = match (kind, previous.map(|previous| (previous.source, previous.rows))) {
            (TokenKind::Project, Some(kept @ (RowSource::Projects(_), _)))
            | (TokenKind::File, Some(kept @ (RowSource::Files(_), _))) => kept,
            (TokenKind::Command, _) => (RowSource::Commands, command_rows(&typed[1..], agent_commands)),
            (TokenKind::Project, _) => (RowSource::Projects(search_projects(projects())), Vec::new()),
            (TokenKind::File, _) => (RowSource::Files(search_files(folder.to_owned())), Vec::new()),
        };
        match &source {
            RowSource::Commands => {}
            RowSource::Projects(search) => search.ask(SearchRequest {
                query: typed.clone(),
                rows: MAX_PROJECTS,
            }),
            RowSource::Files(search) => search.ask(after_sign(&typed).to_owned()),
        }
        let is_stale = !matches!(source, RowSource::Commands);
        let range = start..start + typed.len();
        Some(Self {
            range,
            typed,
            source,
            rows,
            is_stale,
            selected: None,
            has_pending_key: false,
        })
    }

    pub fn has_pending_key(&self) -> bool {
        self.has_pending_key
    }

    pub fn has_selection(&self) -> bool {
        self.selected.is_some()
    }

    /// Waits until the search delivers new completions. This future is safe to cancel.
    pub async fn progress(&mut self) {
        match &mut self.source {
            RowSource::Commands => return std::future::pending().await,
            RowSource::Projects(search) => {
                let results = search.results().await;
                self.is_stale = results.query != self.typed;
                self.rows = results
                    .hits
                    .iter()
                    .map(|hit| project_row(&hit.folder.path(), hit.folder.is_sibling))
                    .collect();
            }
            RowSource::Files(search) => {
                let results = search.results().await;
                self.is_stale = results.query != after_sign(&self.typed) || !results.is_complete;
                self.rows = results.paths.into_iter().map(file_row).collect();
            }
        }
        self.selected.take_if(|selected| *selected >= self.rows.len());
    }

    pub fn key(&mut self, key: KeyEvent, keymap: &Keymap) -> CompletionAction {
        match (keymap.action(key), key.code) {
            (Some(KeyAction::Focus), _) => CompletionAction::Accept,
            _ if self.rows.is_empty() => CompletionAction::Ignored,
            (Some(KeyAction::Send), _) if self.has_selection() => CompletionAction::Accept,
            (Some(KeyAction::Cancel), _) => CompletionAction::Close,
            (None, KeyCode::Up) => self.move_selection(-1),
            (None, KeyCode::Down) => self.move_selection(1),
            _ => CompletionAction::Ignored,
        }
    }

    fn move_selection(&mut self, by: isize) -> CompletionAction {
        let at = self.selected.map_or(by.min(0), |selected| selected as isize + by);
        self.selected = Some(at.rem_euclid(self.rows.len() as isize) as usize);
        CompletionAction::Handled
    }

    /// Inserts the chosen completion into the draft. Returns false, and inserts nothing, if the completions are still
    /// loading.
    pub fn accept(&mut self, editor: &mut Editor) -> bool {
        self.has_pending_key = self.is_stale && !self.has_selection();
        if self.has_pending_key {
            return false;
        }
        if editor.text().get(self.range.clone()) == Some(&self.typed)
            && let Some(row) = self.rows.get(self.selected.unwrap_or(0))
        {
            editor.replace(self.range.clone(), &row.text);
        }
        true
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
            let style = if self.selected == Some(index) {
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
                right.push(Span::styled(keymap.label(KeyAction::Focus), theme::FAINT));
            }
            draw::put_rows(line, buffer, &[draw::spread(left, right, line.width)]);
        }
        rest
    }
}

fn after_sign(typed: &str) -> &str {
    &typed[typed.ceil_char_boundary(1)..]
}

fn file_row(path: String) -> CompletionRow {
    CompletionRow {
        text: format!("{} ", mention::of(&path)),
        label: path,
        detail: String::new(),
    }
}

fn command_rows(typed: &str, agent_commands: &[AgentSlashCommand]) -> Vec<CompletionRow> {
    let typed = typed.to_lowercase();
    let own = commands().map(|own| (own.name, own.usage(), own.does));
    let agents = agent_commands
        .iter()
        .filter(|command| commands().all(|own| own.name != command.name));
    let mut all: Vec<_> = own
        .chain(agents.map(|command| {
            (
                command.name.as_str(),
                format!("/{}", command.name),
                command.about.as_str(),
            )
        }))
        .collect();
    all.retain(|(name, ..)| name.contains(&typed));
    all.sort_by_key(|(name, ..)| (*name != typed, !name.starts_with(&typed)));
    all.into_iter()
        .map(|(name, label, does)| CompletionRow {
            label,
            detail: does.to_owned(),
            text: format!("/{name} "),
        })
        .collect()
}

/// Returns the completion row for a project. A folder with the same parent as the current project is completed to its
/// name. Any other folder is completed to its full path.
fn project_row(path: &Path, is_sibling: bool) -> CompletionRow {
    let label = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let whole = path.to_string_lossy().into_owned();
    if is_sibling {
        CompletionRow {
            text: label.clone(),
            label,
            detail: String::new(),
        }
    } else {
        CompletionRow {
            label,
            detail: whole.clone(),
            text: whole,
        }
    }
}

#[cfg(test)]
mod tests {
    use ratatui::style::{Color, Modifier};

    use super::*;
    use crate::tui::components::testing::drawn;

    #[test]
    fn enter_takes_a_row_only_once_one_is_selected() {
        let keymap = Keymap::default();
        let mut editor = Editor::default();
        editor.set("/over");
        let agents = [AgentSlashCommand {
            name: "recover".into(),
            about: "try again".into(),
        }];
        let no_projects = || || anyhow::bail!("no projects are listed");
        let mut completion = Completion::for_draft(None, &editor, Path::new("/"), &agents, no_projects).unwrap();
        let mut press = |code: KeyCode| completion.key(code.into(), &keymap);
        assert_eq!(press(KeyCode::Enter), CompletionAction::Ignored);
        press(KeyCode::Up);
        assert_eq!(press(KeyCode::Enter), CompletionAction::Accept);

        let screen = drawn(60, 6, |area, buffer| completion.draw(area, buffer, &keymap));
        assert_eq!(screen.style("/overview").0, Color::Cyan);
        assert_eq!(screen.style("/recover").1, Modifier::REVERSED);
        assert!(completion.accept(&mut editor));
        assert_eq!(editor.text(), "/recover ");
    }

    #[test]
    fn tab_takes_the_best_of_all_files_and_not_of_those_found_so_far() {
        let mut editor = Editor::default();
        editor.set("@report");
        let others = (0..300_000).map(|number| format!("old/report-{number}.txt"));
        let search = FileSearch::among(move || others.chain(["report.md".to_owned()]));
        let previous = Completion {
            range: 0..1,
            typed: "@".to_owned(),
            source: RowSource::Files(search),
            rows: Vec::new(),
            is_stale: true,
            selected: None,
            has_pending_key: false,
        };
        let no_projects = || || anyhow::bail!("no projects are listed");
        let mut completion = Completion::for_draft(Some(previous), &editor, Path::new("/"), &[], no_projects).unwrap();
        futures::executor::block_on(completion.progress());
        assert!(completion.rows[0].label.starts_with("old/"));
        while !completion.accept(&mut editor) {
            futures::executor::block_on(completion.progress());
        }
        assert_eq!(editor.text(), "@report.md ");
    }
}
