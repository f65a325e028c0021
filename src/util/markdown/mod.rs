//! Markdown, as agents write it.

mod literal;
mod parse;

pub use parse::{events, next_marker};
