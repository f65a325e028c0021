//! Formats text for Telegram. Text is built from styled runs, and becomes HTML only after it has been split into
//! messages. That way, no tag is left open at the end of a message.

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
