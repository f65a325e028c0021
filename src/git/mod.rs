//! Everything that Friday does with git: diffs, checkpoints for undo, and worktrees.

mod check_result;
mod checkout;
pub mod checkpoints;
mod disk;
mod ignored;
mod memo;
mod operation;
mod patch;
mod patch_list;
mod patch_parser;
mod preview;
pub mod programs;
mod renames;
pub mod review;
mod run;
mod staged;
pub mod unshown;
mod untracked;
mod working_tree;
pub mod worktree;

pub use check_result::CheckResult;
pub use checkout::{
    branch, checkout_name, checkout_top, in_main_checkout, main_checkout, read_small_file, shown_branch,
};
pub use ignored::{is_ignored_file, is_ignored_folder};
pub use memo::Memo;
pub use operation::unfinished_command;
pub use preview::{changed_files, last_commit, status_report};
pub use run::{PreparedCommand, version};
pub use working_tree::WorkingTree;
