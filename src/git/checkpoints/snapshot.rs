//! Noting a project's files, so that each could be brought back. A file is copied unless its very bytes are committed.

use std::collections::{HashMap, HashSet};
use std::fs::Metadata;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

use anyhow::{Result, ensure};

use super::listing;
use super::snapshot_file::{self, NotedFile};
use super::storage::{SNAPSHOT, Storage, Version};
use crate::git::disk::{self, Disk, OnDisk};
use crate::git::ignored;
use crate::git::run::Git;
use crate::model::FilePath;
use crate::util::files::{Durability, children};
use crate::util::process::{in_parallel, joined};
use crate::util::time::Timestamp;

const COPY_LIMIT: u64 = 512 << 20;
const TOO_MUCH: &str = "Over 512 MiB of files here are not committed as they are. Have git ignore what is no source.";
/// Up to here, copying files is quicker than asking git whether it has them.
const FEW_FILES: usize = 64;
const FEW_BYTES: u64 = 4 << 20;

pub struct FileSnapshot {
    /// Empty before the first commit.
    pub head: String,
    /// In order.
    pub files: Vec<NotedFile>,
    /// Files and folders that are there, and of which nothing is known.
    left_out: HashSet<FilePath>,
    /// Those left out for their size, with their stamps.
    pub large: HashMap<FilePath, u64>,
}

enum Inspection {
    Nothing,
    Noted(NotedFile),
    /// With its size.
    Unread(FilePath, u64),
    TooLarge(FilePath, u64),
    LeftOut(Vec<FilePath>),
}

impl FileSnapshot {
    pub fn take(storage: &Storage) -> Result<Self> {
        let began = Timestamp::now();
        let git = Git::untrusted(storage.project());
        let (paths, ignored, (head, known, is_outdated)) = thread::scope(|scope| {
            let paths = scope.spawn(|| listing::files(git));
            let ignored = scope.spawn(|| ignored::all(git));
            let known = known_files(storage, git);
            (joined(paths), joined(ignored), known)
        });
        let mut snapshot = Self {
            head,
            files: Vec::new(),
            left_out: HashSet::new(),
            large: HashMap::new(),
        };
        snapshot.add(vec![Inspection::LeftOut(ignored?)]);
        let unread = snapshot.add(in_parallel(&paths?, |paths| {
            let mut disk = Disk::new(storage.project());
            paths
                .iter()
                .map(|path| inspect(storage, &mut disk, &known, path))
                .collect()
        }));
        let read = read_all(storage, &snapshot.head, &unread, began)?;
        snapshot.add(read);
        snapshot.files.sort_by(|one, other| one.path.cmp(&other.path));
        if is_outdated || !unread.is_empty() || snapshot.files.len() != known.len() {
            snapshot_file::write(&storage.dir().join(SNAPSHOT), &snapshot.head, &snapshot.files)?;
        }
        Ok(snapshot)
    }

    /// Returns the files that have yet to be read.
    fn add(&mut self, inspections: Vec<Inspection>) -> Vec<(FilePath, u64)> {
        let mut unread = Vec::new();
        for inspection in inspections {
            match inspection {
                Inspection::Nothing => {}
                Inspection::Noted(file) => self.files.push(file),
                Inspection::Unread(path, size) => unread.push((path, size)),
                Inspection::TooLarge(path, stamp) => {
                    self.large.insert(path.clone(), stamp);
                    self.left_out.insert(path);
                }
                Inspection::LeftOut(paths) => {
                    for mut path in paths {
                        path.0.pop_if(|last| *last == b'/');
                        self.left_out.insert(path);
                    }
                }
            }
        }
        unread
    }

    pub fn version(&self, path: &FilePath) -> Option<Version> {
        find(&self.files, path).map(|file| file.version)
    }

    pub fn leaves_out(&self, path: &FilePath) -> bool {
        let is_left_out = |path: &FilePath| self.left_out.contains(path);
        self.version(path).is_none() && (is_left_out(path) || path.folders().any(|folder| is_left_out(&folder)))
    }
}

fn find<'a>(files: &'a [NotedFile], path: &FilePath) -> Option<&'a NotedFile> {
    files.get(files.binary_search_by(|file| file.path.cmp(path)).ok()?)
}

