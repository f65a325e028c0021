//! Handles `/worktree` and `/land`.

mod consent;
mod dispatch;
mod land;
mod landing_text;
mod location;
mod obstacles;
mod open;
mod remove;
mod setup;

pub use dispatch::{run_command, take_step};
pub use land::ask_to_land;
pub use remove::remove;
