//! Reads everything that the server needs to know about a project's folder, in one step.

use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::rules::{instructions_files, is_marked};
use crate::git;
use crate::model::FolderId;

#[derive(Clone, Debug, Default)]
pub struct FolderInfo {
    pub id: Option<FolderId>,
    pub branch: Option<String>,
    /// The root of the git checkout that contains the folder.
    pub checkout: Option<PathBuf>,
    /// The same folder in the main checkout, if this folder is in a linked worktree.
    pub main_checkout: Option<String>,
    pub instructions_files: Vec<&'static str>,
    pub is_marked: bool,
}

pub enum Probe {
    Present(FolderInfo),
    /// The folder is missing. The string gives the reason for a message, such as `no longer exists`.
    Missing(&'static str),
    /// The folder could not be checked. The error may be temporary, for example on a network disk.
    Unknown,
}

pub fn probe(dir: &Path, home: &Path) -> Probe {
    if let Some(reason) = why_missing(dir) {
        return Probe::Missing(reason);
    }
    let Ok(found) = dir.metadata() else {
        return Probe::Unknown;
    };
    Probe::Present(FolderInfo {
        id: Some(FolderId {
            inode: found.ino(),
            created: found.created().ok(),
        }),
        branch: git::shown_branch(dir),
        checkout: git::checkout_top(dir).map(Path::to_owned),
        main_checkout: git::in_main_checkout(dir).and_then(|main| main.into_os_string().into_string().ok()),
        instructions_files: instructions_files(dir),
        is_marked: is_marked(dir, home),
    })
}

/// Says why the folder is gone. Returns `None` if it exists, or if that is not certain.
pub fn why_missing(dir: &Path) -> Option<&'static str> {
    match dir.metadata() {
        Ok(found) if !found.is_dir() => Some("is no longer a directory"),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Some("no longer exists")
        }
        _ => None,
    }
}
