//! Text for Telegram. It is built as styled runs, and becomes HTML only once it is split, so
//! every message is valid by itself.

mod html;
mod markdown;
mod split;
mod style;
#[cfg(test)]
mod tests;
mod text;

pub use html::{escape, strip_tags};
pub use markdown::{from_markdown, push_markdown};
pub use split::split;
pub use style::Style;
pub use text::Text;
