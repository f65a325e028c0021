//! Selects text with the mouse in the parts of the screen that do not scroll, such as the draft and the status line.

use crossterm::event::MouseEvent;
use ratatui::buffer::Buffer;
use tokio::time::Instant;

use super::selection::{Point, Selection, ShownRow};

#[derive(Default)]
pub struct ScreenSelection {
    selection: Selection<u16>,
    /// The text of the selected cells in the last frame.
    text: String,
}

impl ScreenSelection {
    pub fn clear(&mut self) {
        *self = Self::default();
    }

    pub fn mouse(&mut self, mouse: MouseEvent, now: Instant) {
        let point = Point {
            row: mouse.row,
            column: mouse.column,
        };
        self.selection.mouse(mouse, point, now);
    }

    /// Highlights the selected cells and records their text. Call this after the text under them has been drawn.
    pub fn draw(&mut self, buffer: &mut Buffer) {
        self.text.clear();
        if self.selection.rows().is_none() {
            return;
        }
        let rows: Vec<_> = buffer.area.rows().map(|area| ShownRow { id: area.y, area }).collect();
        self.selection.draw(&rows, buffer);
        for row in rows {
            self.selection.copy_row(row, buffer, &mut self.text);
        }
    }

    /// Returns the selected text after the user releases the mouse button. Each selection is returned only once.
    pub fn after_draw(&mut self) -> Option<String> {
        let is_finished = self.selection.is_released();
        self.selection.mark_copied();
        (is_finished && !self.text.is_empty()).then(|| std::mem::take(&mut self.text))
    }
}

#[cfg(test)]
mod tests {
    use crossterm::event::{MouseButton, MouseEventKind};
    use ratatui::layout::Position;
    use ratatui::style::Modifier;

    use super::*;
    use crate::tui::components::testing::{drawn, mouse};
    use crate::tui::render::draw::put_rows;
    use crate::tui::render::{Document, Format, Scroller, Section, theme};

    #[test]
    fn the_text_is_copied_once_after_the_button_is_let_go() {
        let mut selection = ScreenSelection::default();
        let answer = Section::new(Format::Markdown, "- one two three four\n```\n\tabcdefghijkl\n```").gutter(
            "  ",
            "  ",
            theme::PLAIN,
        );
        let mut scroller = Scroller::of(Document::new(vec![answer]));
        let mut draw = |selection: &mut ScreenSelection| {
            drawn(14, 5, |area, buffer| {
                put_rows(area, buffer, &scroller.view(14, 5).rows);
                selection.draw(buffer);
            })
        };
        selection.mouse(
            mouse(MouseEventKind::Down(MouseButton::Left), Position::new(8, 0)),
            Instant::now(),
        );
        selection.mouse(
            mouse(MouseEventKind::Drag(MouseButton::Left), Position::new(13, 4)),
            Instant::now(),
        );
        let screen = draw(&mut selection);
        assert_eq!(
            [screen.style("one").1, screen.style("two").1],
            [Modifier::empty(), Modifier::REVERSED]
        );
        assert_eq!(selection.after_draw(), None);

        selection.mouse(
            mouse(MouseEventKind::Up(MouseButton::Left), Position::new(13, 4)),
            Instant::now(),
        );
        draw(&mut selection);
        assert_eq!(selection.after_draw().unwrap(), "two three four\n\n\tabcdefghijkl");
        draw(&mut selection);
        assert_eq!(selection.after_draw(), None);
    }
}
