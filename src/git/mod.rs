//! Git.

mod changes;
mod checkout;
pub mod programs;
mod run;
pub mod worktree;

pub use changes::{changed_files, diff, last_commit};
pub use checkout::{branch, main_checkout};
pub use run::version;
