//! The work that follows from a change of state: database writes, events, and the agents' processes.

pub mod agents;
pub mod check;
pub mod checkpoints;
pub mod critique;
pub mod failures;
pub mod flush;
pub mod folders;
pub mod handle;
pub mod limit_question;
pub mod limits;
pub mod moves;
mod plan_mode;
pub mod queue_block;
pub mod readiness;
pub mod shell;
pub mod sleep;
pub mod stay_awake;
pub mod tasks;
pub mod trust;
pub mod until;
pub mod wake_up;
