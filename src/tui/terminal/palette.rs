//! Converts the style of a cell to colours that this terminal can show.

use std::env;

use ratatui::buffer::Cell;
use ratatui::style::{Color, Modifier};

use crate::config::Theme;
use crate::tui::render::marks::without_marks;
use crate::tui::render::theme::Tint;

/// The sequence that asks the terminal for its background colour. [`parse_background`] reads the answer.
pub const BACKGROUND_QUERY: &str = "\x1b]11;?\x1b\\";
pub const BACKGROUND_ANSWER: &[u8] = b"\x1b]11;";
/// The sequence that asks the terminal to report each switch between dark and light. [`parse_switch`] reads a report.
pub const REPORT_SWITCHES: &str = "\x1b[?2031h";
const DARK: Rgb = [0x1c, 0x1c, 0x1c];
const LIGHT: Rgb = [0xff, 0xff, 0xff];

pub type Rgb = [u8; 3];
/// The style of a cell: its foreground colour, its background colour, and modifiers such as bold.
pub type Pen = (Color, Color, Modifier);

#[derive(Clone, Copy)]
pub struct Palette {
    depth: Depth,
    /// The terminal's background colour, or `None` until the terminal has reported it. Some terminals never report it.
    background: Option<Rgb>,
    /// True if the tints depend on what the terminal reports. It is false if the settings name a theme, or if the
    /// terminal has too few colours for tints.
    follows_terminal: bool,
}

/// What a terminal says about its background.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BackgroundReport {
    Colour(Rgb),
    SwitchedToDark,
    SwitchedToLight,
}

#[derive(Clone, Copy, PartialEq)]
enum Depth {
    NoColour,
    Sixteen,
    Indexed,
    True,
}

impl Palette {
    pub fn from_environment(theme: Theme) -> Self {
        let variable = |name| env::var(name).unwrap_or_default();
        let term = variable("TERM");
        let depth = if !variable("NO_COLOR").is_empty() {
            Depth::NoColour
        } else if ["truecolor", "24bit"].contains(&variable("COLORTERM").as_str()) || term.ends_with("-direct") {
            Depth::True
        } else if ["256", "alacritty", "foot", "ghostty", "kitty", "wezterm"]
            .iter()
            .any(|word| term.contains(word))
        {
            Depth::Indexed
        } else {
            Depth::Sixteen
        };
        let background = match theme {
            Theme::Auto => None,
            Theme::Dark => Some(DARK),
            Theme::Light => Some(LIGHT),
        };
        Self {
            depth,
            background,
            follows_terminal: background.is_none() && matches!(depth, Depth::Indexed | Depth::True),
        }
    }

    pub fn follows_terminal(self) -> bool {
        self.follows_terminal
    }

    /// Adapts the tints to the report. Returns true if they have changed.
    ///
    /// A report of a switch does not name a colour. A typical colour is used until the terminal reports the real one.
    pub fn follow(&mut self, report: BackgroundReport) -> bool {
        let background = match report {
            BackgroundReport::Colour(colour) => colour,
            BackgroundReport::SwitchedToDark => DARK,
            BackgroundReport::SwitchedToLight => LIGHT,
        };
        self.follows_terminal && self.background.replace(background) != Some(background)
    }

    pub fn pen(self, cell: &Cell) -> Pen {
        let mut modifier = without_marks(cell.modifier);
        let (foreground, background) = match (Tint::of(cell.bg), self.depth) {
            (Some(tint), Depth::NoColour | Depth::Sixteen) => {
                if matches!(tint, Tint::AddedWord | Tint::RemovedWord) {
                    modifier.toggle(Modifier::REVERSED);
                }
                let foreground = match tint {
                    Tint::Band => cell.fg,
                    Tint::Added | Tint::AddedWord => Color::Green,
                    Tint::Removed | Tint::RemovedWord => Color::Red,
                };
                (foreground, Color::Reset)
            }
            // The terminal's background colour is unknown, so a dark background is used for this cell. The cell's text
            // must therefore be light, regardless of the terminal's own text colour.
            (Some(tint), _) if self.background.is_none() => (lightened(cell.fg), self.colour_of(tint)),
            (Some(tint), _) => (cell.fg, self.colour_of(tint)),
            (None, _) => (cell.fg, Color::Reset),
        };
        (
            if self.depth == Depth::NoColour {
                Color::Reset
            } else {
                foreground
            },
            background,
            modifier,
        )
    }

