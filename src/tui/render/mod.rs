//! Turns text into rows for the screen. The cost depends on how much is visible, not on the length of the text.

mod ansi;
pub mod call;
mod diff;
mod diff_lines;
mod document;
pub mod draw;
pub mod entry;
mod glyph;
pub mod highlight;
mod markdown;
pub mod marks;
mod scroller;
mod split;
mod table;
pub mod theme;
mod wrap;

pub use diff_lines::{DiffLines, LineInfo};
pub use document::{Document, Format, Section};
pub use glyph::{TAB_WIDTH, glyph, is_disputed, width};
pub use scroller::{Anchor, Block, Direction, Scroller, Viewport, WHEEL_ROWS};
pub use wrap::{Row, fit, indent, spans_width};
