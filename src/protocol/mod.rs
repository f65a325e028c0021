//! What front ends and the core say to each other.

pub mod command;
mod event;
mod request;

pub use event::*;
pub use request::*;

/// Raise this with every change to the types of this module.
pub const REVISION: u32 = 2;

pub const PROMPT_LIMIT: usize = 1 << 20;
pub const QUEUE_LIMIT: usize = 100;

/// Why a prompt is too long to take, if it is.
pub fn oversized(prompt: &str) -> Option<String> {
    (prompt.len() > PROMPT_LIMIT)
        .then(|| "The prompt is over the limit of 1 MiB. Put the text in a file and name that.".to_owned())
}
