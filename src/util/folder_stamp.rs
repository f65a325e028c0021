//! Detects changes in a folder without git, from the names, sizes and times of its files.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use ignore::WalkBuilder;

/// The largest number of files and folders that are looked at.
const MOST_ENTRIES: usize = 50_000;

/// Returns a text that changes when a file in `dir` is written, added or removed. Returns `None` if the folder is too
/// large, or if a part of it cannot be read.
pub fn folder_stamp(dir: &Path) -> Option<String> {
    let walk = WalkBuilder::new(dir)
        .standard_filters(false)
        .sort_by_file_name(Ord::cmp)
        .build();
    let mut hasher = DefaultHasher::new();
    for (index, entry) in walk.enumerate() {
        let entry = entry.ok().filter(|_| index < MOST_ENTRIES)?;
        let metadata = entry.metadata().ok()?;
        entry.path().hash(&mut hasher);
        if !metadata.is_dir() {
            (metadata.len(), metadata.ctime(), metadata.ctime_nsec()).hash(&mut hasher);
        }
    }
    Some(format!("{:016x}", hasher.finish()))
}
