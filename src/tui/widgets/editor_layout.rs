//! Wraps an editor's text into rows, and finds the cursor in them.

use std::borrow::Cow;

use ratatui::text::Span;

use super::units::Units;
use crate::tui::render::{Row, glyph, theme};

/// A position at which the cursor can be.
struct CursorStop<'a> {
    offset: usize,
    shown: Cow<'a, str>,
    width: usize,
    is_fold: bool,
}

pub struct EditorLayout<'a> {
    rows: Vec<Vec<CursorStop<'a>>>,
}

impl<'a> EditorLayout<'a> {
    /// Wraps the text at spaces where possible. Each line ends in a blank cell, so that the cursor has room there.
    pub fn new(units: Units<'a>, width: usize) -> Self {
        let mut rows = Vec::new();
        let mut row = Vec::<CursorStop>::new();
        let mut used = 0;
        for unit in units.with_final_newline() {
            let ends_line = unit.shown.ends_with('\n');
            let (shown, cells) = if ends_line { ("".into(), 1) } else { glyph(unit.shown) };
            if used + cells > width && !row.is_empty() {
                let after_space = row
                    .iter()
                    .rposition(|stop| stop.shown == " ")
                    .map_or(row.len(), |space| space + 1);
                let word = row.split_off(after_space);
                used = word.iter().map(|stop| stop.width).sum();
                rows.push(std::mem::replace(&mut row, word));
            }
            row.push(CursorStop {
                offset: unit.range.start,
                shown,
                width: cells,
                is_fold: unit.is_fold,
            });
            used += cells;
            if ends_line {
                rows.push(std::mem::take(&mut row));
                used = 0;
            }
        }
        Self { rows }
    }

    /// Returns the rows around the cursor, and the cursor's column and row within them.
    pub fn view(&self, cursor: usize, most_rows: usize) -> (Vec<Row>, (usize, usize)) {
        let (column, row) = self.locate(cursor);
        let first = (row + 1).saturating_sub(most_rows);
        let span = |run: &[CursorStop]| {
            let style = if run[0].is_fold { theme::ACCENT } else { theme::PLAIN };
            Span::styled(run.iter().map(|stop| &*stop.shown).collect::<String>(), style)
        };
        let shown = self.rows[first..].iter().take(most_rows);
        let rows = shown
            .map(|stops| stops.chunk_by(|a, b| a.is_fold == b.is_fold).map(span).collect())
            .collect();
        (rows, (column, row - first))
    }

    /// Returns the text offset that is `by` rows below the cursor, in the same column. Returns `None` if there is no
    /// such row.
    pub fn move_by_rows(&self, cursor: usize, by: isize) -> Option<usize> {
        let (column, row) = self.locate(cursor);
        let stops = self.rows.get(row.checked_add_signed(by)?)?;
        let mut used = 0;
        for stop in stops {
            used += stop.width;
            if used > column {
                return Some(stop.offset);
            }
        }
        Some(stops.last().map_or(cursor, |stop| stop.offset))
    }

    fn locate(&self, cursor: usize) -> (usize, usize) {
        let reaches_cursor = |stops: &Vec<CursorStop>| stops.last().is_some_and(|stop| stop.offset >= cursor);
        let row = self.rows.iter().position(reaches_cursor).unwrap_or_default();
        let column = self.rows[row]
            .iter()
            .filter(|stop| stop.offset < cursor)
            .map(|stop| stop.width)
            .sum();
        (column, row)
    }
}
