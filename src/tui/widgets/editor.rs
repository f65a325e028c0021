//! A text editor. The cursor moves by graphemes, and a large paste is folded into a single label.

use std::ops::Range;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use unicode_normalization::UnicodeNormalization;

use super::editor_layout::EditorLayout;
use super::units::{Fold, Units};
use crate::model::Draft;
use crate::tui::render::Row;
use crate::tui::typing::printable;
use crate::util::text::pluralize;

const CTRL: KeyModifiers = KeyModifiers::CONTROL;
const ALT: KeyModifiers = KeyModifiers::ALT;
const NONE: KeyModifiers = KeyModifiers::NONE;

const FOLD_PASTE_LINES: usize = 12;
const FOLD_PASTE_BYTES: usize = 2 << 10;
/// The size above which text that was not pasted is also collapsed into a label. Collapsing large text limits the time
/// that is needed to handle a key press.
const FOLD_ANY_BYTES: usize = 16 << 10;
const UNDO_STEPS: usize = 200;

#[derive(Default)]
pub struct Editor {
    text: String,
    is_shell: bool,
    cursor: usize,
    folds: Vec<Fold>,
    undo: Vec<Edit>,
    killed: String,
    /// The width at which the editor was last drawn. The ↑ and ↓ keys need it to find the wrapped rows.
    width: Option<usize>,
}

/// The information that is needed to undo one change.
struct Edit {
    inserted: Range<usize>,
    removed: String,
    cursor: usize,
    folds: Vec<Fold>,
    was_shell: bool,
    is_typing: bool,
}

impl Editor {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn before_cursor(&self) -> &str {
        &self.text[..self.cursor]
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    /// Returns true if the text is a shell command.
    pub fn is_shell(&self) -> bool {
        self.is_shell
    }

    pub fn set_shell(&mut self, is_shell: bool) {
        self.is_shell = is_shell;
    }

    pub fn draft(&self) -> Draft {
        Draft {
            text: self.text.clone(),
            is_shell: self.is_shell && !self.is_empty(),
        }
    }

    pub fn set_draft(&mut self, draft: &Draft) {
        self.set(&draft.text);
        self.is_shell = draft.is_shell;
    }

    /// Replaces all of the text, as one edit.
    pub fn set(&mut self, text: &str) {
        self.replace(0..self.text.len(), text);
        if text.len() > FOLD_ANY_BYTES {
            self.fold(0..text.len());
        }
    }

    /// Puts `earlier` in front of the current text. If neither text is empty, the result is always a prompt, never a
    /// shell command.
    pub fn prepend(&mut self, earlier: &Draft) {
        if earlier.text.is_empty() {
            return;
        }
        if self.is_empty() {
            self.set_draft(earlier);
        } else {
            self.set_draft(&Draft::prompt(format!("{}\n{}", earlier.text, self.text)));
        }
    }

    /// Empties the editor and returns its text. The undo history is cleared too, so undo cannot bring back text that
    /// was sent.
    pub fn take(&mut self) -> String {
        let killed = std::mem::take(&mut self.killed);
        std::mem::replace(
            self,
            Self {
                killed,
                width: self.width,
                ..Self::default()
            },
        )
        .text
    }

    pub fn paste(&mut self, text: &str) {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let start = self.cursor;
        self.insert(&text);
        if text.len() > FOLD_PASTE_BYTES || text.lines().count() > FOLD_PASTE_LINES {
            self.fold(start..self.cursor);
        }
    }

    pub fn insert(&mut self, text: &str) {
        self.replace(self.cursor..self.cursor, text);
    }

    /// Returns true if the cursor follows a backslash. Enter then starts a new line, because many terminals cannot
    /// report Shift+Enter.
    pub fn wants_new_line(&self) -> bool {
        self.before_cursor().ends_with('\\')
    }

    /// Starts a new line in place of the backslash before the cursor. A shell command keeps the backslash, because the
    /// shell needs it to join the two lines.
    pub fn continue_on_new_line(&mut self) {
        let backslash = usize::from(self.wants_new_line() && !self.is_shell);
        self.replace(self.cursor - backslash..self.cursor, "\n");
    }

    /// Inserts a typed character. The characters of one word are undone together.
    fn type_char(&mut self, c: char) {
        let start = self.cursor;
        self.insert(c.encode_utf8(&mut [0; 4]));
        match &mut self.undo[..] {
            [.., word, new] if word.is_typing && word.inserted.end == start && !c.is_whitespace() => {
                word.inserted.end = new.inserted.end;
                self.undo.pop();
            }
            [.., new] => new.is_typing = true,
            [] => {}
        }
    }

