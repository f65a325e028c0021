//! Formats text for Telegram. Text is built from pieces that each have one style. It is converted to HTML only after it
//! has been split into messages, so that no HTML tag is left open at the end of a message.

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
