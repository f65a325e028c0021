//! Turning text into rows for the screen, at a cost that follows what is in view.

mod diff;
mod document;
mod scroller;
mod split;
mod wrap;

pub use document::{Document, Format, Section};
pub use scroller::{Block, Scroller};
pub use wrap::{Row, fit, glyph, width, wrap};
