//! One look at a project's folder, for all that the core needs to know of it.

use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::rules::{is_marked, rules_files};
use crate::git;
use crate::model::FolderId;

#[derive(Clone, Debug, Default)]
pub struct FolderInfo {
    pub id: Option<FolderId>,
    pub branch: Option<String>,
    /// The top of the git checkout that it is in.
    pub checkout: Option<PathBuf>,
    /// For a folder in a linked worktree, its twin in the main checkout.
    pub main_checkout: Option<String>,
    pub rules_files: Vec<&'static str>,
    pub is_marked: bool,
}

pub enum Probe {
    Present(FolderInfo),
    /// With what became of it.
    Missing(&'static str),
    /// An error that may pass, as on a network disk.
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
        branch: git::branch(dir),
        checkout: git::checkout_top(dir).map(Path::to_owned),
        main_checkout: git::in_main_checkout(dir).and_then(|main| main.into_os_string().into_string().ok()),
        rules_files: rules_files(dir),
        is_marked: is_marked(dir, home),
    })
}

/// `None` unless the folder is certainly gone.
pub fn why_missing(dir: &Path) -> Option<&'static str> {
    match dir.metadata() {
        Ok(found) if !found.is_dir() => Some("is no longer a directory"),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Some("no longer exists")
        }
        _ => None,
    }
}
