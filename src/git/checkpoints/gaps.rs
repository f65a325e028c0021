//! The changes that an undo cannot restore, as they are stored and shown.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::inspection::Omission;
use crate::model::FilePath;
use crate::util::text::name_some;

/// Changed paths that an undo cannot restore, all for the same reason. It is stored as JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Uncovered {
    pub reason: Reason,
    pub paths: Vec<FilePath>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    DeletedIgnored,
    Ignored,
    Large,
    NoRoom,
    Repository,
    Outside,
    Unreadable,
}

impl From<Omission> for Reason {
    fn from(omission: Omission) -> Self {
        match omission {
            Omission::Ignored => Self::Ignored,
            Omission::Large => Self::Large,
            Omission::NoRoom => Self::NoRoom,
            Omission::Repository => Self::Repository,
            Omission::Unreadable => Self::Unreadable,
        }
    }
}

impl fmt::Display for Uncovered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.reason {
            Reason::DeletedIgnored => "deleted files that git ignores",
            Reason::Ignored => "changed files that git ignores",
            Reason::Large => "files over 10 MiB",
            Reason::NoRoom => "Git LFS files or other bulk data",
            Reason::Repository => "files in a submodule or nested repository",
            Reason::Outside => "files outside the project's folder",
            Reason::Unreadable => "files that Friday cannot read",
        };
        write!(f, "/undo cannot restore {what}: {}", name_some(&self.paths))
    }
}
