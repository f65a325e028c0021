//! Turns a path into a project.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::error::FindError;
use super::rules::is_marked;
use crate::git;
use crate::model::{Project, ProjectId, is_own_worktree};
use crate::util::files::is_same_dir;

pub fn at(path: &Path) -> Result<Project, FindError> {
    let canonical = path.canonicalize().map_err(|error| match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => FindError::Missing(path.into()),
        _ => FindError::Unreadable(path.into(), error),
    })?;
    if !canonical.is_dir() {
        return Err(FindError::NotADirectory(path.into()));
    }
    canonical
        .read_dir()
        .map_err(|error| FindError::Unreadable(path.into(), error))?;
    match (canonical.to_str(), path.to_str()) {
        (Some(id), Some(shown)) => Ok(Project {
            id: ProjectId(id.into()),
            shown: shown.to_owned(),
        }),
        _ => Err(FindError::NotUnicode(path.into())),
    }
}

/// Returns the nearest project that is `dir` or contains it. The home folder does not count as a project.
pub fn enclosing(dir: &Path, home: &Path) -> Option<Project> {
    let root = dir
        .ancestors()
        .find(|dir| is_marked(dir, home) && !is_same_dir(dir, home))?;
    at(root).ok()
}

/// Returns the folder that contains a project's siblings.
///
/// This is the project's parent. For a worktree that Friday made, it is the parent of the main checkout.
pub fn siblings_dir(project: &Project) -> Option<PathBuf> {
    let main = if is_own_worktree(project.path()) {
        git::main_checkout(project.path())
    } else {
        None
    };
    main.as_deref().unwrap_or(project.path()).parent().map(Path::to_owned)
}
