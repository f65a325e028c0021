//! Finds the files that an undo must not delete or overwrite, because nothing else would have their contents.
//!
//! A checkpoint has no copy of an ignored or a large file. If a turn moves or compresses such a file, the result looks like a
//! new file. For example, `mv api server` can turn the ignored `api/.env` into a new `server/.env`. Deleting that file would
//! leave no `.env` at all.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsStr;
use std::ops::RangeInclusive;
use std::path::Path;

use super::inspection::Omission;
use super::record::{FileChange, Move};
use super::snapshot::FileSnapshot;
use super::stat::{Identity, TurnStart};
use super::storage::ObjectId;
use crate::git::disk::FILE_LIMIT;
use crate::model::FilePath;

/// The files and folders that the snapshot before the turn did not copy, and that the turn then moved or deleted.
#[derive(Default)]
pub struct Vanished {
    /// The old paths of the files that are gone, and of the folders that are gone together with their parent.
    paths: Vec<FilePath>,
    /// The sizes of the ignored files that were deleted.
    deleted_sizes: Vec<u64>,
    /// The new paths of the ignored files and folders that were moved within the project.
    pub moved_ignored: Vec<FilePath>,
    /// The ignored files and folders that are gone from the project.
    pub deleted_ignored: Vec<FilePath>,
    /// True if something that was too large to copy is gone or has shrunk. Any new file could then hold its contents.
    has_lost_bulk: bool,
}

impl Vanished {
    pub fn find(project: &Path, before: &FileSnapshot, after: &FileSnapshot) -> Self {
        let mut vanished = Self::default();
        let mut gone = Vec::new();
        for (path, old) in &before.omitted {
            let is_bulk = old.reason != Omission::Ignored || old.size > FILE_LIMIT;
            if after.omitted.get(path).is_some_and(|new| new.stamp == old.stamp) {
                continue;
            }
            match project.join(path.as_path()).symlink_metadata() {
                Ok(now) if old.size > 0 && now.len() < old.size => vanished.has_lost_bulk |= is_bulk,
                Ok(_) => {}
                Err(_) => gone.push((path, old, is_bulk)),
            }
        }
        if gone.is_empty() {
            return vanished;
        }
        let mut places = HashMap::new();
        places.extend(after.files().map(|(file, _)| (file.identity, &file.cached.path)));
        places.extend(after.folders.iter().map(|(path, folder)| (folder.identity, path)));
        places.extend(after.omitted.iter().map(|(path, omitted)| (omitted.identity, path)));
        for (path, old, is_bulk) in gone {
            let parent = project.join(path.as_path().parent().unwrap_or(Path::new("")));
            if old.size > 0 || !parent.is_dir() {
                vanished.paths.push(path.clone());
            }
            let new_path = places.get(&old.identity);
            vanished.has_lost_bulk |= is_bulk && new_path.is_none();
            if old.reason == Omission::Ignored {
                match new_path {
                    Some(new_path) => vanished.moved_ignored.push((*new_path).clone()),
                    None => {
                        vanished.deleted_ignored.push(path.clone());
                        vanished.deleted_sizes.push(old.size);
                    }
                }
            }
        }
        vanished.moved_ignored.sort();
        vanished.deleted_ignored.sort();
        vanished.deleted_sizes.sort();
        vanished
    }

    /// Returns true if the turn removed data that is not saved in any checkpoint.
    pub fn has_lost_data(&self) -> bool {
        self.has_lost_bulk || !self.deleted_ignored.is_empty()
    }
}

/// Returns true if the path has the extension of an archive. An archive may be the last copy of any file that was
/// deleted after the archive was made.
pub fn is_archive(path: &FilePath) -> bool {
    const EXTENSIONS: [&str; 9] = ["7z", "bz2", "gz", "rar", "tar", "tgz", "xz", "zip", "zst"];
    let extension = path.as_path().extension();
    extension.is_some_and(|extension| EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)))
}

/// Returns the sizes that a file of `size` bytes could have had before a small edit.
fn similar_sizes(size: u32) -> RangeInclusive<u64> {
    let size = u64::from(size);
    size - size / 4..=size + size / 4
}

/// The origins of the contents of the changed files.
#[derive(Default)]
pub struct Origins {
    /// The files whose contents came, or may have come, from a file that the checkpoint has no copy of.
    pub last_copies: Vec<FilePath>,
    /// The files whose contents came from another file of the checkpoint.
    pub moves: Vec<Move>,
}

pub struct OriginFinder<'a> {
    project: &'a Path,
    start: TurnStart,
    vanished: &'a Vanished,
    vanished_names: HashSet<&'a OsStr>,
    omitted: HashSet<Identity>,
    /// The files from before the turn that no longer have the same contents at the same path.
    sources_by_identity: HashMap<Identity, &'a FilePath>,
    sources_by_contents: HashMap<ObjectId, &'a FilePath>,
    /// The files from before the turn that the turn deleted, by their size.
    sources_by_size: BTreeMap<u64, &'a FilePath>,
    before: &'a FileSnapshot,
}

