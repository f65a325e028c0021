//! Handles `/worktree`, `/task` and `/land`.

mod consent;
mod dispatch;
mod land;
mod landing_text;
mod location;
mod obstacles;
mod open;
mod remove;
mod setup;
mod task;
mod task_questions;
pub mod unattended;

pub use dispatch::{run_command, run_task, take_step};
pub use land::ask_to_land;
pub use location::Location;
pub use remove::remove;