/// The commit that is checked out, the files of the last snapshot, and whether that was of another commit.
fn known_files(storage: &Storage, git: Git) -> (String, Vec<NotedFile>, bool) {
    let head = git.commit("HEAD").unwrap_or_default();
    let (old_head, mut files) = snapshot_file::read(&storage.dir().join(SNAPSHOT));
    let has_moved = head != old_head;
    if has_moved {
        // What is no longer committed needs a copy.
        match listing::changed_between(git, &old_head, &head).map(HashSet::<_>::from_iter) {
            Ok(changed) => files.retain(|file| !changed.contains(&file.path)),
            Err(_) => files.clear(),
        }
    }
    (head, files, has_moved)
}

fn inspect(storage: &Storage, disk: &mut Disk, known: &[NotedFile], path: &FilePath) -> Inspection {
    match disk.find(path) {
        OnDisk::File(found) => match find(known, path) {
            Some(file) if file.stamp == stamp(&found) => Inspection::Noted(file.clone()),
            _ => Inspection::Unread(path.clone(), found.len()),
        },
        OnDisk::TooLarge(found) => Inspection::TooLarge(path.clone(), stamp(&found)),
        OnDisk::Folder => {
            let dir = storage.project().join(path.as_path());
            if children(&dir).next().is_none() {
                return Inspection::Nothing;
            }
            let is_repository = dir.join(".git").exists();
            let ignored = if is_repository {
                None
            } else {
                ignored::inside(Git::untrusted(storage.project()), path).ok()
            };
            Inspection::LeftOut(ignored.unwrap_or_else(|| vec![path.clone()]))
        }
        OnDisk::Other => Inspection::LeftOut(vec![path.clone()]),
        OnDisk::Nothing => Inspection::Nothing,
    }
}

fn read_all(storage: &Storage, head: &str, unread: &[(FilePath, u64)], began: Timestamp) -> Result<Vec<Inspection>> {
    let is_little = unread.len() <= FEW_FILES && unread.iter().map(|(_, size)| size).sum::<u64>() <= FEW_BYTES;
    let mut committed = HashMap::new();
    if !is_little && !head.is_empty() {
        committed = listing::committed(Git::untrusted(storage.project()), head)?;
    }
    let untracked = unread.iter().filter(|(path, _)| !committed.contains_key(path));
    ensure!(untracked.map(|(_, size)| size).sum::<u64>() <= COPY_LIMIT, TOO_MUCH);

    let copied = AtomicU64::new(0);
    let read = |disk: &mut Disk, path: &FilePath| {
        ensure!(copied.load(Ordering::Relaxed) <= COPY_LIMIT, TOO_MUCH);
        let OnDisk::File(found) = disk.find(path) else {
            return Ok(Inspection::LeftOut(vec![path.clone()]));
        };
        let Ok(bytes) = disk.read(path, &found) else {
            return Ok(Inspection::LeftOut(vec![path.clone()]));
        };
        let version = Version::of(&bytes, disk::mode(&found));
        if committed.get(path) != Some(&version.id) && !storage.has(version.id) {
            copied.fetch_add(found.len(), Ordering::Relaxed);
            storage.write(version.id, &bytes, Durability::Cached)?;
        }
        let stamp = if is_settled(&found, began) { stamp(&found) } else { 0 };
        Ok(Inspection::Noted(NotedFile {
            path: path.clone(),
            stamp,
            version,
        }))
    };
    let inspections = in_parallel(unread, |unread| {
        let mut disk = Disk::new(storage.project());
        unread.iter().map(|(path, _)| read(&mut disk, path)).collect()
    });
    inspections.into_iter().collect()
}

fn stamp(found: &Metadata) -> u64 {
    let mut hasher = DefaultHasher::new();
    [found.ctime(), found.ctime_nsec(), found.mtime(), found.mtime_nsec()].hash(&mut hasher);
    [found.ino(), found.len(), found.mode().into()].hash(&mut hasher);
    hasher.finish()
}

/// Whether the file system's clock had moved on from the file's last change by `now`. Some count whole seconds.
fn is_settled(found: &Metadata, now: Timestamp) -> bool {
    let tick = if found.ctime_nsec() == 0 { 2_000_000 } else { 20_000 };
    found
        .ctime()
        .saturating_mul(1_000_000)
        .saturating_add(found.ctime_nsec() / 1000 + tick)
        < now.0
}