    pub fn replace(&mut self, range: Range<usize>, text: &str) {
        if range.is_empty() && text.is_empty() {
            return;
        }
        let inserted = range.start..range.start + text.len();
        let removed = self.text[range.clone()].to_owned();
        self.undo.push(Edit {
            inserted: inserted.clone(),
            removed,
            cursor: self.cursor,
            folds: self.folds.clone(),
            was_shell: self.is_shell,
            is_typing: false,
        });
        self.undo.drain(..self.undo.len().saturating_sub(UNDO_STEPS));
        self.text.replace_range(range.clone(), text);
        self.folds
            .retain(|fold| fold.range.end <= range.start || fold.range.start >= range.end);
        for fold in self.folds.iter_mut().filter(|fold| fold.range.start >= range.end) {
            let shift = |offset: usize| offset - range.end + inserted.end;
            fold.range = shift(fold.range.start)..shift(fold.range.end);
        }
        self.cursor = inserted.end;
    }

    fn undo(&mut self) {
        if let Some(Edit {
            inserted,
            removed,
            cursor,
            folds,
            was_shell,
            ..
        }) = self.undo.pop()
        {
            self.text.replace_range(inserted, &removed);
            self.cursor = cursor;
            self.folds = folds;
            self.is_shell = was_shell;
        }
    }

    fn fold(&mut self, range: Range<usize>) {
        let lines = pluralize(self.text[range.clone()].lines().count(), "line");
        let label = format!("[{lines}, {:.1} kB]", range.len() as f64 / 1e3);
        let index = self.folds.partition_point(|fold| fold.range.start < range.start);
        self.folds.insert(index, Fold { range, label });
    }

    /// Handles a key, and returns true if the editor used the key. Returns false for ↑ in the first row, and for ↓ in
    /// the last row.
    pub fn key(&mut self, key: KeyEvent) -> bool {
        use KeyCode::*;
        if let Some(c) = printable(key) {
            self.type_char(c);
            return true;
        }
        let at = self.cursor;
        // `self.units()` reads the whole text, so it is called only for the keys that need it.
        match (key.modifiers - KeyModifiers::SHIFT, key.code) {
            (NONE, Left) | (CTRL, Char('b')) => self.cursor = self.units().before(at),
            (NONE, Right) | (CTRL, Char('f')) => self.cursor = self.units().after(at),
            (CTRL | ALT, Left) | (ALT, Char('b')) => self.cursor = self.units().word_start(at),
            (CTRL | ALT, Right) | (ALT, Char('f')) => self.cursor = self.units().word_end(at),
            (NONE, Home) | (CTRL, Char('a')) => self.cursor = self.units().line(at).start,
            (NONE, End) | (CTRL, Char('e')) => self.cursor = self.units().line(at).end,
            (CTRL, Home) | (ALT, Char('<')) => self.cursor = 0,
            (CTRL, End) | (ALT, Char('>')) => self.cursor = self.text.len(),
            (NONE, Up) => return self.move_by_rows(-1),
            (NONE, Down) => return self.move_by_rows(1),
            (NONE, Backspace) | (CTRL, Char('h')) => self.replace(self.backspace_start(&self.units())..at, ""),
            (NONE, Delete) | (CTRL, Char('d')) => self.replace(at..self.units().after(at), ""),
            (CTRL, Char('w')) => self.kill(self.units().spaced_word_start(at)..at),
            (CTRL | ALT, Backspace) => self.kill(self.units().word_start(at)..at),
            (ALT, Char('d')) | (CTRL, Delete) => self.kill(at..self.units().word_end(at)),
            (CTRL, Char('u')) => self.kill(self.units().line(at).start.min(self.units().before(at))..at),
            (CTRL, Char('k')) => self.kill(at..self.units().line(at).end.max(self.units().after(at))),
            (ALT, Char('y')) => self.paste(&self.killed.clone()),
            (CTRL, Char('t')) => self.transpose(),
            // Terminals without a keyboard protocol report Ctrl+_ as Ctrl+7.
            (CTRL, Char('_' | '-' | '/' | '7')) => self.undo(),
            _ => return false,
        }
        true
    }

