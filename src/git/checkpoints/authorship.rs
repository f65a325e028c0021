//! Decides which of the files that changed during a turn are that turn's work.
//!
//! The user, or another conversation, can change files while a turn runs. An undo must leave those changes alone.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::spelling::Spelling;
use crate::model::FilePath;

/// The evidence from the agents' tool calls about who changed files during a turn. All paths are absolute.
#[derive(Default)]
pub struct TurnActivity {
    /// The files that the turn's tools edited, wrote, moved or deleted.
    pub named: Vec<PathBuf>,
    /// The files that other conversations' tools changed at the same time.
    pub named_by_others: Vec<PathBuf>,
    /// True if the turn ran something that can write files, such as an edit or a shell command.
    pub could_write: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Author {
    /// One of the turn's tools named the file.
    Turn,
    /// Tools of this turn and of another conversation both named the file.
    Shared,
    /// No tool call named the file. The change still counts as the turn's work, because shell commands, hooks and
    /// formatters do not report which files they change.
    Unnamed,
    /// Another conversation's tool named the file, or the turn ran nothing that can write.
    SomeoneElse,
}

pub struct Authorship {
    /// The project's folder, with all links resolved.
    root: PathBuf,
    named: HashSet<PathBuf>,
    named_by_others: HashSet<PathBuf>,
    could_write: bool,
}

impl Authorship {
    pub fn new(project: &Path, activity: &TurnActivity) -> Self {
        let root = real_path(project);
        let mut spelling = Spelling::new(project);
        let mut resolve_all = |paths: &[PathBuf]| {
            let mut resolved = HashSet::new();
            for path in paths {
                // A tool that writes to a link changes its target, but a tool that deletes a link changes the link
                // itself. So both paths count as named.
                let itself = real_path(path.parent().unwrap_or(path)).join(path.file_name().unwrap_or_default());
                for path in [real_path(path), itself] {
                    if let Ok(inside) = path.strip_prefix(&root) {
                        resolved.insert(root.join(spelling.on_disk(&inside.into()).as_path()));
                    }
                    resolved.insert(path);
                }
            }
            resolved
        };
        Self {
            named: resolve_all(&activity.named),
            named_by_others: resolve_all(&activity.named_by_others),
            could_write: activity.could_write,
            root,
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn could_write(&self) -> bool {
        self.could_write
    }

    /// Returns the absolute paths that the turn's tools named.
    pub fn named(&self) -> impl Iterator<Item = &Path> {
        self.named.iter().map(PathBuf::as_path)
    }

    pub fn of(&self, path: &FilePath) -> Author {
        self.of_absolute(&self.root.join(path.as_path()))
    }

    pub fn of_absolute(&self, file: &Path) -> Author {
        // If a tool call moves or deletes a folder, every file in that folder counts as named by the call.
        let is_in = |named: &HashSet<PathBuf>| {
            let mut candidates = file.ancestors().take_while(|path| !self.root.starts_with(path));
            candidates.any(|path| named.contains(path))
        };
        match (is_in(&self.named), is_in(&self.named_by_others)) {
            (true, false) => Author::Turn,
            (true, true) => Author::Shared,
            (false, false) if self.could_write => Author::Unnamed,
            (false, _) => Author::SomeoneElse,
        }
    }
}

/// Resolves the links in as much of `path` as exists.
fn real_path(path: &Path) -> PathBuf {
    for start in path.ancestors() {
        if let (Ok(real), Ok(rest)) = (start.canonicalize(), path.strip_prefix(start)) {
            return real.components().chain(rest.components()).collect();
        }
    }
    path.to_owned()
}
