//! Selects text with the mouse. The terminal emulator's own selection does not work, because Friday captures the mouse
//! to receive scroll wheel events.
//!
//! The type parameter `R` identifies a row. It is the row's number on the screen, or its position in the transcript.

use std::ops::{Range, RangeInclusive};
use std::time::Duration;

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::{Position, Rect};
use tokio::time::Instant;

use crate::tui::render::{TAB_WIDTH, marks, theme, width};

const DOUBLE_CLICK: Duration = Duration::from_millis(500);
/// The punctuation that counts as part of a word, so that a double click selects a whole path or address.
const WORD_PUNCTUATION: &str = "_-./~@:?&=%+#";
/// The punctuation that belongs to the sentence if it comes at the end of a word.
const SENTENCE_PUNCTUATION: [&str; 3] = [".", ":", "?"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point<R> {
    pub row: R,
    pub column: u16,
}

/// A row, and the part of the buffer in which it is drawn.
#[derive(Clone, Copy)]
pub struct ShownRow<R> {
    pub id: R,
    pub area: Rect,
}

#[derive(Default)]
pub struct Selection<R> {
    gesture: Option<Gesture<R>>,
}

/// The state of one click or drag, starting when the user pressed the mouse button.
struct Gesture<R> {
    pressed_at: Instant,
    /// The position in the text at which the mouse button was pressed.
    start: Point<R>,
    /// The position in the text to which the pointer was dragged. It is `None` until the pointer moves.
    end: Option<Point<R>>,
    word: Word<R>,
    pointer: Position,
    phase: Phase,
}

/// The word that a double click has selected.
enum Word<R> {
    None,
    /// The user has clicked twice, and the word is looked up when the next frame is drawn.
    Wanted,
    Found(RangeInclusive<Point<R>>),
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Pressed,
    Released,
    Copied,
}

impl<R: Copy + Ord> Selection<R> {
    pub fn clear(&mut self) {
        self.gesture = None;
    }

    /// Handles a press, a drag or a release of the button. `point` is the text that is under the pointer.
    pub fn mouse(&mut self, mouse: MouseEvent, point: Point<R>, now: Instant) {
        let pointer = Position::new(mouse.column, mouse.row);
        let phase = match mouse.kind {
            MouseEventKind::Down(MouseButton::Left) => return self.press(pointer, point, now),
            MouseEventKind::Drag(MouseButton::Left) => Phase::Pressed,
            MouseEventKind::Up(MouseButton::Left) => Phase::Released,
            _ => return,
        };
        let Some(gesture) = self.gesture.as_mut().filter(|gesture| gesture.phase == Phase::Pressed) else {
            return;
        };
        gesture.phase = phase;
        // If the text has scrolled under a pointer that did not move, the same text stays selected.
        if gesture.pointer != pointer {
            gesture.pointer = pointer;
            gesture.end = Some(point);
        }
    }

    fn press(&mut self, pointer: Position, point: Point<R>, now: Instant) {
        let first_click = self
            .gesture
            .take()
            .filter(|last| last.end.is_none() && last.pointer == pointer && now < last.pressed_at + DOUBLE_CLICK);
        self.gesture = Some(Gesture {
            pressed_at: now,
            // The text may have scrolled between the two clicks. Use the position of the first click, because the user
            // aimed at that text.
            start: first_click.as_ref().map_or(point, |click| click.start),
            end: None,
            word: first_click.map_or(Word::None, |_| Word::Wanted),
            pointer,
            phase: Phase::Pressed,
        });
    }

    /// Returns the pointer's position while the button is pressed.
    pub fn pointer(&self) -> Option<Position> {
        let gesture = self.gesture.as_ref()?;
        (gesture.phase == Phase::Pressed).then_some(gesture.pointer)
    }

    pub fn extend_to(&mut self, point: Point<R>) {
        if let Some(gesture) = &mut self.gesture {
            gesture.end = Some(point);
        }
    }

    /// Returns true if the button was released, and the text has not been copied yet.
    pub fn is_released(&self) -> bool {
        self.phase() == Some(Phase::Released)
    }

    pub fn is_copied(&self) -> bool {
        self.phase() == Some(Phase::Copied)
    }

    pub fn mark_copied(&mut self) {
        if let Some(gesture) = self.gesture.as_mut().filter(|gesture| gesture.phase == Phase::Released) {
            gesture.phase = Phase::Copied;
        }
    }

    fn phase(&self) -> Option<Phase> {
        self.gesture.as_ref().map(|gesture| gesture.phase)
    }

    /// Returns the selected rows. If nothing is selected yet, returns the row on which the button was pressed.
    pub fn rows(&self) -> Option<RangeInclusive<R>> {
        let start = self.gesture.as_ref()?.start;
        let range = self.range().unwrap_or(start..=start);
        Some(range.start().row..=range.end().row)
    }

    /// Returns the first and the last selected cell, or `None` if nothing is selected.
    fn range(&self) -> Option<RangeInclusive<Point<R>>> {
        let Gesture { start, end, word, .. } = self.gesture.as_ref()?;
        let end = end.unwrap_or(*start);
        match word {
            Word::Found(word) => Some(end.min(*word.start())..=end.max(*word.end())),
            Word::None | Word::Wanted => (*start != end).then(|| end.min(*start)..=end.max(*start)),
        }
    }

    /// Highlights the selected cells in `rows`. Call this after the text under them has been drawn.
    pub fn draw(&mut self, rows: &[ShownRow<R>], buffer: &mut Buffer) {
        if let Some(gesture) = &mut self.gesture
            && matches!(gesture.word, Word::Wanted)
        {
            gesture.word = word_at(gesture.start, rows, buffer).map_or(Word::None, Word::Found);
        }
        let Some(range) = self.range() else { return };
        for row in rows.iter().filter(|row| covers(&range, row.id)) {
            let selected: Vec<_> = glyphs(*row, buffer)
                .filter(|glyph| glyph.overlaps(&range))
                .map(|glyph| Position::new(glyph.columns.start, row.area.y))
                .collect();
            for position in selected {
                buffer[position].set_style(theme::SELECTED);
            }
        }
    }

    /// Appends the selected part of `row` to `text`, as it was written. Call this for each row, from top to bottom.
    pub fn copy_row(&self, row: ShownRow<R>, buffer: &Buffer, text: &mut String) {
        let Some(range) = self.range().filter(|range| covers(range, row.id)) else {
            return;
        };
        let mut joint = Joint::LineBreak;
        let mut copied = String::new();
        let mut tab_cells = 0;
        for Glyph { cell, .. } in glyphs(row, buffer).filter(|glyph| glyph.overlaps(&range)) {
            if joint == Joint::LineBreak && Joint::before(cell) != Joint::LineBreak {
                // This row continues a wrapped line. The cells before this cell are only indentation, so they are not
                // copied.
                copied.clear();
                joint = Joint::before(cell);
            }
            if !cell.modifier.contains(marks::TAB) {
                copied += cell.symbol();
                continue;
            }
            if tab_cells % TAB_WIDTH == 0 {
                copied.push('\t');
            }
            tab_cells += 1;
        }
        if row.id > range.start().row {
            text.push_str(joint.text());
        }
        text.push_str(copied.trim_end_matches(' '));
    }
}

fn covers<R: Ord>(range: &RangeInclusive<Point<R>>, row: R) -> bool {
    range.start().row <= row && row <= range.end().row
}

/// What separates a row from the row above in the text as it was written.
#[derive(Clone, Copy, PartialEq)]
enum Joint {
    LineBreak,
    Space,
    Nothing,
}

impl Joint {
    /// Returns what separates a row from the row above, given the first `cell` of the row's text.
    fn before(cell: &Cell) -> Self {
        if cell.modifier.contains(marks::AFTER_SPACE) {
            Self::Space
        } else if cell.modifier.contains(marks::WRAPPED) {
            Self::Nothing
        } else {
            Self::LineBreak
        }
    }

    fn text(self) -> &'static str {
        match self {
            Self::LineBreak => "\n",
            Self::Space => " ",
            Self::Nothing => "",
        }
    }
}

