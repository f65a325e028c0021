//! Changes to files, in the form in which the review shows them.

use serde::{Deserialize, Serialize};

use super::comment::Comment;
use super::file_path::FilePath;
use super::ids::PromptId;
use crate::util::text::pluralize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DiffScope {
    Uncommitted,
    /// The changes made in the turn of this prompt. `None` means the last turn that changed files.
    Turn(Option<PromptId>),
    Branch,
}

impl DiffScope {
    /// Returns the command that shows these changes.
    pub fn command(self) -> &'static str {
        match self {
            Self::Uncommitted => "/diff",
            Self::Turn(_) => "/diff turn",
            Self::Branch => "/diff branch",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub scope: DiffScope,
    pub title: String,
    /// Sentences about the review as a whole, such as what it cannot cover. They are shown above the files.
    pub notes: Vec<String>,
    /// The changed files, sorted by path. A file appears twice if it has a staged change that the file's first diff
    /// does not show.
    pub files: Vec<FileDiff>,
    pub comments: Vec<Comment>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileDiff {
    pub path: FilePath,
    pub status: FileStatus,
    /// True if the change is staged in git's index, but is not in the file on disk.
    pub is_staged: bool,
    pub added: usize,
    pub removed: usize,
    /// The hunks, as text for display. Visible marks replace invalid UTF-8 and differences that would be invisible.
    pub hunks: String,
    /// Notes for the user about changes to the file that the hunks do not show.
    pub notes: Vec<String>,
    /// A hash that identifies the two versions of the file that were compared.
    pub fingerprint: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum FileStatus {
    New,
    Deleted,
    #[default]
    Changed,
    Renamed {
        from: FilePath,
    },
}

/// The file or hunk that the user chose to revert.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RevertTarget {
    pub scope: DiffScope,
    pub path: FilePath,
    /// The fingerprint of the diff that the user saw. If the file's diff has changed after that, nothing is reverted.
    pub fingerprint: u64,
    pub part: RevertPart,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RevertPart {
    File,
    /// The hunk at this position in the file's diff, counted from 0.
    Hunk(usize),
}

impl FileDiff {
    /// Returns the diff in the format of `git diff`, followed by its notes in brackets.
    pub fn as_patch(&self) -> String {
        let path = &self.path;
        let header = match &self.status {
            FileStatus::New => format!("diff --git a/{path} b/{path}\n--- /dev/null\n+++ b/{path}\n"),
            FileStatus::Deleted => format!("diff --git a/{path} b/{path}\n--- a/{path}\n+++ /dev/null\n"),
            FileStatus::Changed => format!("diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n"),
            FileStatus::Renamed { from } => format!(
                "diff --git a/{from} b/{path}\nrename from {from}\nrename to {path}\n--- a/{from}\n+++ b/{path}\n"
            ),
        };
        header + &self.hunks + &notes_as_text(&self.notes)
    }
}

/// Puts each note in brackets on its own line, so that it cannot be mistaken for a line of a diff.
pub fn notes_as_text(notes: &[String]) -> String {
    notes.iter().map(|note| format!("[{note}]\n")).collect()
}

/// Returns a line such as `2 files changed, +12 −4` or `3 files changed (1 renamed), +1 −1`.
pub fn describe_totals(files: &[FileDiff]) -> String {
    let paths = files.chunk_by(|one, next| one.path == next.path).count();
    let added: usize = files.iter().map(|file| file.added).sum();
    let removed: usize = files.iter().map(|file| file.removed).sum();
    let is_renamed = |file: &FileDiff| matches!(file.status, FileStatus::Renamed { .. });
    let by_path = files.chunk_by(|one, next| one.path == next.path);
    let renamed = match by_path.filter(|diffs| diffs.iter().any(is_renamed)).count() {
        0 => String::new(),
        count => format!(" ({count} renamed)"),
    };
    format!("{} changed{renamed}, +{added} −{removed}", pluralize(paths, "file"))
}
