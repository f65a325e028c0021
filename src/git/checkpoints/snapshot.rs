//! Records the state of a project's files at one moment, so that each of them can be restored later.

use std::collections::{HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::thread;

use anyhow::Result;

use super::copies;
use super::index::IndexListing;
use super::inspection::{Inspection, Omission, Omitted, SeenFile, SeenFolder, UnreadFile};
use super::listing::{self, Listing};
use super::snapshot_file::{self, CachedFile, CachedSnapshot};
use super::spelling::Spelling;
use super::stat::{Identity, stamp};
use super::storage::{SNAPSHOT, Storage, Version};
use super::usage;
use crate::git::disk::{Disk, OnDisk};
use crate::git::ignored;
use crate::model::FilePath;
use crate::util::files::{Durability, children, write_private};
use crate::util::process::{in_parallel, joined};
use crate::util::time::Timestamp;

pub struct FileSnapshot {
    /// The commit that is checked out. It is empty before the first commit.
    pub head: String,
    pub index: IndexListing,
    /// Ordered by path.
    files: Vec<SeenFile>,
    /// The folders that hold the files.
    pub folders: HashMap<FilePath, SeenFolder>,
    /// The files and folders that exist, but whose contents the snapshot does not know.
    pub omitted: HashMap<FilePath, Omitted>,
}

impl FileSnapshot {
    pub fn take(storage: &Storage) -> Result<Self> {
        let began = Timestamp::now();
        let git = storage.git();
        let (listing, ignored, known) = thread::scope(|scope| {
            let listing = scope.spawn(|| listing::files(git));
            let ignored = scope.spawn(|| ignored::all(git));
            let known = KnownFiles::load(storage);
            (joined(listing), joined(ignored), known)
        });
        let Listing { mut paths, index } = listing?;
        let mut ignored: Vec<_> = ignored?.iter().map(|path| FilePath::without_slash(&path.0)).collect();
        let mut spelling = Spelling::new(storage.project());
        if spelling.ignores_case() {
            for path in paths.iter_mut().chain(&mut ignored) {
                *path = spelling.on_disk(path);
            }
        }
        paths.sort();
        paths.dedup();

        let mut snapshot = Self {
            head: known.head,
            index,
            files: Vec::with_capacity(paths.len()),
            folders: HashMap::new(),
            omitted: HashMap::new(),
        };
        snapshot.add(in_parallel(&ignored, |paths| omit(storage, paths, Omission::Ignored)));
        let unread = snapshot.add(in_parallel(&paths, |paths| inspect(storage, &known.files, paths)));
        let is_cache_current = !known.has_head_moved && unread.is_empty() && snapshot.files.len() == known.files.len();
        snapshot.add(copies::read_all(storage, &snapshot.head, unread, began)?);
        if !is_cache_current {
            snapshot
                .files
                .sort_by(|one, other| one.cached.path.cmp(&other.cached.path));
            let bytes = snapshot_file::encode(&snapshot.head, snapshot.files.iter().map(|file| &file.cached));
            let cache = storage.dir().join(SNAPSHOT);
            let old_size = cache.metadata().map_or(0, |found| found.len());
            usage::add(storage.dir(), (bytes.len() as u64).saturating_sub(old_size));
            write_private(&cache, &bytes, Durability::Cached)?;
        }
        Ok(snapshot)
    }

    /// Adds the files that are in the snapshot `before` and that git now ignores, so that their changes can be undone
    /// too.
    pub fn add_newly_ignored(&mut self, storage: &Storage, before: &Self) -> Result<()> {
        let mut known = Vec::new();
        for (file, _) in before.files() {
            if self.omission(&file.cached.path) == Some(Omission::Ignored) {
                known.push(file.cached.clone());
            }
        }
        if known.is_empty() {
            return Ok(());
        }
        let paths: Vec<_> = known.iter().map(|file| file.path.clone()).collect();
        let mut spelling = Spelling::new(storage.project());
        let existing: Vec<_> = paths
            .iter()
            .filter(|path| spelling.on_disk(path) == **path)
            .cloned()
            .collect();
        let unread = self.add(inspect(storage, &known, &existing));
        self.add(copies::read_all(storage, &self.head, unread, Timestamp::now())?);
        self.files.sort_by(|one, other| one.cached.path.cmp(&other.cached.path));
        Ok(())
    }

    /// Adds `inspections` to the snapshot, and returns the files that still have to be read.
    fn add(&mut self, inspections: Vec<Inspection>) -> Vec<UnreadFile> {
        let mut unread = Vec::new();
        for inspection in inspections {
            match inspection {
                Inspection::File(file) => self.files.push(file),
                Inspection::Folder(path, folder) => _ = self.folders.insert(path, folder),
                Inspection::Omitted(path, omitted) => _ = self.omitted.insert(path, omitted),
                Inspection::Unread(file) => unread.push(file),
            }
        }
        unread
    }

    /// Returns the files whose contents the snapshot knows, ordered by path.
    pub fn files(&self) -> impl Iterator<Item = (&SeenFile, Version)> {
        self.files.iter().filter_map(|file| Some((file, file.cached.version?)))
    }

    pub fn file(&self, path: &FilePath) -> Option<&SeenFile> {
        let index = self.files.binary_search_by(|file| file.cached.path.cmp(path)).ok()?;
        self.files.get(index)
    }

    pub fn version(&self, path: &FilePath) -> Option<Version> {
        self.file(path)?.cached.version
    }

    /// Returns why the snapshot has no information about `path`. Returns `None` if the snapshot has the file, or knows
    /// that no such file exists.
    pub fn omission(&self, path: &FilePath) -> Option<Omission> {
        if self.version(path).is_some() {
            return None;
        }
        let mut candidates = [path.clone()].into_iter().chain(path.folders());
        candidates.find_map(|path| Some(self.omitted.get(&path)?.reason))
    }
}

/// The files of the previous snapshot. A file does not have to be read again if its metadata is unchanged.
struct KnownFiles {
    head: String,
    has_head_moved: bool,
    files: Vec<CachedFile>,
}

impl KnownFiles {
    fn load(storage: &Storage) -> Self {
        let head = storage.git().commit("HEAD").unwrap_or_default();
        let CachedSnapshot {
            head: old_head,
            mut files,
        } = snapshot_file::read(&storage.dir().join(SNAPSHOT));
        let has_head_moved = head != old_head;
        if has_head_moved {
            // Friday may have no copy of a file that matched the old commit. Such a file needs a copy if the new commit
            // has different contents. So forget the files that differ between the commits, to read them again.
            match listing::changed_between(storage.git(), &old_head, &head).map(HashSet::<_>::from_iter) {
                Ok(changed) => files.retain(|file| !changed.contains(&file.path)),
                Err(_) => files.clear(),
            }
        }
        Self {
            head,
            has_head_moved,
            files,
        }
    }
}

fn omit(storage: &Storage, paths: &[FilePath], reason: Omission) -> Vec<Inspection> {
    let mut inspections = Vec::new();
    for path in paths {
        if let Ok(found) = storage.project().join(path.as_path()).symlink_metadata() {
            inspections.push(Inspection::omitted(path, reason, &found));
        }
    }
    inspections
}

/// Looks at the metadata of `paths`, but reads no file.
fn inspect(storage: &Storage, known: &[CachedFile], paths: &[FilePath]) -> Vec<Inspection> {
    let mut disk = Disk::new(storage.project());
    let mut inspections = Vec::with_capacity(paths.len());
    for path in paths {
        match disk.find(path) {
            OnDisk::File(found) => match known.binary_search_by(|file| file.path.cmp(path)) {
                Ok(index) if known[index].stamp == stamp(&found) => {
                    Inspection::add_file(known[index].clone(), &found, &mut inspections);
                }
                _ => inspections.push(Inspection::Unread(UnreadFile::new(path, &found))),
            },
            OnDisk::TooLarge(found) => inspections.push(Inspection::omitted(path, Omission::Large, &found)),
            OnDisk::Folder => inspections.extend(inspect_folder(storage, path)),
            OnDisk::Other => inspections.extend(omit(storage, std::slice::from_ref(path), Omission::Unreadable)),
            OnDisk::Nothing => {}
        }
    }
    for (path, found) in disk.into_folders() {
        let folder = SeenFolder {
            mode: found.mode(),
            identity: Identity::of(&found),
        };
        inspections.push(Inspection::Folder(path, folder));
    }
    inspections
}

/// Inspects a folder that git listed as if it were a file. That happens if the folder is a repository, or if it has
/// replaced a tracked file.
fn inspect_folder(storage: &Storage, path: &FilePath) -> Vec<Inspection> {
    let dir = storage.project().join(path.as_path());
    let whole_folder = std::slice::from_ref(path);
    if children(&dir).next().is_none() {
        return Vec::new();
    }
    if dir.join(".git").exists() {
        return omit(storage, whole_folder, Omission::Repository);
    }
    match ignored::inside(storage.git(), path) {
        Ok(ignored) => {
            let ignored: Vec<_> = ignored.iter().map(|path| FilePath::without_slash(&path.0)).collect();
            omit(storage, &ignored, Omission::Ignored)
        }
        Err(_) => omit(storage, whole_folder, Omission::Unreadable),
    }
}
