//! Turning text into rows for the screen, at a cost that follows what is in view.

mod ansi;
mod diff;
mod document;
pub mod highlight;
mod markdown;
mod scroller;
mod split;
mod table;
mod wrap;

pub use ansi::without_escapes;
pub use document::{Document, Format, Section};
pub use scroller::{Block, Scroller};
pub use wrap::{Row, fit, glyph, width, wrap};
