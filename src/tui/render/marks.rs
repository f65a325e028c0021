//! Invisible marks on screen cells, which let a mouse selection copy text as it was written. The marks use spare bits
//! of a cell's modifier, so they are copied together with the cell's style.

use ratatui::style::Modifier;

/// Marks a cell that is decoration or padding, and is not copied.
pub const GUTTER: Modifier = Modifier::from_bits_retain(1 << 12);
/// Marks the cell at which a wrapped line continues from the row above.
pub const WRAPPED: Modifier = Modifier::from_bits_retain(1 << 13);
/// Marks a `WRAPPED` cell whose line was broken at a space, so that copying can restore the space.
pub const AFTER_SPACE: Modifier = Modifier::from_bits_retain(1 << 14);
/// Marks a cell drawn for a tab character, so that copying can restore it.
pub const TAB: Modifier = Modifier::from_bits_retain(1 << 15);

pub fn without_marks(modifier: Modifier) -> Modifier {
    modifier & Modifier::all()
}
