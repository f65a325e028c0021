//! Making, landing and removing worktrees, and pushing their branches for pull requests.
//!
//! Three rules keep a landing from losing work:
//!
//! 1. A branch is merged only if its base really contains its changes. `merged` decides this by comparing trees,
//!    and if in doubt, the branch is not merged.
//! 2. A landing gives the base the same files that merging the branch's own commits would. `merge` computes those
//!    files, and `rebase` moves the branch only to a commit that has them.
//! 3. Friday deletes only branches that it created, and reports the commit of each. Only `branches` deletes any.

mod add;
mod base;
mod branches;
mod commit;
mod comparison;
mod copies;
mod history;
mod in_the_way;
mod landing;
mod last_push;
mod list;
mod merge;
mod merged;
mod naming;
mod notes;
mod obstacle;
mod proposal;
mod push;
mod readiness;
mod rebase;
mod reflog;
mod remote;
mod removal;
mod rewrite;
mod stack;
mod state;
mod submodules;
#[cfg(test)]
mod tests;
mod writable;

pub use add::{Resolved, WorktreePlan, add, has_branch, plan, plan_with_label};
pub use base::base_for_tasks;
pub use branches::{DeletedBranch, MergedBranch, delete_merged_branch, merged_branch};
pub use commit::{Committable, FinishedCommit, StagedCommit, UncommittedChanges};
pub use comparison::{BranchStart, branch_start};
pub use copies::{WantedCopies, copy, wanted_copies};
pub use landing::{BranchFate, Landing};
pub use list::{Worktree, check_same_repository, list};
pub use merged::{Changes, PastMerge};
pub use naming::unused_branch_name;
pub use notes::WorktreeNotes;
pub use obstacle::{LandingError, Obstacle, Resolution};
pub use push::{FeatureBranch, NewFiles, Push};
pub use readiness::readiness;
pub use rebase::{Method, abort_rebase};
pub use removal::{files_lost_on_removal, remove};
pub use state::describe_state;
