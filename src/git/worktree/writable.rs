//! Makes sure that a folder can be deleted completely.
//!
//! Git stops at the first file that it cannot delete. By then, the remaining files are no longer a valid worktree.
//! Tools such as Go leave read-only folders behind, and containers leave folders that belong to another user.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

const OWNER_ACCESS: u32 = 0o700;

/// The folders whose permissions were changed. Dropping this value restores the permissions of the folders that still
/// exist.
pub struct Writable(Vec<(PathBuf, Permissions)>);

impl Writable {
    /// Gives the user full access to every folder in `top`, without following links. If that fails, nothing is changed.
    pub fn make(top: &Path) -> Result<Self> {
        let mut writable = Self(Vec::new());
        let mut unvisited = vec![top.to_owned()];
        while let Some(dir) = unvisited.pop() {
            let subfolders = writable.open(&dir).with_context(|| {
                let dir = dir.display();
                format!(
                    "Not removed: you do not have permission to delete the files in \"{dir}\". \
                     Change that folder's owner or delete it as its owner, then try again"
                )
            })?;
            unvisited.extend(subfolders);
        }
        Ok(writable)
    }

    /// Makes one folder writable, and returns the folders in it.
    fn open(&mut self, dir: &Path) -> io::Result<Vec<PathBuf>> {
        let found = dir.symlink_metadata()?;
        let is_own = found.uid() == rustix::process::geteuid().as_raw();
        if is_own && found.mode() & OWNER_ACCESS != OWNER_ACCESS {
            fs::set_permissions(dir, Permissions::from_mode(found.mode() | OWNER_ACCESS))?;
            self.0.push((dir.to_owned(), found.permissions()));
        }
        let entries: Vec<_> = fs::read_dir(dir)?.collect::<io::Result<_>>()?;
        if !is_own && !entries.is_empty() {
            // Group permissions or an access control list may allow writing, so the only reliable test is to create a
            // file.
            tempfile::tempfile_in(dir)?;
        }
        let folders = entries
            .iter()
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        Ok(folders.map(fs::DirEntry::path).collect())
    }
}

impl Drop for Writable {
    fn drop(&mut self) {
        for (dir, permissions) in self.0.drain(..).rev() {
            _ = fs::set_permissions(dir, permissions);
        }
    }
}
