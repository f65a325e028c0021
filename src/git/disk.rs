//! A project's files as they are on the disk. No link is ever followed.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use crate::model::FilePath;

/// Larger files are neither kept nor shown.
pub const FILE_LIMIT: u64 = 10 << 20;
pub const LINK_MODE: u32 = 0o120_777;

pub enum OnDisk {
    Nothing,
    Folder,
    /// Or a link.
    File(Metadata),
    TooLarge(Metadata),
    /// A pipe or a device, or what may not be looked at.
    Other,
}

pub struct Disk<'a> {
    root: &'a Path,
    /// Whether each folder seen so far is one, and no link.
    folders: HashMap<PathBuf, bool>,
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

    /// Whether the way to it leads through a file or a link, or out of the project.
    pub fn is_behind_a_file(&mut self, path: &FilePath) -> bool {
        path.as_path().parent().is_some_and(|parent| self.is_blocked(parent))
    }

    fn is_blocked(&mut self, dir: &Path) -> bool {
        if let Some(is_real) = self.folders.get(dir) {
            return !is_real;
        }
        let is_blocked = match dir.components().next_back() {
            None => false,
            Some(Component::Normal(_)) => {
                dir.parent().is_some_and(|parent| self.is_blocked(parent))
                    || self
                        .root
                        .join(dir)
                        .symlink_metadata()
                        .is_ok_and(|found| !found.is_dir())
            }
            Some(_) => true,
        };
        self.folders.insert(dir.to_owned(), !is_blocked);
        is_blocked
    }

    /// A file's bytes, or where a link leads.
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
