//! Projects on disk: finding, ranking and trusting them.

mod finder;
pub mod git;
mod listing;
mod nested;
mod preview;
mod query;
mod ranking;
mod rules;
pub mod trust;

use std::fmt;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use finder::{Candidate, FindError, Found, find, list_candidates};
pub use listing::{Folder, Listing, Recent, Scope, Usage};
pub use nested::nested_projects;
pub use preview::Preview;
pub use query::{Query, dropped_path, resolve};
pub use ranking::{Ranking, literal_pattern, matched_graphemes};
pub use rules::{context_file, is_marked};

/// A project's identity: its canonical path.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ProjectId(pub Arc<str>);

impl ProjectId {
    pub fn path(&self) -> &Path {
        Path::new(&*self.0)
    }
}

/// A directory that an agent can be sent to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Project {
    pub id: ProjectId,
    /// The path as the user chose it, links included.
    pub shown: String,
}

impl Project {
    pub fn at(path: &Path) -> Result<Self, FindError> {
        let canonical = path.canonicalize().map_err(|error| match error.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory => FindError::Missing(path.into()),
            _ => FindError::Unreadable(path.into(), error),
        })?;
        if !canonical.is_dir() {
            return Err(FindError::NotADirectory(path.into()));
        }
        canonical.read_dir().map_err(|error| FindError::Unreadable(path.into(), error))?;
        match (canonical.to_str(), path.to_str()) {
            (Some(id), Some(shown)) => Ok(Self { id: ProjectId(id.into()), shown: shown.to_owned() }),
            _ => Err(FindError::NotUnicode(path.into())),
        }
    }

    /// The project that a shell in `dir` is in.
    pub fn enclosing(dir: &Path, home: &Path) -> Option<Self> {
        let root = dir.ancestors().find(|dir| is_marked(dir, home) && !is_same_dir(dir, home))?;
        Self::at(root).ok()
    }

    pub fn path(&self) -> &Path {
        Path::new(&self.shown)
    }

    pub fn name(&self) -> &str {
        self.path().file_name().and_then(|name| name.to_str()).unwrap_or(&self.shown)
    }

    /// The folder whose children are this project's siblings. A worktree that Friday made has its main checkout's.
    pub fn neighbourhood(&self) -> Option<PathBuf> {
        let is_fridays = self.path().ancestors().nth(2).is_some_and(|dir| dir.ends_with("friday/worktrees"));
        let main = is_fridays.then(|| git::main_checkout(self.path())).flatten();
        main.as_deref().unwrap_or(self.path()).parent().map(Path::to_owned)
    }
}

impl fmt::Display for Project {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::text::one_line(&self.shown))
    }
}

fn is_same_dir(one: &Path, other: &Path) -> bool {
    matches!((one.canonicalize(), other.canonicalize()), (Ok(one), Ok(other)) if one == other)
}
