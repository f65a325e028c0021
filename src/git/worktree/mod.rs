//! Worktrees, from their making to their landing. Git itself does all that git can.

mod add;
mod base;
mod copies;
pub mod landing;
mod list;
mod notes;
mod removal;
mod state;

pub use add::{Resolved, WorktreePlan, add, has_branch, plan};
pub use base::base_branch;
pub use copies::{copy, wanted_copies};
pub use list::{Worktree, list};
pub use notes::WorktreeNotes;
pub use removal::{delete_branch, files_lost_on_removal, remove};
pub use state::{describe_state, merged_branch};
