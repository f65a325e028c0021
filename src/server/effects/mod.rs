//! The work that follows from a change of state: database writes, events, and the agents' processes.

pub mod agents;
pub mod checkpoints;
pub mod failures;
pub mod flush;
pub mod folders;
pub mod handle;
pub mod moves;
pub mod pause;
mod plan_mode;
pub mod shell;
pub mod sleep;
pub mod tasks;
pub mod trust;
