//! Parses the Markdown that agents write.

mod code;
mod literal;
mod parse;

pub use code::{CodeBlock, code_blocks};
pub use parse::{next_marker, render};
