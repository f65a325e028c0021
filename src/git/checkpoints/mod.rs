//! The files before and after each turn, and putting them back. Nothing here writes into the repository.
//!
//! `snapshot` notes the files, and `turn` compares two snapshots. What changed becomes a `record` in a conversation's
//! `history`, with its bytes in the project's `storage`. `plan` works out what taking it back means for the files as they are
//! now, and `restore` does that, wholly or not at all. `tidy` bounds the storage.
//!
//! The caller sees to it that one thing at a time happens in a checkout.

mod diff;
mod history;
mod listing;
mod plan;
mod record;
mod restore;
mod snapshot;
mod snapshot_file;
mod storage;
#[cfg(test)]
mod tests;
mod tidy;
mod turn;

pub use diff::{ShownChange, diff};
pub use history::ChangeHistory;
pub use plan::{current_version, plan};
pub use record::{ChangeRecord, FileChange, RecordKind, RecordedTurn};
pub use restore::{mend, open, restore};
pub use storage::{Storage, Version, follow_rename};
pub use tidy::{forget, tidy};
pub use turn::{OpenTurn, warm_up};
