//! One conversation as a state machine without I/O: input goes in, [`Changes`] come out.

mod agent_state;
mod changes;
mod form;
mod machine;
mod questions;
mod queue;
mod session;
mod spending;
#[cfg(test)]
mod tests;
mod transcript;

pub use agent_state::SessionConfig;
pub use changes::{Changes, Effect};
pub use machine::Conversation;
pub use queue::Queue;
