//! Finds the file that a finding means, and quotes the code that the finding is about.

use std::collections::BTreeSet;
use std::path::Path;

use super::comment::{Comment, Reviewer};
use super::file_path::FilePath;
use super::review::{FileDiff, FileStatus};
use super::secret_files::may_hold_secrets;
use crate::util::diff::hunk_start;
use crate::util::files::normalize;
use crate::util::text::excerpt;

/// The most lines of code that a finding's comment quotes.
const QUOTED_LINES: usize = 20;
const QUOTED_BYTES: usize = 4 << 10;

/// A remark of a reviewer about some lines of a file. The file and the lines do not have to exist.
#[derive(Debug, PartialEq)]
pub struct Finding {
    pub path: FilePath,
    pub first: usize,
    pub last: usize,
    pub text: String,
}

/// The files that a reviewer was asked about.
pub struct ReviewedFiles<'a> {
    pub project: &'a Path,
    pub diffs: &'a [FileDiff],
    /// The project's files, without those that git ignores.
    pub paths: &'a BTreeSet<FilePath>,
    /// Returns the current text of a file.
    pub read: &'a dyn Fn(&FilePath) -> String,
}

impl ReviewedFiles<'_> {
    /// Returns a path as it is written, but relative to the project if it is inside the project.
    pub(super) fn relative(&self, written: &str) -> FilePath {
        let path = normalize(&self.project.join(written));
        path.strip_prefix(self.project).unwrap_or(&path).into()
    }

    /// Returns the file that the reviewer means by `written`, or `None` if the project has no such file.
    pub(super) fn resolve(&self, written: &str) -> Option<FilePath> {
        let path = self.relative(written);
        let path = path.as_path();
        let without_side = path.strip_prefix("b").or_else(|_| path.strip_prefix("a"));
        let changed = || self.diffs.iter().map(|diff| &diff.path);
        for spelling in [Some(path), without_side.ok()].into_iter().flatten() {
            let file = FilePath::from(spelling);
            if self.paths.contains(&file) || changed().any(|known| *known == file) {
                return Some(file);
            }
        }
        path.file_name()?;
        // The reviewer may leave out folders, or start at the top of a repository that contains the project.
        let mut similar: Vec<_> = changed()
            .filter(|known| known.as_path().ends_with(path) || self.project.join(known.as_path()).ends_with(path))
            .collect();
        similar.dedup();
        match similar[..] {
            [only] => Some(only.clone()),
            _ => None,
        }
    }

    /// Returns the comment for a finding. It quotes the code from the diff, or else from the file. If neither has those
    /// lines, the comment has only their numbers.
    ///
    /// A file that git ignores or that may hold secrets is never quoted, because the comment goes to another agent.
    pub fn comment_for(&self, finding: Finding, reviewer: Reviewer) -> Comment {
        let is_secret = may_hold_secrets(&finding.path);
        let text = if self.paths.contains(&finding.path) && !is_secret {
            (self.read)(&finding.path)
        } else {
            String::new()
        };
        let file: Vec<_> = text.lines().collect();
        let first = finding.first;
        let last = finding.last.min(first.saturating_add(QUOTED_LINES - 1));
        let diff = self.diffs.iter().find(|diff| diff.path == finding.path && !is_secret);
        let quoted = diff
            .and_then(|diff| quote_diff(diff, first, last))
            .or_else(|| quote_file(&file, first, last))
            .filter(|quoted| quoted.code.len() <= QUOTED_BYTES);
        let Quoted { first, last, code } = quoted.unwrap_or(Quoted {
            first,
            last: finding.last,
            code: String::new(),
        });
        let shorten = |line: &&str| excerpt(line, 200);
        let above = file.get(..first.saturating_sub(1)).unwrap_or_default();
        Comment {
            path: finding.path,
            lines: Some((first, last)),
            code,
            text: finding.text,
            above: above.iter().rev().take(3).map(shorten).collect(),
            below: file.iter().skip(last).take(3).map(shorten).collect(),
            reviewer: Some(reviewer),
        }
    }
}

/// Lines of code in the form of a diff, and the numbers of the first and the last line.
struct Quoted {
    first: usize,
    last: usize,
    code: String,
}

/// Quotes those of the lines `first..=last` that the diff shows. The numbers are those of the new version, unless the
/// file was deleted.
fn quote_diff(diff: &FileDiff, first: usize, last: usize) -> Option<Quoted> {
    let is_deleted = diff.status == FileStatus::Deleted;
    let lines: Vec<_> = diff.hunks.split_inclusive('\n').collect();
    let mut number = 0;
    let mut wanted = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        if line.starts_with('@') {
            let (old, new) = hunk_start(line)?;
            number = if is_deleted { old } else { new };
        } else if line.starts_with([' ', if is_deleted { '-' } else { '+' }]) {
            if (first..=last).contains(&number) {
                wanted.push((index, number));
            }
            number += 1;
        }
    }
    let &(start, first) = wanted.first()?;
    let &(end, last) = wanted.last()?;
    let code = lines[start..=end].concat();
    Some(Quoted { first, last, code })
}

fn quote_file(file: &[&str], first: usize, last: usize) -> Option<Quoted> {
    let last = last.min(file.len());
    let lines = file.get(first.checked_sub(1)?..last)?;
    let code: String = lines.iter().map(|line| format!(" {line}\n")).collect();
    (!code.is_empty()).then_some(Quoted { first, last, code })
}
