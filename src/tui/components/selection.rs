//! Selects text on screen with the mouse. The terminal emulator's own selection does not work, because Friday captures
//! the mouse to receive scroll wheel events.

use std::ops::Range;

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::buffer::Buffer;
use ratatui::layout::Position;

use crate::tui::render::{TAB_WIDTH, marks, theme, width};

#[derive(Default)]
pub struct Selection {
    /// The position where the button was pressed, and the pointer's current position.
    ends: Option<[Position; 2]>,
    /// True if the button was released and the text has not been copied yet.
    is_released: bool,
    /// The text of the selected cells in the last frame.
    text: Option<String>,
}

impl Selection {
    pub fn clear(&mut self) {
        *self = Self::default();
    }

    pub fn mouse(&mut self, mouse: MouseEvent) {
        let at = Position::new(mouse.column, mouse.row);
        match (mouse.kind, &mut self.ends) {
            (MouseEventKind::Down(MouseButton::Left), _) => {
                *self = Self {
                    ends: Some([at, at]),
                    ..Self::default()
                }
            }
            (MouseEventKind::Drag(MouseButton::Left), Some([_, to])) => *to = at,
            (MouseEventKind::Up(MouseButton::Left), Some([_, to])) => {
                *to = at;
                self.is_released = true;
            }
            _ => {}
        }
    }

    /// Highlights the selected cells and records their text. Call this after the text under them has been drawn.
    pub fn draw(&mut self, buffer: &mut Buffer) {
        self.text = None;
        let Some(mut ends) = self.ends.filter(|[from, to]| from != to) else {
            return;
        };
        ends.sort_by_key(|end| (end.y, end.x));
        let [first, last] = ends;
        let area = buffer.area;
        let mut text = String::new();
        for y in (first.y..area.bottom()).take_while(|y| *y <= last.y) {
            let start = if y == first.y { first.x } else { 0 };
            let end = if y == last.y {
                area.right().min(last.x.saturating_add(1))
            } else {
                area.right()
            };
            let row = select_row(buffer, y, start..end);
            if y > first.y {
                text += row.joint;
            }
            text += row.text.trim_end_matches(' ');
        }
        self.text = Some(text);
    }

    /// Returns the selected text after the user releases the mouse button. Each selection is returned only once.
    pub fn after_draw(&mut self) -> Option<String> {
        if std::mem::take(&mut self.is_released) {
            self.text.take()
        } else {
            None
        }
    }
}

struct SelectedRow {
    /// The separator to put between the previous row and this row in the copied text: a line break, a space or nothing.
    joint: &'static str,
    text: String,
}

fn select_row(buffer: &mut Buffer, y: u16, columns: Range<u16>) -> SelectedRow {
    let mut row = SelectedRow {
        joint: "\n",
        text: String::new(),
    };
    let mut x = columns.start;
    let mut tab_cells = 0;
    while x < columns.end {
        let cell = &mut buffer[(x, y)];
        x += width(cell.symbol()).max(1) as u16;
        if cell.modifier.contains(marks::GUTTER) {
            continue;
        }
        cell.set_style(theme::SELECTED);
        if cell.modifier.contains(marks::WRAPPED) && row.joint == "\n" {
            // This row continues a wrapped line. The cells before this cell are only indentation, so they are not
            // copied.
            row.text.clear();
            row.joint = if cell.modifier.contains(marks::AFTER_SPACE) {
                " "
            } else {
                ""
            };
        }
        if !cell.modifier.contains(marks::TAB) {
            row.text += cell.symbol();
            continue;
        }
        if tab_cells % TAB_WIDTH == 0 {
            row.text.push('\t');
        }
        tab_cells += 1;
    }
    row
}

#[cfg(test)]
mod tests {
    use ratatui::style::Modifier;

    use super::*;
    use crate::tui::components::testing::{drawn, mouse};
    use crate::tui::render::draw::put_rows;
    use crate::tui::render::{Document, Format, Scroller, Section};

    #[test]
    fn the_text_is_copied_once_after_the_button_is_let_go() {
        let mut selection = Selection::default();
        let answer = Section::new(Format::Markdown, "- one two three four\n```\n\tabcdefghijkl\n```").gutter(
            "  ",
            "  ",
            theme::PLAIN,
        );
        let mut scroller = Scroller::of(Document::new(vec![answer]));
        let mut draw = |selection: &mut Selection| {
            drawn(14, 5, |area, buffer| {
                put_rows(area, buffer, &scroller.view(14, 5).rows);
                selection.draw(buffer);
            })
        };
        selection.mouse(mouse(MouseEventKind::Down(MouseButton::Left), Position::new(8, 0)));
        selection.mouse(mouse(MouseEventKind::Drag(MouseButton::Left), Position::new(13, 4)));
        let screen = draw(&mut selection);
        assert_eq!(
            [screen.style("one").1, screen.style("two").1],
            [Modifier::empty(), Modifier::REVERSED]
        );
        assert_eq!(selection.after_draw(), None);

        selection.mouse(mouse(MouseEventKind::Up(MouseButton::Left), Position::new(13, 4)));
        draw(&mut selection);
        assert_eq!(selection.after_draw().unwrap(), "two three four\n\n\tabcdefghijkl");
        draw(&mut selection);
        assert_eq!(selection.after_draw(), None);
    }
}
