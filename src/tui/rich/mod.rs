//! Turning text into rows for the screen, at a cost that follows what is in view.

mod ansi;
mod diff;
mod document;
mod glyph;
pub mod highlight;
mod markdown;
mod scroller;
mod split;
mod table;
mod wrap;

pub use ansi::without_escapes;
pub use document::{Document, Format, Section};
pub use glyph::{glyph, is_disputed, width};
pub use scroller::{Block, Scroller};
pub use wrap::{Row, fit, spans_width, wrap};
