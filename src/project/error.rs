//! The errors that finding a project can give.

use std::io;
use std::path::PathBuf;

use crate::util::macos::{Platform, cannot_read};

#[derive(Debug, thiserror::Error)]
pub enum FindError {
    #[error("Usage: /project <name or path>")]
    NoQuery,
    #[error("No project found matching \"{0}\"")]
    NoMatch(String),
    #[error("\"{0}\" does not exist")]
    Missing(PathBuf),
    #[error("\"{0}\" is not a directory")]
    NotADirectory(PathBuf),
    #[error("Cannot read parent directory \"{0}\"")]
    ParentUnreadable(PathBuf),
    #[error("{}", cannot_read(Platform::CURRENT, .0, .1))]
    Unreadable(PathBuf, io::Error),
    #[error("\"{0}\" cannot be sent to an agent, because the path is not UTF-8. Rename the folder.")]
    NotUnicode(PathBuf),
}
