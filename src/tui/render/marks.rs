//! What a selection needs to know of a cell to copy text as it was written. These are spare bits of a cell's
//! modifier, so they travel with its style, and they show nothing.

use ratatui::style::Modifier;

/// The cell is no part of the text.
pub const GUTTER: Modifier = Modifier::from_bits_retain(1 << 12);
/// The line goes on here from the row above.
pub const WRAPPED: Modifier = Modifier::from_bits_retain(1 << 13);
/// With `WRAPPED`: it was broken at a space.
pub const AFTER_SPACE: Modifier = Modifier::from_bits_retain(1 << 14);
/// One of the cells that show a tab.
pub const TAB: Modifier = Modifier::from_bits_retain(1 << 15);

pub fn without_marks(modifier: Modifier) -> Modifier {
    modifier & Modifier::all()
}
