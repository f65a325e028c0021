//! Handles `/worktree`, `/task` and `/land`.

mod check;
mod commit;
mod commit_offer;
mod consent;
mod dispatch;
mod gh;
mod land;
mod landing_text;
mod location;
mod obstacles;
mod offer;
mod open;
mod pull_request;
mod remove;
mod report;
mod running;
mod setup;
mod task;
mod task_questions;
pub mod unattended;

pub use dispatch::{run_command, run_task, take_step};
pub use land::ask_to_land;
pub use location::Location;
pub use offer::check_offer;
pub use remove::remove;
