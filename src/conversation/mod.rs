//! One conversation as a state machine without I/O: input goes in, [`Changes`] come out.
//!
//! `machine` holds the parts. The rules are free functions: `events` for the agent, `answers` and `shell` for the user, and
//! beneath those `turns`, then `steers`.

mod agent_state;
pub mod answers;
mod changes;
pub mod events;
mod form;
mod machine;
mod questions;
mod queue;
mod restore;
mod session;
pub mod shell;
mod spending;
mod steering;
mod steers;
#[cfg(test)]
mod tests;
pub mod timers;
mod transcript;
pub mod turns;

pub use agent_state::SessionConfig;
pub use changes::{Changes, Effect};
pub use machine::Conversation;
pub use queue::Queue;
pub use restore::restore;