    /// Returns the offset from which Backspace erases. In writing systems where the user types a syllable as several
    /// characters, Backspace erases one character at a time. An accented letter or an emoji is erased whole.
    fn backspace_start(&self, units: &Units) -> usize {
        let start = units.before(self.cursor);
        let unit = &self.text[start..self.cursor];
        let is_fold = self.folds.iter().any(|fold| fold.range.start == start);
        let is_syllable = unit.starts_with(char::is_alphabetic) && unit.nfc().nth(1).is_some();
        match unit.char_indices().next_back() {
            Some((last, _)) if is_syllable && !is_fold => start + last,
            _ => start,
        }
    }

    fn kill(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.killed = self.text[range.clone()].to_owned();
            self.replace(range, "");
        }
    }

    fn transpose(&mut self) {
        let units = self.units();
        let end = units.after(self.cursor).min(units.line(self.cursor).end);
        let middle = units.before(end);
        let start = units.before(middle);
        if self
            .folds
            .iter()
            .all(|fold| fold.range.end <= start || fold.range.start >= end)
        {
            self.replace(
                start..end,
                &[&self.text[middle..end], &self.text[start..middle]].concat(),
            );
        }
    }

    fn move_by_rows(&mut self, by: isize) -> bool {
        let Some(cursor) = self.layout().move_by_rows(self.cursor, by) else {
            return false;
        };
        self.cursor = cursor;
        true
    }

    /// Returns the rows around the cursor, and the cursor's column and row within them.
    pub fn view(&mut self, width: usize, most_rows: usize) -> (Vec<Row>, (usize, usize)) {
        self.width = Some(width.max(1));
        self.layout().view(self.cursor, most_rows.max(1))
    }

    fn units(&self) -> Units<'_> {
        Units::new(&self.text, &self.folds)
    }

    fn layout(&self) -> EditorLayout<'_> {
        EditorLayout::new(self.units(), self.width.unwrap_or(usize::MAX))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Words in braces are keys; everything else is typed.
    fn after(editor: &mut Editor, script: &str) -> String {
        for (index, part) in script.split(['{', '}']).enumerate() {
            if index % 2 == 0 {
                for c in part.chars() {
                    editor.type_char(c);
                }
            } else {
                editor.key(crokey::parse(part).unwrap().into());
            }
        }
        format!("{}|{}", &editor.text[..editor.cursor], &editor.text[editor.cursor..])
    }

    #[test]
    fn readline_keys_edit_as_in_a_shell() {
        for (script, result) in [
            ("one two{ctrl-w}", "one |"),
            ("a/b c/d{alt-backspace}", "a/b c/|"),
            ("one two{ctrl-a}{alt-f}{ctrl-k}", "one|"),
            ("one two{alt-b}{ctrl-u}{ctrl-e} {alt-y}", "two one |"),
            ("one two{ctrl-a}{alt-d}", "| two"),
            ("ไม้{backspace}", "ไม|"),
            ("की{backspace}", "क|"),
            ("بَ{backspace}", "ب|"),
            ("한글e\u{301}{backspace}{backspace}", "한|"),
            ("ab{ctrl-t}", "ba|"),
            ("one two{ctrl-w}{ctrl-_}", "one two|"),
            ("one two{ctrl-_}", "one|"),
            ("a👩‍💻e\u{301}{left}{backspace}", "a|e\u{301}"),
        ] {
            assert_eq!(after(&mut Editor::default(), script), result, "{script}");
        }
    }

    #[test]
    fn a_large_paste_is_one_unit_and_keeps_its_text() {
        let mut editor = Editor::default();
        let paste = "line\r\n".repeat(20);
        after(&mut editor, "see ");
        editor.paste(&paste);
        after(&mut editor, "{ctrl-a}x{ctrl-e}!");
        assert_eq!(editor.text(), format!("xsee {}!", "line\n".repeat(20)));
        assert_eq!(editor.view(40, 5).0[0].to_string(), "xsee [20 lines, 0.1 kB]!");
        assert_eq!(after(&mut editor, "{backspace}{backspace}"), "xsee |");
        after(&mut editor, "{ctrl-_}");
        assert_eq!(editor.view(40, 5).0.len(), 1);
    }

    #[test]
    fn the_cursor_counts_cells() {
        let mut editor = Editor::default();
        after(&mut editor, "日本👩‍💻e\u{301}❤️");
        assert_eq!(editor.view(40, 5).1, (9, 0));
        assert_eq!(editor.view(5, 5).1, (0, 2));
    }
}
