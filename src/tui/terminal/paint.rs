//! Converts the cells of a frame to the bytes that show them. This is the only place where a cell's text is written for
//! the terminal. The text is sanitized here, so that it cannot send commands to the terminal.

use std::fmt::Write as _;

use ratatui::buffer::{Buffer, Cell};
use ratatui::style::{Color, Modifier};

use super::palette::{Palette, Pen};
use crate::tui::render::{is_disputed, width};
use crate::util::text::one_line;

const ATTRIBUTES: [(Modifier, u8); 6] = [
    (Modifier::BOLD, 1),
    (Modifier::DIM, 2),
    (Modifier::ITALIC, 3),
    (Modifier::UNDERLINED, 4),
    (Modifier::REVERSED, 7),
    (Modifier::CROSSED_OUT, 9),
];

struct Painter<'a> {
    out: &'a mut String,
    palette: Palette,
    pen: Option<Pen>,
}

/// Appends to `out` the bytes that change the screen from `old` to `new`. Both buffers must cover the same area.
pub fn changes(old: &Buffer, new: &Buffer, palette: Palette, out: &mut String) {
    let mut painter = Painter {
        out,
        palette,
        pen: None,
    };
    let columns = usize::from(new.area.width).max(1);
    let rows = old.content.chunks(columns).zip(new.content.chunks(columns));
    for ((old, new), y) in rows.zip(usize::from(new.area.y)..) {
        if old == new {
            continue;
        }
        if old.iter().chain(new).any(|cell| is_disputed(cell.symbol())) {
            painter.whole_row(y, new);
        } else {
            painter.changed_cells(y, old, new);
        }
    }
}

/// Returns each cell that starts a glyph, with its column.
fn glyphs(row: &[Cell]) -> impl Iterator<Item = (usize, &Cell)> {
    let next = |x: &usize| Some(x + width(row.get(*x)?.symbol()).max(1));
    std::iter::successors(Some(0), next).map_while(|x| Some((x, row.get(x)?)))
}

impl Painter<'_> {
    fn changed_cells(&mut self, y: usize, old: &[Cell], new: &[Cell]) {
        let mut cursor = None;
        let mut stale_until = 0;
        for (x, cell) in glyphs(new) {
            if old[x] == *cell && x >= stale_until {
                continue;
            }
            let end = new.len().min(x + width(cell.symbol()));
            // Drawing over any part of a wide glyph erases the whole glyph. So the cells up to the end of that old
            // glyph must be drawn again, even if they have not changed.
            stale_until = (x..end)
                .map(|x| x + width(old[x].symbol()))
                .fold(stale_until, usize::max);
            if end > x + 1 && cell.symbol().chars().nth(1).is_some() {
                // Some terminals draw a wide glyph that has several code points, such as an emoji, in one cell instead
                // of two. Overwrite the second cell first, so that no old text remains there.
                self.move_to(x + 1, y);
                self.put(&new[x + 1]);
                cursor = None;
            }
            if cursor != Some(x) {
                self.move_to(x, y);
            }
            self.put(cell);
            // Terminals disagree on the width of emoji, so the cursor is positioned explicitly after any character that
            // may be an emoji.
            cursor = (cell.symbol().is_ascii() || cell.symbol() == "─").then_some(x + 1);
        }
    }

    /// Writes a whole row as continuous text, as `cat` does, so that each terminal can space the letters in its own
    /// way. The cursor is positioned only after a gap and at a border.
    fn whole_row(&mut self, y: usize, row: &[Cell]) {
        self.move_to(0, y);
        self.out.push_str("\x1b[0m\x1b[2K");
        self.pen = None;
        let mut spaces = 0;
        for (x, cell) in glyphs(row) {
            let is_space = cell.symbol() == " ";
            if (spaces >= 2 && !is_space) || cell.symbol() == "│" {
                self.move_to(x, y);
            }
            self.put(cell);
            spaces = if is_space { spaces + 1 } else { 0 };
        }
    }

    fn move_to(&mut self, x: usize, y: usize) {
        _ = write!(self.out, "\x1b[{};{}H", y + 1, x + 1);
    }

    fn put(&mut self, cell: &Cell) {
        let pen @ (foreground, background, modifier) = self.palette.pen(cell);
        if self.pen.replace(pen) != Some(pen) {
            self.out.push_str("\x1b[0");
            for (_, code) in ATTRIBUTES.iter().filter(|(attribute, _)| modifier.contains(*attribute)) {
                _ = write!(self.out, ";{code}");
            }
            select_colour(self.out, foreground, 30);
            select_colour(self.out, background, 40);
            self.out.push('m');
        }
        match cell.symbol().as_bytes() {
            [b' '..=b'~'] => self.out.push_str(cell.symbol()),
            _ => self.out.push_str(&one_line(cell.symbol())),
        }
    }
}

/// Appends the code that selects a colour. The sixteen named colours get their classic codes, which every terminal
/// knows.
fn select_colour(out: &mut String, colour: Color, base: usize) {
    use Color::*;
    const DARK: [Color; 8] = [Black, Red, Green, Yellow, Blue, Magenta, Cyan, Gray];
    const BRIGHT: [Color; 8] = [
        DarkGray,
        LightRed,
        LightGreen,
        LightYellow,
        LightBlue,
        LightMagenta,
        LightCyan,
        White,
    ];
    let index = match colour {
        Reset => return,
        Rgb(red, green, blue) => return out.push_str(&format!(";{};2;{red};{green};{blue}", base + 8)),
        Indexed(index) => usize::from(index),
        named => DARK
            .iter()
            .chain(&BRIGHT)
            .position(|known| *known == named)
            .unwrap_or_default(),
    };
    _ = match index {
        0..8 => write!(out, ";{}", base + index),
        8..16 => write!(out, ";{}", base + 52 + index),
        _ => write!(out, ";{};5;{index}", base + 8),
    };
}
