//! The editor's readline keys.

use std::ops::Range;

use crossterm::event::Event;
use crossterm::event::KeyCode;
use crossterm::event::KeyEvent;
use crossterm::event::KeyModifiers;
use unicode_normalization::UnicodeNormalization;

use super::Editor;

const CTRL: KeyModifiers = KeyModifiers::CONTROL;
const ALT: KeyModifiers = KeyModifiers::ALT;
const NONE: KeyModifiers = KeyModifiers::NONE;

/// The character that a key types, if it is a printable one. Ctrl with Alt is AltGr.
pub fn printable(key: KeyEvent) -> Option<char> {
    key.code.as_char().filter(|_| key.modifiers.contains(CTRL) == key.modifiers.contains(ALT))
}

/// The text that an event would add to the draft.
pub fn typed(event: &Event) -> Option<String> {
    match event {
        Event::Key(key) => printable(*key).map(String::from),
        Event::Paste(text) => Some(text.clone()),
        _ => None,
    }
}

impl Editor {
    /// Returns whether the editor had a use for the key. Up and down have none at the text's edges.
    pub fn key(&mut self, key: KeyEvent) -> bool {
        use KeyCode::*;
        if let Some(c) = printable(key) {
            self.type_char(c);
            return true;
        }
        let at = self.cursor;
        match (key.modifiers - KeyModifiers::SHIFT, key.code) {
            (NONE, Left) | (CTRL, Char('b')) => self.cursor = self.unit_before(at),
            (NONE, Right) | (CTRL, Char('f')) => self.cursor = self.unit_after(at),
            (CTRL | ALT, Left) | (ALT, Char('b')) => self.cursor = self.word_start(is_word),
            (CTRL | ALT, Right) | (ALT, Char('f')) => self.cursor = self.word_end(),
            (NONE, Home) | (CTRL, Char('a')) => self.cursor = self.line().start,
            (NONE, End) | (CTRL, Char('e')) => self.cursor = self.line().end,
            (CTRL, Home) | (ALT, Char('<')) => self.cursor = 0,
            (CTRL, End) | (ALT, Char('>')) => self.cursor = self.text.len(),
            (NONE, Up) => return self.change_row(-1),
            (NONE, Down) => return self.change_row(1),
            (NONE, Backspace) | (CTRL, Char('h')) => self.replace(self.backspace_start()..at, ""),
            (NONE, Delete) | (CTRL, Char('d')) => self.replace(at..self.unit_after(at), ""),
            (CTRL, Char('w')) => self.kill(self.word_start(|unit| !unit.trim().is_empty())..at),
            (CTRL | ALT, Backspace) => self.kill(self.word_start(is_word)..at),
            (ALT, Char('d')) | (CTRL, Delete) => self.kill(at..self.word_end()),
            (CTRL, Char('u')) => self.kill(self.line().start.min(self.unit_before(at))..at),
            (CTRL, Char('k')) => self.kill(at..self.line().end.max(self.unit_after(at))),
            (ALT, Char('y')) => self.paste(&self.killed.clone()),
            (CTRL, Char('t')) => self.transpose(),
            // Terminals without a keyboard protocol report Ctrl+_ as Ctrl+7.
            (CTRL, Char('_' | '-' | '/' | '7')) => self.take_back(),
            _ => return false,
        }
        true
    }

    /// A syllable that was typed mark by mark is erased mark by mark. An accented letter or an emoji goes whole.
    fn backspace_start(&self) -> usize {
        let start = self.unit_before(self.cursor);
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
        let end = self.unit_after(self.cursor).min(self.line().end);
        let middle = self.unit_before(end);
        let start = self.unit_before(middle);
        if self.folds.iter().all(|fold| fold.range.end <= start || fold.range.start >= end) {
            self.replace(start..end, &[&self.text[middle..end], &self.text[start..middle]].concat());
        }
    }

    fn unit_before(&self, at: usize) -> usize {
        self.units().iter().map(|(unit, _)| unit.start).rfind(|start| *start < at).unwrap_or(0)
    }

    fn unit_after(&self, at: usize) -> usize {
        self.units().iter().map(|(unit, _)| unit.end).find(|end| *end > at).unwrap_or(at)
    }

    fn word_start(&self, in_word: impl Fn(&str) -> bool) -> usize {
        let before = self.units().into_iter().rev().filter(|(unit, _)| unit.start < self.cursor);
        let word = before.skip_while(|(_, shown)| !in_word(shown)).take_while(|(_, shown)| in_word(shown));
        word.last().map_or(0, |(unit, _)| unit.start)
    }

    fn word_end(&self) -> usize {
        let after = self.units().into_iter().filter(|(unit, _)| unit.end > self.cursor);
        let word = after.skip_while(|(_, shown)| !is_word(shown)).take_while(|(_, shown)| is_word(shown));
        word.last().map_or(self.text.len(), |(unit, _)| unit.end)
    }

    /// The line that the cursor is on, without its line end.
    fn line(&self) -> Range<usize> {
        let mut line = 0..self.text.len();
        for (newline, _) in self.units().into_iter().filter(|(_, shown)| shown.ends_with('\n')) {
            if newline.start >= self.cursor {
                return line.start..newline.start;
            }
            line.start = newline.end;
        }
        line
    }
}

fn is_word(unit: &str) -> bool {
    unit.contains(char::is_alphanumeric)
}