enum Origin<'a> {
    /// The turn wrote these contents, or copied them from a file that is still there.
    Written,
    MovedFrom(&'a FilePath),
    Unknown,
}

impl<'a> OriginFinder<'a> {
    pub fn new(
        project: &'a Path,
        start: TurnStart,
        before: &'a FileSnapshot,
        after: &FileSnapshot,
        vanished: &'a Vanished,
    ) -> Self {
        let mut sources_by_identity = HashMap::new();
        let mut sources_by_contents = HashMap::new();
        let mut sources_by_size = BTreeMap::new();
        for (file, version) in before.files() {
            let now = after.version(&file.cached.path);
            if now.is_none() {
                sources_by_size.insert(version.size.into(), &file.cached.path);
            }
            if now.is_none_or(|now| now.id != version.id) {
                sources_by_identity.insert(file.identity, &file.cached.path);
                sources_by_contents.insert(version.id, &file.cached.path);
            }
        }
        let vanished_names = vanished.paths.iter().filter_map(|path| path.as_path().file_name());
        Self {
            project,
            start,
            vanished,
            vanished_names: vanished_names.collect(),
            omitted: before.omitted.values().map(|omitted| omitted.identity).collect(),
            sources_by_identity,
            sources_by_contents,
            sources_by_size,
            before,
        }
    }

    pub fn find(&self, changes: &[FileChange]) -> Origins {
        let mut origins = Origins::default();
        let mut known_contents = None;
        for change in changes {
            let mut is_known = |id| {
                let all_contents = || {
                    self.before
                        .files()
                        .map(|(_, version)| version.id)
                        .collect::<HashSet<_>>()
                };
                known_contents.get_or_insert_with(all_contents).contains(&id)
            };
            match self.origin_of(change, &mut is_known) {
                Origin::Written => {}
                Origin::MovedFrom(from) => origins.moves.push(Move {
                    from: from.clone(),
                    to: change.path.clone(),
                }),
                Origin::Unknown => origins.last_copies.push(change.path.clone()),
            }
        }
        origins
    }

    fn origin_of(&self, change: &FileChange, is_known: &mut impl FnMut(ObjectId) -> bool) -> Origin<'a> {
        let Some(version) = change.after else {
            return Origin::Written;
        };
        let Ok(found) = self.project.join(change.path.as_path()).symlink_metadata() else {
            return Origin::Written;
        };
        let identity = Identity::of(&found);
        let is_same_file = self
            .before
            .file(&change.path)
            .is_some_and(|file| file.identity == identity);
        if !is_same_file && let Some(from) = self.sources_by_identity.get(&identity) {
            return Origin::MovedFrom(from);
        }
        let is_new = change.before.is_none();
        // `cp -r api server && rm -r api` gives the files new timestamps, but the files keep their names. So a new file
        // may be a last copy if its path has the name of a vanished file or folder.
        let has_vanished_name = change
            .path
            .as_path()
            .iter()
            .any(|name| self.vanished_names.contains(name));
        let was_created_earlier = found.created().is_ok_and(|time| self.start.is_after(time));
        if self.omitted.contains(&identity) || (was_created_earlier && !is_same_file) || (is_new && has_vanished_name) {
            return Origin::Unknown;
        }
        if let Some(from) = self.sources_by_contents.get(&version.id) {
            return Origin::MovedFrom(from);
        }
        // A move from another disk creates a new file that has the old modification time. `gzip` also keeps that time.
        // So a file with an old time may be a last copy, unless the snapshot has its contents.
        let was_modified_earlier = found.modified().is_ok_and(|time| self.start.is_after(time));
        if (was_modified_earlier && !is_known(version.id))
            || (self.vanished.has_lost_data() && is_archive(&change.path))
        {
            return Origin::Unknown;
        }
        if !is_new {
            return Origin::Written;
        }
        // After `cp a b && rm a`, or after a move followed by `sed -i`, only a similar size suggests that the new file
        // came from a deleted file.
        let sizes = similar_sizes(version.size);
        let deleted = &self.vanished.deleted_sizes;
        let nearest_deleted = deleted.get(deleted.partition_point(|size| size < sizes.start()));
        if self.vanished.has_lost_bulk || nearest_deleted.is_some_and(|size| *size > 0 && sizes.contains(size)) {
            return Origin::Unknown;
        }
        let similar = self.sources_by_size.range(sizes);
        match similar.min_by_key(|(size, _)| size.abs_diff(version.size.into())) {
            Some((_, from)) => Origin::MovedFrom(from),
            None => Origin::Written,
        }
    }
}
