//! Completing the draft: commands after `/`, projects after `/project`, and files after `@`.

use crate::model::Tab;
use crate::model::mention;
use crate::protocol::command::COMMANDS;
use std::ops::Range;
use std::path::Path;

use super::editor::Editor;
use super::files;
use super::files::FileSearch;
use super::picker;
use super::picker::Search;
use super::picker::SearchRequest;
use super::picker::Source;

pub const MAX_ROWS: usize = 50;

pub struct Completion {
    /// The part of the draft that a row would replace, and what was typed there.
    range: Range<usize>,
    typed: String,
    from: RowSource,
    pub rows: Vec<CompletionRow>,
    /// The rows are for something typed earlier.
    is_stale: bool,
    /// Set once the user has moved through the rows. Until then, Enter sends the draft as it is.
    pub selected: Option<usize>,
    /// Tab came before the rows did.
    pub is_accepting: bool,
}

pub struct CompletionRow {
    pub label: String,
    pub detail: String,
    text: String,
}

enum RowSource {
    Commands,
    Projects(Search),
    Files(FileSearch),
}

enum TokenKind {
    Command,
    Project,
    File,
}

/// What is being typed at the cursor, and where it starts.
fn token(editor: &Editor) -> Option<(TokenKind, usize)> {
    let before = editor.before_cursor();
    let is_whole = before.len() == editor.text().len() && !before.contains('\n');
    let word = before.rsplit(char::is_whitespace).next().filter(|word| word.len() < 256)?;
    match before.strip_prefix('/') {
        Some(_) if is_whole && word == before => Some((TokenKind::Command, 0)),
        Some(rest) if is_whole && rest.starts_with("project ") && rest.len() < 1024 => {
            Some((TokenKind::Project, "/project ".len()))
        }
        _ => mention::starts(word).last().map(|(at, _)| (TokenKind::File, before.len() - word.len() + at)),
    }
}

impl Completion {
    /// The completion for the draft as it is now. It goes on with `previous` where it can.
    pub fn follow<S: Source>(
        previous: Option<Self>,
        editor: &Editor,
        tab: &Tab,
        projects: impl FnOnce() -> S,
    ) -> Option<Self> {
        let (kind, start) = token(editor)?;
        let typed = editor.before_cursor()[start..].to_owned();
        let (from, rows) = match (kind, previous.map(|previous| (previous.from, previous.rows))) {
            (TokenKind::Project, Some(kept @ (RowSource::Projects(_), _)))
            | (TokenKind::File, Some(kept @ (RowSource::Files(_), _))) => kept,
            (TokenKind::Command, _) => (RowSource::Commands, commands(&typed[1..], tab)),
            (TokenKind::Project, _) => (RowSource::Projects(picker::search(projects())), Vec::new()),
            (TokenKind::File, _) => (RowSource::Files(files::search(tab.project.id.path().to_owned())), Vec::new()),
        };
        match &from {
            RowSource::Commands => {}
            RowSource::Projects(search) => search.ask(SearchRequest { query: typed.clone(), rows: MAX_ROWS }),
            RowSource::Files(search) => search.ask(after_sign(&typed).to_owned()),
        }
        let is_stale = !matches!(from, RowSource::Commands);
        Some(Self {
            range: start..start + typed.len(),
            typed,
            from,
            rows,
            is_stale,
            selected: None,
            is_accepting: false,
        })
    }

    /// Waits for new rows. Safe to cancel.
    pub async fn progress(&mut self) {
        let (is_final, rows) = match &mut self.from {
            RowSource::Commands => return std::future::pending().await,
            RowSource::Projects(search) => {
                let results = search.results().await;
                (
                    results.query == self.typed,
                    results.hits.iter().map(|hit| project(&hit.folder.path(), hit.folder.is_sibling)).collect(),
                )
            }
            RowSource::Files(search) => {
                let found = search.results().await;
                let file = |path: String| CompletionRow {
                    text: format!("{} ", mention::of(&path)),
                    label: path,
                    detail: String::new(),
                };
                (found.query == after_sign(&self.typed), found.paths.into_iter().map(file).collect())
            }
        };
        (self.is_stale, self.rows) = (!is_final, rows);
        self.selected = self.selected.filter(|selected| *selected < self.rows.len());
    }

    pub fn is_in_view(&self) -> bool {
        !self.rows.is_empty()
    }

    pub fn step(&mut self, by: isize) {
        let at = self.selected.map_or(by.min(0), |selected| selected as isize + by);
        self.selected = Some(at.rem_euclid(self.rows.len().max(1) as isize) as usize);
    }

    /// Puts the chosen row into the draft. Returns false when that has to wait for the rows.
    pub fn accept(&mut self, editor: &mut Editor) -> bool {
        self.is_accepting = self.is_stale && self.selected.is_none();
        let is_unchanged = editor.text().get(self.range.clone()) == Some(&self.typed);
        if let Some(row) = self.rows.get(self.selected.unwrap_or(0)).filter(|_| is_unchanged && !self.is_accepting) {
            editor.replace(self.range.clone(), &row.text);
        }
        !self.is_accepting
    }
}

fn after_sign(typed: &str) -> &str {
    &typed[typed.ceil_char_boundary(1)..]
}

fn commands(typed: &str, tab: &Tab) -> Vec<CompletionRow> {
    let typed = typed.to_lowercase();
    let own = COMMANDS.iter().map(|spec| (spec.name, spec.usage(), spec.does));
    let agents = tab.commands.iter().filter(|command| COMMANDS.iter().all(|spec| spec.name != command.name));
    let mut all: Vec<_> = own
        .chain(agents.map(|command| (command.name.as_str(), format!("/{}", command.name), command.about.as_str())))
        .collect();
    all.retain(|(name, ..)| name.contains(&typed));
    all.sort_by_key(|(name, ..)| (*name != typed, !name.starts_with(&typed)));
    all.into_iter()
        .map(|(name, label, does)| CompletionRow { label, detail: does.to_owned(), text: format!("/{name} ") })
        .collect()
}

/// A sibling's name finds it; any other folder takes its path.
fn project(path: &Path, is_sibling: bool) -> CompletionRow {
    let label = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let whole = path.to_string_lossy().into_owned();
    if is_sibling {
        CompletionRow { text: label.clone(), label, detail: String::new() }
    } else {
        CompletionRow { label, detail: whole.clone(), text: whole }
    }
}
