//! A filter line above a list with one selected row.

use crossterm::event::Event;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Span;

use super::filter::{Filter, FilterInput};
use crate::config::Keymap;
use crate::tui::render::draw;

#[derive(Default)]
pub struct List {
    filter: Filter,
    selected: usize,
    /// The index of the first visible row.
    top: usize,
    /// The part of the screen in which the rows were last drawn.
    area: Rect,
}

#[derive(PartialEq)]
pub enum ListInput {
    Handled,
    Filtered,
    Accept,
    Close,
}

impl List {
    pub fn filter(&self) -> &Filter {
        &self.filter
    }

    pub fn set_filter(&mut self, text: &str) {
        self.filter.set(text);
        self.selected = 0;
    }

    pub fn selected(&self) -> usize {
        self.selected
    }

    pub fn select(&mut self, row: usize) {
        self.selected = row;
    }

    /// Keeps the selection within a list that may have become shorter.
    pub fn set_length(&mut self, length: usize) {
        self.selected = self.selected.min(length.saturating_sub(1));
    }

    pub fn input(&mut self, event: &Event, keymap: &Keymap, length: usize) -> ListInput {
        let by = match self.filter.input(event, keymap) {
            FilterInput::Close => return ListInput::Close,
            FilterInput::Accept => return ListInput::Accept,
            FilterInput::Changed => {
                self.selected = 0;
                return ListInput::Filtered;
            }
            FilterInput::Click(at) => return self.click(at, length),
            FilterInput::MoveRows(rows) => rows,
            FilterInput::MovePages(pages) => pages * self.area.height.max(1) as isize,
            FilterInput::None => 0,
        };
        self.selected = self.selected.saturating_add_signed(by);
        self.set_length(length);
        ListInput::Handled
    }

    fn click(&mut self, at: Position, length: usize) -> ListInput {
        let row = self.top + usize::from(at.y.saturating_sub(self.area.y));
        if !self.area.contains(at) || row >= length {
            return ListInput::Handled;
        }
        self.selected = row;
        ListInput::Accept
    }

    /// Draws the filter line, and returns the cursor's position.
    pub fn draw_filter(&mut self, area: Rect, buffer: &mut Buffer, passing: usize, total: usize) -> Position {
        self.filter.draw(area, buffer, passing, total)
    }

    /// Draws the visible rows. `row` receives an index, and returns the spans for the left and the right end of that
    /// row.
    pub fn draw_rows<'a>(
        &mut self,
        area: Rect,
        buffer: &mut Buffer,
        length: usize,
        row: impl Fn(usize) -> (Vec<Span<'a>>, Vec<Span<'a>>),
    ) {
        let selected = self.selected.min(length.saturating_sub(1));
        self.area = area;
        self.top = self
            .top
            .clamp((selected + 1).saturating_sub(area.height.max(1).into()), selected);
        for (index, line) in (self.top..length).zip(area.rows()) {
            let (left, right) = row(index);
            draw::list_row(line, buffer, left, right, index == selected);
        }
    }
}
