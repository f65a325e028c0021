//! Selects text in a transcript with the mouse. The selection names rows of the transcript instead of rows of the
//! screen, so it stays on its text while the transcript scrolls.

use std::ops::RangeInclusive;
use std::time::Duration;

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use tokio::time::Instant;

use super::selection::{Point, Selection, ShownRow};
use crate::tui::render::{Anchor, Scroller, draw};

/// The time between two steps of scrolling, while the user drags the mouse beyond an edge.
const EDGE_STEP: Duration = Duration::from_millis(50);
/// The number of scroll steps after which the speed grows by one row per step, while the user drags at an edge.
const STEPS_PER_SPEED: isize = 10;
const MAX_ROWS_PER_STEP: isize = 10;

#[derive(Default)]
pub struct TranscriptSelection {
    selection: Selection<Anchor>,
    /// The area in which the transcript was last drawn, and the rows that it showed.
    area: Rect,
    shown: Vec<Anchor>,
    edge_scroll: Option<EdgeScroll>,
    /// True if a selected tool call has changed. The highlight is then removed as soon as the text has been copied.
    is_outdated: bool,
}

struct EdgeScroll {
    steps_taken: isize,
    next_at: Instant,
}

impl TranscriptSelection {
    pub fn clear(&mut self) {
        self.selection.clear();
        self.edge_scroll = None;
        self.is_outdated = false;
    }

    /// Handles a press, a drag or a release of the button. Returns false if the button was pressed outside the
    /// transcript.
    pub fn mouse(&mut self, mouse: MouseEvent, now: Instant) -> bool {
        let pointer = Position::new(mouse.column, mouse.row);
        if mouse.kind == MouseEventKind::Down(MouseButton::Left) {
            if !self.area.contains(pointer) {
                self.clear();
                return false;
            }
            self.is_outdated = false;
        } else if self.selection.pointer().is_none() {
            return false;
        }
        let Some(point) = self.point_at(pointer) else {
            return false;
        };
        self.selection.mouse(mouse, point, now);
        if self.edge_direction().is_none() {
            self.edge_scroll = None;
        } else if self.edge_scroll.is_none() {
            // Delay the first scroll step, so that the transcript does not scroll if the pointer only briefly passes
            // the edge.
            self.edge_scroll = Some(EdgeScroll {
                steps_taken: 0,
                next_at: now + EDGE_STEP,
            });
        }
        true
    }

    /// Returns the text under the pointer. Above or below the rows, returns the start or the end of the visible text.
    fn point_at(&self, pointer: Position) -> Option<Point<Anchor>> {
        let point = |row: &Anchor, column| Point { row: *row, column };
        let Some(index) = pointer.y.checked_sub(self.area.y) else {
            return self.shown.first().map(|row| point(row, 0));
        };
        match self.shown.get(usize::from(index)) {
            Some(row) => Some(point(row, pointer.x)),
            None => self.shown.last().map(|row| point(row, u16::MAX)),
        }
    }

    /// Returns -1 while the user drags above the transcript, and 1 while they drag below it.
    fn edge_direction(&self) -> Option<isize> {
        match self.selection.pointer()?.y {
            y if y < self.area.top() => Some(-1),
            y if y >= self.area.bottom() => Some(1),
            _ => None,
        }
    }

    pub fn next_edge_scroll(&self) -> Option<Instant> {
        self.edge_scroll.as_ref().map(|scroll| scroll.next_at)
    }

    /// Returns the number of rows to scroll down now, if a step is due. The number is negative for scrolling up.
    pub fn due_edge_scroll(&self, now: Instant) -> Option<isize> {
        let scroll = self.edge_scroll.as_ref().filter(|scroll| scroll.next_at <= now)?;
        Some(self.edge_direction()? * (1 + scroll.steps_taken / STEPS_PER_SPEED).min(MAX_ROWS_PER_STEP))
    }

    pub fn on_edge_scrolled(&mut self, now: Instant) {
        if let Some(scroll) = &mut self.edge_scroll {
            scroll.steps_taken += 1;
            scroll.next_at = now + EDGE_STEP;
        }
    }

    pub fn top_row(&self) -> Option<Anchor> {
        self.shown.first().copied()
    }

    /// Extends the selection to the text that is now under the pointer, if the button is pressed. Call this after the
    /// user has scrolled.
    pub fn follow_pointer<T>(&mut self, scroller: &mut Scroller<T>) {
        let Some(pointer) = self.selection.pointer() else {
            return;
        };
        self.shown = scroller.view(self.area.width.into(), self.area.height.into()).anchors;
        if let Some(point) = self.point_at(pointer) {
            self.selection.extend_to(point);
        }
    }

    /// Returns the keys of the selected blocks, until their text has been copied.
    pub fn keys_in_use(&self) -> Option<RangeInclusive<u64>> {
        self.keys().filter(|_| !self.selection.is_copied())
    }

    fn keys(&self) -> Option<RangeInclusive<u64>> {
        let rows = self.selection.rows()?;
        Some(rows.start().key..=rows.end().key)
    }

    /// Records that the block with `key` is about to show other text in its rows.
    pub fn on_rows_replaced(&mut self, key: u64) {
        self.is_outdated |= self.keys().is_some_and(|keys| keys.contains(&key));
    }

    /// Highlights the selected text. `shown` lists the rows that have just been drawn in `area`.
    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer, shown: Vec<Anchor>) {
        // At another width the lines wrap differently, so the selected rows would hold other text.
        if area.width != self.area.width || (self.is_outdated && self.selection.is_copied()) {
            self.clear();
        }
        let rows = shown.iter().zip(area.rows());
        let rows: Vec<_> = rows.map(|(id, area)| ShownRow { id: *id, area }).collect();
        self.selection.draw(&rows, buffer);
        self.area = area;
        self.shown = shown;
    }

    /// Returns the selected text after the user releases the button, including the part that has scrolled out of view.
    /// Each selection is returned only once.
    pub fn take_text<T>(&mut self, scroller: &mut Scroller<T>) -> Option<String> {
        let rows = self.selection.rows().filter(|_| self.selection.is_released())?;
        let area = Rect { height: 1, ..self.area };
        let mut buffer = Buffer::empty(area);
        let mut text = String::new();
        scroller.for_each_row(rows, |id, row| {
            buffer.reset();
            draw::put_rows(area, &mut buffer, std::slice::from_ref(row));
            self.selection.copy_row(ShownRow { id, area }, &buffer, &mut text);
        });
        self.selection.mark_copied();
        Some(text)
    }
}
