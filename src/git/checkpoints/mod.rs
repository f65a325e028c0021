//! Checkpoints: what each turn did to a project's files, and how to undo it.
//!
//! Recording a turn:
//! - `snapshot` records the files before and after the turn. `copies` saves the contents that git does not have.
//! - `turn` compares the two snapshots, and writes a `record` into the conversation's `history`.
//! - `authorship` decides which of the changes are the turn's own work.
//! - `last_copies` finds the files that an undo must keep, because nothing else has their contents.
//! - `uncovered` finds the changes that a checkpoint cannot cover, so that Friday can name them.
//!
//! Undoing a turn:
//! - `selection` chooses the changes to undo, and `plan` works out what that means for the files as they are now.
//! - `restore` carries out the plan, either completely or not at all.
//!
//! `storage` holds the copies and records of one project, `usage` counts their size, and `garbage` keeps it within a limit.
//!
//! The caller must make sure that only one of these things happens in a checkout at a time.

mod authorship;
mod copies;
mod diff;
mod gaps;
mod garbage;
mod history;
mod index;
mod inspection;
mod last_copies;
mod listing;
mod plan;
mod record;
mod restore;
mod selection;
mod snapshot;
mod snapshot_file;
mod spelling;
mod stat;
mod storage;
#[cfg(test)]
mod tests;
mod turn;
mod uncovered;
mod usage;

pub use authorship::TurnActivity;
pub use diff::{ShownChange, diff};
pub use garbage::{collect_garbage, forget};
pub use history::{ChangeHistory, RecordedTurnRef};
pub use index::staged_since_head;
pub use plan::{current_version, plan};
pub use record::{ChangeRecord, FileChange, RecordKind, RecordedTurn};
pub use restore::{open, recover, restore};
pub use selection::{UndoPlan, no_longer_ignored, plan_undo};
pub use storage::{Storage, Version, follow_rename};
pub use turn::{OpenTurn, StartingPoint, warm_up};
