//! The user's permission to run the hooks and other programs that a folder's configuration names.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Extent {
    Folder,
    Parent,
}

/// The user's trust in the configuration of one directory. If `recursive` is set, all subdirectories are trusted too.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    pub dir: PathBuf,
    pub recursive: bool,
}

impl Grant {
    pub fn covers(&self, dir: &Path) -> bool {
        dir == self.dir || (self.recursive && dir.starts_with(&self.dir))
    }
}

/// The question that Friday asks before it allows the programs in a folder's configuration to run.
#[derive(Clone, Debug)]
pub struct TrustQuestion {
    pub warning: String,
    pub options: [TrustOption; 2],
}

#[derive(Clone, Debug)]
pub struct TrustOption {
    pub label: String,
    pub extent: Extent,
    pub grants: Vec<Grant>,
}
