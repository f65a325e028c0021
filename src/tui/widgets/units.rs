//! Splits a text into units. A unit is one step of the cursor: a grapheme, or a paste that is collapsed into a label.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

/// A range of text, such as a large paste, that is collapsed into a short label.
#[derive(Clone)]
pub struct Fold {
    pub range: Range<usize>,
    pub label: String,
}

pub struct Unit<'a> {
    pub range: Range<usize>,
    pub shown: &'a str,
    pub is_fold: bool,
}

pub struct Units<'a> {
    units: Vec<Unit<'a>>,
    end: usize,
}

impl<'a> Units<'a> {
    pub fn new(text: &'a str, folds: &'a [Fold]) -> Self {
        let graphemes = |from: usize, to: usize| {
            let unit = move |(at, shown): (usize, &'a str)| Unit {
                range: from + at..from + at + shown.len(),
                shown,
                is_fold: false,
            };
            text[from..to].grapheme_indices(true).map(unit)
        };
        let mut units = Vec::new();
        let mut from = 0;
        for Fold { range, label } in folds {
            units.extend(graphemes(from, range.start));
            units.push(Unit {
                range: range.clone(),
                shown: label,
                is_fold: true,
            });
            from = range.end;
        }
        units.extend(graphemes(from, text.len()));
        Self { units, end: text.len() }
    }

    /// Returns the units, and a line break after the last one, so that every line ends in a line break.
    pub fn with_final_newline(self) -> impl Iterator<Item = Unit<'a>> {
        self.units.into_iter().chain([Unit {
            range: self.end..self.end,
            shown: "\n",
            is_fold: false,
        }])
    }

    pub fn before(&self, at: usize) -> usize {
        self.units
            .iter()
            .map(|unit| unit.range.start)
            .rfind(|start| *start < at)
            .unwrap_or(0)
    }

    pub fn after(&self, at: usize) -> usize {
        self.units
            .iter()
            .map(|unit| unit.range.end)
            .find(|end| *end > at)
            .unwrap_or(at)
    }

    pub fn word_start(&self, at: usize) -> usize {
        self.run_start(at, is_word)
    }

    /// Like [`Self::word_start`], but only spaces end a word.
    pub fn spaced_word_start(&self, at: usize) -> usize {
        self.run_start(at, |shown| !shown.trim().is_empty())
    }

    fn run_start(&self, at: usize, belongs: impl Fn(&str) -> bool) -> usize {
        let before = self.units.iter().rev().filter(|unit| unit.range.start < at);
        let run = before
            .skip_while(|unit| !belongs(unit.shown))
            .take_while(|unit| belongs(unit.shown));
        run.last().map_or(0, |unit| unit.range.start)
    }

    pub fn word_end(&self, at: usize) -> usize {
        let after = self.units.iter().filter(|unit| unit.range.end > at);
        let word = after
            .skip_while(|unit| !is_word(unit.shown))
            .take_while(|unit| is_word(unit.shown));
        word.last().map_or(self.end, |unit| unit.range.end)
    }

    /// Returns the range of the line that contains the offset `at`, without its line break.
    pub fn line(&self, at: usize) -> Range<usize> {
        let mut start = 0;
        for newline in self.units.iter().filter(|unit| unit.shown.ends_with('\n')) {
            if newline.range.start >= at {
                return start..newline.range.start;
            }
            start = newline.range.end;
        }
        start..self.end
    }
}

fn is_word(shown: &str) -> bool {
    shown.contains(char::is_alphanumeric)
}
