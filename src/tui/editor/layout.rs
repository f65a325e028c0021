//! Where each part of the draft is on the screen.

use std::borrow::Cow;

use ratatui::text::Span;

use super::Editor;
use crate::tui::rich::Row;
use crate::tui::rich::glyph;
use crate::tui::theme;

/// Somewhere that the cursor can be.
struct CursorStop<'a> {
    offset: usize,
    shown: Cow<'a, str>,
    width: usize,
    is_fold: bool,
}

impl Editor {
    /// The rows around the cursor, and the cursor's column and row among them.
    pub fn view(&mut self, width: usize, most_rows: usize) -> (Vec<Row>, (usize, usize)) {
        self.width = width;
        let rows = self.rows();
        let (column, row) = self.locate(&rows);
        let first = (row + 1).saturating_sub(most_rows.max(1));
        let span = |run: &[CursorStop]| {
            let style = if run[0].is_fold { theme::ACCENT } else { theme::PLAIN };
            Span::styled(run.iter().map(|spot| &*spot.shown).collect::<String>(), style)
        };
        let shown = rows[first..].iter().take(most_rows.max(1));
        (
            shown.map(|spots| spots.chunk_by(|a, b| a.is_fold == b.is_fold).map(span).collect()).collect(),
            (column, row - first),
        )
    }

    pub(super) fn change_row(&mut self, by: isize) -> bool {
        let rows = self.rows();
        let (column, row) = self.locate(&rows);
        let Some(spots) = row.checked_add_signed(by).and_then(|row| rows.get(row)) else { return false };
        let mut used = 0;
        let covers_column = |spot: &&CursorStop| {
            used += spot.width;
            used > column
        };
        self.cursor = spots.iter().find(covers_column).or(spots.last()).map_or(self.cursor, |spot| spot.offset);
        true
    }

    fn locate(&self, rows: &[Vec<CursorStop>]) -> (usize, usize) {
        let row = rows
            .iter()
            .position(|spots| spots.last().is_some_and(|spot| spot.offset >= self.cursor))
            .unwrap_or_default();
        (rows[row].iter().filter(|spot| spot.offset < self.cursor).map(|spot| spot.width).sum(), row)
    }

    /// Words move to the next row whole. Each line ends in a blank spot, so the cursor has room there.
    fn rows(&self) -> Vec<Vec<CursorStop<'_>>> {
        let width = if self.width == 0 { usize::MAX } else { self.width };
        let (mut rows, mut row, mut used) = (Vec::new(), Vec::<CursorStop>::new(), 0);
        for (unit, text) in self.units().into_iter().chain([(self.text.len()..self.text.len(), "\n")]) {
            let is_fold = self.folds.iter().any(|fold| fold.range == unit);
            let ends_line = text.ends_with('\n');
            let (shown, cells) = if ends_line { ("".into(), 1) } else { glyph(text) };
            if used + cells > width && !row.is_empty() {
                let after_space = row.iter().rposition(|spot| spot.shown == " ").map_or(row.len(), |space| space + 1);
                let word = row.split_off(after_space);
                used = word.iter().map(|spot| spot.width).sum();
                rows.push(std::mem::replace(&mut row, word));
            }
            row.push(CursorStop { offset: unit.start, shown, width: cells, is_fold });
            used += cells;
            if ends_line {
                rows.push(std::mem::take(&mut row));
                used = 0;
            }
        }
        rows
    }
}
