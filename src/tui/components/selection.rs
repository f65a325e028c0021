//! Selecting what is on screen with the mouse, since the terminal cannot while Friday has the wheel.

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::buffer::Buffer;
use ratatui::layout::Position;

use crate::tui::render::{theme, width};

/// Every row of the transcript has a margin this wide, and code has a bar after it.
const MARGIN: u16 = 2;
const CODE_BAR: &str = "│ ";

#[derive(Default)]
pub struct Selection {
    /// Where the button went down, and where the pointer is.
    ends: Option<[Position; 2]>,
    /// The button was let go, and the text has yet to be copied.
    is_released: bool,
    /// What the selected cells held when they were last drawn.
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

    /// Marks the selected cells of what has been drawn.
    pub fn draw(&mut self, buffer: &mut Buffer) {
        self.text = None;
        let Some(mut ends) = self.ends.filter(|[from, to]| from != to) else {
            return;
        };
        ends.sort_by_key(|end| (end.y, end.x));
        let [first, last] = ends;
        let area = buffer.area;
        let mut lines = Vec::new();
        for y in (first.y..area.bottom()).take_while(|y| *y <= last.y) {
            let mut x = if y == first.y { first.x } else { MARGIN };
            let mut line = String::new();
            while x < area.right() && (y < last.y || x <= last.x) {
                let cell = buffer[(x, y)].set_style(theme::SELECTED);
                line.push_str(cell.symbol());
                x += width(cell.symbol()).max(1) as u16;
            }
            lines.push(line.strip_prefix(CODE_BAR).unwrap_or(&line).trim_end().to_owned());
        }
        self.text = Some(lines.join("\n"));
    }

    /// The text to copy, once the button has been let go.
    pub fn after_draw(&mut self) -> Option<String> {
        if std::mem::take(&mut self.is_released) {
            self.text.take()
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use ratatui::style::Modifier;
    use ratatui::style::Style;

    use super::*;
    use crate::tui::components::testing::drawn;
    use crate::tui::components::testing::mouse;

    #[test]
    fn the_text_is_copied_once_after_the_button_is_let_go() {
        let mut selection = Selection::default();
        let draw = |selection: &mut Selection| {
            drawn(12, 2, |_, buffer| {
                buffer.set_string(0, 0, "  one two", Style::new());
                buffer.set_string(0, 1, "  │ code", Style::new());
                selection.draw(buffer);
            })
        };
        selection.mouse(mouse(MouseEventKind::Down(MouseButton::Left), Position::new(6, 0)));
        selection.mouse(mouse(MouseEventKind::Drag(MouseButton::Left), Position::new(7, 1)));
        let screen = draw(&mut selection);
        assert_eq!(
            [screen.style("one").1, screen.style("two").1],
            [Modifier::empty(), Modifier::REVERSED]
        );
        assert_eq!(selection.after_draw(), None);

        selection.mouse(mouse(MouseEventKind::Up(MouseButton::Left), Position::new(7, 1)));
        draw(&mut selection);
        assert_eq!(selection.after_draw().unwrap(), "two\ncode");
        draw(&mut selection);
        assert_eq!(selection.after_draw(), None);
    }
}
