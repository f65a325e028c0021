//! Looks at a project's files on the disk, without ever following a link.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use crate::model::FilePath;

/// The size limit for one file. Checkpoints do not copy a larger file, and diffs do not show its lines.
pub const FILE_LIMIT: u64 = 10 << 20;
pub const LINK_MODE: u32 = 0o120_777;

pub enum OnDisk {
    Nothing,
    Folder,
    /// A regular file or a symbolic link.
    File(Metadata),
    TooLarge(Metadata),
    /// A pipe, a device, or something that Friday has no permission to look at.
    Other,
}

pub struct Disk<'a> {
    root: &'a Path,
    /// A cache of the parent folders that have been checked, so that each is checked only once.
    folders: HashMap<PathBuf, Way>,
}

enum Way {
    Folder(Metadata),
    Missing,
    /// The path leads through a file or a link, or out of the project.
    Blocked,
}

impl<'a> Disk<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self {
            root,
            folders: HashMap::new(),
        }
    }

    pub fn find(&mut self, path: &FilePath) -> OnDisk {
        if path.as_path().file_name().is_none() || self.is_behind_a_file(path) {
            return OnDisk::Nothing;
        }
        match self.root.join(path.as_path()).symlink_metadata() {
            Ok(found) if found.is_dir() => OnDisk::Folder,
            Ok(found) if !found.is_file() && !found.is_symlink() => OnDisk::Other,
            Ok(found) if found.len() > FILE_LIMIT => OnDisk::TooLarge(found),
            Ok(found) => OnDisk::File(found),
            Err(error) if error.kind() == ErrorKind::NotFound => OnDisk::Nothing,
            Err(_) => OnDisk::Other,
        }
    }

    /// Returns true if the path leads through a file or a link, or out of the project.
    pub fn is_behind_a_file(&mut self, path: &FilePath) -> bool {
        path.as_path().parent().is_some_and(|parent| self.is_blocked(parent))
    }

    fn is_blocked(&mut self, dir: &Path) -> bool {
        if let Some(way) = self.folders.get(dir) {
            return matches!(way, Way::Blocked);
        }
        let way = match dir.components().next_back() {
            None => return false,
            Some(Component::Normal(_)) if dir.parent().is_some_and(|parent| self.is_blocked(parent)) => Way::Blocked,
            Some(Component::Normal(_)) => match self.root.join(dir).symlink_metadata() {
                Ok(found) if found.is_dir() => Way::Folder(found),
                Ok(_) => Way::Blocked,
                Err(_) => Way::Missing,
            },
            Some(_) => Way::Blocked,
        };
        let is_blocked = matches!(way, Way::Blocked);
        self.folders.insert(dir.to_owned(), way);
        is_blocked
    }

    /// Returns the parent folders of all the files that were looked up.
    pub fn into_folders(self) -> impl Iterator<Item = (FilePath, Metadata)> {
        self.folders.into_iter().filter_map(|(dir, way)| match way {
            Way::Folder(found) => Some((dir.as_path().into(), found)),
            Way::Missing | Way::Blocked => None,
        })
    }

    /// Reads a file's bytes, or the target of a link.
    pub fn read(&self, path: &FilePath, found: &Metadata) -> io::Result<Vec<u8>> {
        let file = self.root.join(path.as_path());
        if found.is_symlink() {
            return Ok(fs::read_link(file)?.into_os_string().into_vec());
        }
        let mut bytes = Vec::with_capacity(found.len() as usize);
        File::open(file)?.take(FILE_LIMIT + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > FILE_LIMIT {
            return Err(ErrorKind::FileTooLarge.into());
        }
        Ok(bytes)
    }
}

pub fn mode(found: &Metadata) -> u32 {
    if found.is_symlink() { LINK_MODE } else { found.mode() }
}
