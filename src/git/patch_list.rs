//! Collects the patches of one diff, and limits how much of them is kept in memory.

use super::patch::Patch;
use super::renames::join_renames;

/// The most bytes that are shown of one file's diff.
const FILE_BYTES: usize = 1 << 20;
/// The most bytes that are shown of all diffs together.
const TOTAL_BYTES: usize = 32 << 20;
/// The most bytes of new and deleted files that are searched for renames. Beyond this limit, a large file is only
/// recognized as renamed if its contents are unchanged.
const SEARCHED_BYTES: usize = 64 << 20;

#[derive(Default)]
pub struct PatchList {
    changed: Vec<Patch>,
    shown_bytes: usize,
    /// The patches of new and deleted files. They are kept apart, because any two of them may turn out to be a rename.
    new_or_deleted: Vec<Patch>,
    searched_bytes: usize,
}

impl PatchList {
    pub fn add(&mut self, mut patch: Patch) {
        if !patch.is_new_or_deleted() {
            return self.show(patch);
        }
        if self.searched_bytes + patch.hunks.len() > SEARCHED_BYTES {
            // Large files can use up all of `SEARCHED_BYTES`. Allow some extra bytes, so that renames of small files
            // can still be detected.
            let room = (SEARCHED_BYTES + TOTAL_BYTES).saturating_sub(self.searched_bytes);
            patch.cut(room.min(FILE_BYTES));
        }
        self.searched_bytes += patch.hunks.len();
        self.new_or_deleted.push(patch);
    }

    /// Returns the patches in the order of their paths. A renamed file has one patch, under its new name.
    pub fn finish(mut self) -> Vec<Patch> {
        for patch in join_renames(std::mem::take(&mut self.new_or_deleted)) {
            self.show(patch);
        }
        self.changed.sort_by(|one, other| one.path.cmp(&other.path));
        self.changed
    }

    fn show(&mut self, mut patch: Patch) {
        if patch.renamed_from.is_none() && patch.old == patch.new && patch.hunks.is_empty() {
            return;
        }
        patch.cut(FILE_BYTES.min(TOTAL_BYTES.saturating_sub(self.shown_bytes)));
        self.shown_bytes += patch.hunks.len();
        self.changed.push(patch);
    }
}