    fn colour_of(self, tint: Tint) -> Color {
        let background = self.background.unwrap_or(DARK);
        let [red, green, blue] = background.map(u32::from);
        let is_light = 299 * red + 587 * green + 114 * blue > 128_000;
        // `percent` says how much of `colour` is mixed into the background. A terminal with only 256 colours uses
        // `indexed` instead, which holds one colour for a dark background and one for a light background.
        let (colour, percent, indexed) = match tint {
            Tint::Band => ([128, 128, 128], 20, [236, 254]),
            Tint::Added => ([46, 190, 80], 17, [22, 194]),
            Tint::AddedWord => ([46, 190, 80], 40, [28, 157]),
            Tint::Removed => ([248, 70, 70], 17, [52, 224]),
            Tint::RemovedWord => ([248, 70, 70], 40, [88, 217]),
        };
        if self.depth == Depth::Indexed {
            return Color::Indexed(indexed[usize::from(is_light)]);
        }
        let mix = |part: usize| ((u32::from(background[part]) * (100 - percent) + colour[part] * percent) / 100) as u8;
        Color::Rgb(mix(0), mix(1), mix(2))
    }
}

fn lightened(colour: Color) -> Color {
    Color::Indexed(match colour {
        Color::Red => 210,
        Color::Green => 150,
        Color::Blue => 111,
        Color::Magenta => 183,
        Color::Cyan => 116,
        _ => 253,
    })
}

/// Parses an answer such as `rgb:1c1c/1c1c/1c1c`. Each part has one to four hexadecimal digits.
pub fn parse_background(answer: &[u8]) -> Option<Rgb> {
    let text = str::from_utf8(answer.strip_prefix(BACKGROUND_ANSWER)?).ok()?;
    let mut parts = text
        .split_once(':')?
        .1
        .trim_end_matches(['\x07', '\x1b', '\\'])
        .split('/');
    let mut part = || u8::from_str_radix(parts.next()?.repeat(2).get(..2)?, 16).ok();
    Some([part()?, part()?, part()?])
}

/// Parses the report that a terminal sends when it switches between dark and light.
pub fn parse_switch(sequence: &[u8]) -> Option<BackgroundReport> {
    match sequence {
        b"\x1b[?997;1n" => Some(BackgroundReport::SwitchedToDark),
        b"\x1b[?997;2n" => Some(BackgroundReport::SwitchedToLight),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_changed_word_stands_out_at_every_depth() {
        let pen = |depth, background, tint: Tint| {
            let palette = Palette {
                depth,
                background,
                follows_terminal: true,
            };
            palette.pen(Cell::default().set_style(tint.style()))
        };
        let none = Modifier::empty();
        assert_eq!(
            pen(Depth::NoColour, None, Tint::AddedWord),
            (Color::Reset, Color::Reset, Modifier::REVERSED)
        );
        assert_eq!(
            pen(Depth::Sixteen, None, Tint::Removed),
            (Color::Red, Color::Reset, none)
        );
        assert_eq!(
            pen(Depth::Indexed, Some(LIGHT), Tint::Added),
            (Color::Reset, Color::Indexed(194), none)
        );
        assert_eq!(
            pen(Depth::Indexed, None, Tint::Added),
            (Color::Indexed(253), Color::Indexed(22), none)
        );
        assert_eq!(
            pen(Depth::True, Some([0; 3]), Tint::AddedWord).1,
            Color::Rgb(18, 76, 32)
        );
    }

    #[test]
    fn the_background_is_read_in_each_spelling() {
        assert_eq!(
            parse_background(b"\x1b]11;rgb:1c1c/fefe/0000\x1b\\"),
            Some([0x1c, 0xfe, 0])
        );
        assert_eq!(
            parse_background(b"\x1b]11;rgba:f/80/123/ffff\x07"),
            Some([0xff, 0x80, 0x12])
        );
        assert_eq!(parse_background(b"\x1b]11;rgb://\x07"), None);
    }
}
