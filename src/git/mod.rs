//! Git.

mod checkout;
pub mod checkpoints;
mod disk;
mod ignored;
mod patch;
mod preview;
pub mod programs;
pub mod review;
mod run;
pub mod worktree;

pub use checkout::{branch, checkout_top, in_main_checkout, main_checkout};
pub use preview::{changed_files, last_commit};
pub use run::version;
