//! Renders Markdown tables to fit the width. Columns shrink first. If that is not enough, each row is shown as a list.

use pulldown_cmark::Alignment;
use ratatui::text::Span;

use super::glyph::width;
use super::theme;
use super::wrap::{Row, spans_width, wrap};

const NARROWEST_COLUMN: usize = 8;
/// The content of the span that separates two lines in a cell.
pub const LINE_BREAK: &str = "\n";
const DIVIDER: &str = " │ ";

type Cell = Vec<Span<'static>>;

pub struct Table {
    alignments: Vec<Alignment>,
    /// The finished rows, starting with the header row.
    finished: Vec<Vec<Cell>>,
    row: Vec<Cell>,
}

impl Table {
    pub fn new(alignments: Vec<Alignment>) -> Self {
        Self {
            alignments,
            finished: Vec::new(),
            row: Vec::new(),
        }
    }

    pub fn add_cell(&mut self, cell: Cell) {
        self.row.push(cell);
    }

    pub fn end_row(&mut self) {
        self.finished.push(std::mem::take(&mut self.row));
    }

    pub fn rows(&self, room: usize) -> Vec<Row> {
        let Some(widths) = self.widths(room) else {
            return self.as_list(room);
        };
        let mut rows = Vec::new();
        for (index, cells) in self.finished.iter().enumerate() {
            let wrapped: Vec<_> = cells
                .iter()
                .zip(&widths)
                .map(|(cell, width)| wrap_cell(cell, *width))
                .collect();
            let height = wrapped.iter().map(Vec::len).max().unwrap_or_default();
            rows.extend((0..height).map(|line| self.line(&wrapped, line, &widths)));
            if index == 0 {
                let rule = widths
                    .iter()
                    .map(|width| "─".repeat(*width))
                    .collect::<Vec<_>>()
                    .join("─┼─");
                rows.push(Span::styled(rule, theme::FAINT).into());
            }
        }
        rows
    }

    /// Returns the column widths that fit into `room`. The widest columns shrink first. Returns `None` if the table
    /// does not fit even with the narrowest columns.
    fn widths(&self, room: usize) -> Option<Vec<usize>> {
        let columns = self.finished.iter().map(Vec::len).max()?;
        let cell_width = |cell: &Cell| lines(cell).map(spans_width).max().unwrap_or_default();
        let natural = |column| {
            self.finished
                .iter()
                .filter_map(|cells| cells.get(column))
                .map(cell_width)
                .max()
                .unwrap_or_default()
        };
        let natural: Vec<_> = (0..columns).map(natural).collect();
        let room = room.checked_sub(columns.saturating_sub(1) * width(DIVIDER))?;
        let capped = |cap: usize| natural.iter().map(move |width| cap.min(*width));
        let cap = (NARROWEST_COLUMN..=room.max(NARROWEST_COLUMN))
            .rev()
            .find(|cap| capped(*cap).sum::<usize>() <= room)?;
        Some(capped(cap).collect())
    }

    fn line(&self, cells: &[Vec<Row>], line: usize, widths: &[usize]) -> Row {
        let mut spans = Vec::new();
        for (column, (cell, width)) in cells.iter().zip(widths).enumerate() {
            let text = cell.get(line).cloned().unwrap_or_default();
            let spare = width.saturating_sub(spans_width(&text.spans));
            let before = match self.alignments.get(column) {
                Some(Alignment::Right) => spare,
                Some(Alignment::Center) => spare / 2,
                _ => 0,
            };
            if column > 0 {
                spans.push(Span::styled(DIVIDER, theme::FAINT));
            }
            spans.push(" ".repeat(before).into());
            spans.extend(text.spans);
            spans.push(" ".repeat(spare - before).into());
        }
        spans.into()
    }

    fn as_list(&self, room: usize) -> Vec<Row> {
        let Some((head, body)) = self.finished.split_first() else {
            return Vec::new();
        };
        if body.is_empty() {
            return head.iter().flat_map(|heading| wrap_cell(heading, room)).collect();
        }
        let record = |cells: &Vec<Cell>| -> Vec<Row> {
            let field = |(column, cell): (usize, &Cell)| {
                let heading = head.get(column).cloned().unwrap_or_default();
                wrap_cell(&[heading, vec![Span::raw(": ")], cell.clone()].concat(), room)
            };
            cells.iter().enumerate().flat_map(field).collect()
        };
        body.iter().map(record).collect::<Vec<_>>().join(&Row::default())
    }
}

fn lines<'a>(cell: &'a [Span<'static>]) -> impl Iterator<Item = &'a [Span<'static>]> {
    cell.split(|span| span.content == LINE_BREAK)
}

fn wrap_cell(cell: &[Span<'static>], width: usize) -> Vec<Row> {
    lines(cell).flat_map(|line| wrap(line, width)).collect()
}