/// A character on the screen, which can take more than one column.
struct Glyph<'a, R> {
    row: R,
    columns: Range<u16>,
    cell: &'a Cell,
}

impl<R: Copy + Ord> Glyph<'_, R> {
    fn first(&self) -> Point<R> {
        Point {
            row: self.row,
            column: self.columns.start,
        }
    }

    fn last(&self) -> Point<R> {
        Point {
            row: self.row,
            column: self.columns.end - 1,
        }
    }

    fn overlaps(&self, range: &RangeInclusive<Point<R>>) -> bool {
        self.last() >= *range.start() && self.first() <= *range.end()
    }

    fn is_blank(&self) -> bool {
        self.cell.symbol() == " "
    }

    fn is_in_word(&self) -> bool {
        let is_word_character = |c: char| c.is_alphanumeric() || WORD_PUNCTUATION.contains(c);
        self.cell.symbol().starts_with(is_word_character)
    }

    /// Returns true if this glyph and `next`, which is the next one that is not blank, are parts of one word.
    fn is_joined_to(&self, next: &Self) -> bool {
        let are_adjacent = if self.row == next.row {
            self.columns.end == next.columns.start
        } else {
            Joint::before(next.cell) == Joint::Nothing
        };
        are_adjacent && self.is_in_word() && next.is_in_word()
    }
}

/// Returns the row's glyphs, except those that are only decoration.
fn glyphs<R: Copy>(row: ShownRow<R>, buffer: &Buffer) -> impl Iterator<Item = Glyph<'_, R>> {
    let glyph_at = move |x: u16| {
        let cell = buffer.cell((x, row.area.y)).filter(|_| x < row.area.right())?;
        Some(Glyph {
            row: row.id,
            columns: x..x.saturating_add(width(cell.symbol()).max(1) as u16),
            cell,
        })
    };
    std::iter::successors(glyph_at(row.area.x), move |glyph| glyph_at(glyph.columns.end))
        .filter(|glyph| !glyph.cell.modifier.contains(marks::GUTTER))
}

/// Returns the word at `point`, even if it is wrapped over several rows. Returns `None` if there is no text at `point`.
fn word_at<R: Copy + Ord>(point: Point<R>, rows: &[ShownRow<R>], buffer: &Buffer) -> Option<RangeInclusive<Point<R>>> {
    let is_clicked = |glyph: &Glyph<R>| glyph.overlaps(&(point..=point));
    let shown = rows.iter().flat_map(|row| glyphs(*row, buffer));
    let shown: Vec<_> = shown.filter(|glyph| !glyph.is_blank()).collect();
    let mut word = shown
        .chunk_by(Glyph::is_joined_to)
        .find(|word| word.iter().any(is_clicked))?;
    while let [rest @ .., last] = word
        && SENTENCE_PUNCTUATION.contains(&last.cell.symbol())
        && !is_clicked(last)
    {
        word = rest;
    }
    Some(word.first()?.first()..=word.last()?.last())
}
