//! Selecting what is on screen with the mouse, since the terminal cannot while Friday has the wheel.

use ratatui::buffer::Buffer;
use ratatui::layout::Position;

use super::rich::width;
use super::theme;

/// Every row of the transcript has a margin this wide, and code has a bar after it.
const MARGIN: u16 = 2;
const CODE_BAR: &str = "│ ";

pub struct Selection {
    pub from: Position,
    pub to: Position,
    /// The button was let go, and the text has yet to be copied.
    pub is_released: bool,
}

impl Selection {
    /// Marks the selected cells, and returns their text.
    pub fn mark(&self, buffer: &mut Buffer) -> String {
        let mut ends = [self.from, self.to];
        ends.sort_by_key(|end| (end.y, end.x));
        let ([first, last], area) = (ends, buffer.area);
        let mut lines = Vec::new();
        for y in (first.y..area.bottom()).take_while(|y| *y <= last.y) {
            let (mut x, mut line) = (if y == first.y { first.x } else { MARGIN }, String::new());
            while x < area.right() && (y < last.y || x <= last.x) {
                let cell = buffer[(x, y)].set_style(theme::SELECTED);
                line.push_str(cell.symbol());
                x += width(cell.symbol()).max(1) as u16;
            }
            lines.push(line.strip_prefix(CODE_BAR).unwrap_or(&line).trim_end().to_owned());
        }
        lines.join("\n")
    }
}
