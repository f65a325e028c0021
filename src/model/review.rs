//! Changes to files, as the user reads them and comments on them.

use serde::{Deserialize, Serialize};

use super::file_path::FilePath;
use super::ids::PromptId;
use crate::util::quote;
use crate::util::text::pluralize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DiffScope {
    Uncommitted,
    /// The turn of this prompt, or else the last that changed files.
    Turn(Option<PromptId>),
    Branch,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub scope: DiffScope,
    pub title: String,
    pub files: Vec<FileDiff>,
    pub comments: Vec<Comment>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileDiff {
    pub path: FilePath,
    pub status: FileStatus,
    pub added: usize,
    pub removed: usize,
    pub hunks: String,
    /// What the hunks do not show.
    pub note: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum FileStatus {
    New,
    Deleted,
    #[default]
    Changed,
}

/// It is stored in this form, so change it only by adding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comment {
    pub path: FilePath,
    /// The numbers of its first and last line; `None` for the whole file.
    pub lines: Option<(usize, usize)>,
    /// Those lines of the diff, each with its sign.
    pub code: String,
    pub text: String,
}

impl FileDiff {
    /// As `git diff` would print it.
    pub fn as_patch(&self) -> String {
        let Self { path, hunks, note, .. } = self;
        let (old, new) = match self.status {
            FileStatus::New => ("/dev/null".to_owned(), format!("b/{path}")),
            FileStatus::Deleted => (format!("a/{path}"), "/dev/null".to_owned()),
            FileStatus::Changed => (format!("a/{path}"), format!("b/{path}")),
        };
        let note = if note.is_empty() {
            String::new()
        } else {
            format!("[{note}]\n")
        };
        format!("diff --git a/{path} b/{path}\n--- {old}\n+++ {new}\n{hunks}{note}")
    }
}

/// `2 files changed, +12 −4`
pub fn describe_totals(files: &[FileDiff]) -> String {
    let added: usize = files.iter().map(|file| file.added).sum();
    let removed: usize = files.iter().map(|file| file.removed).sum();
    format!("{} changed, +{added} −{removed}", pluralize(files.len(), "file"))
}

/// Paths and code are set off as data, so nothing in them acts.
pub fn comments_as_prompt(comments: &[Comment]) -> String {
    let mut prompt = "Address these comments on your changes.".to_owned();
    for Comment {
        path,
        lines,
        code,
        text,
    } in comments
    {
        let path = quote::inline_code(&path.to_string());
        let place = match lines {
            None => path,
            Some((first, last)) if first == last => format!("{path}, line {first}"),
            Some((first, last)) => format!("{path}, lines {first}-{last}"),
        };
        let code = if code.is_empty() {
            String::new()
        } else {
            quote::fenced("diff", code) + "\n"
        };
        prompt = quote::append(&prompt, &format!("{place}:\n{code}{text}"));
    }
    prompt
}
