//! Treats the diffs of a review as one long list of lines, and finds places in that list.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::RangeInclusive;

use ratatui::text::Span;

use crate::model::{Comment, FileDiff, FileStatus};
use crate::tui::render::{DiffLines, Direction, LineInfo, Row, call, draw, fit, indent, theme};
use crate::util::text::excerpt;

/// How many lines above and below the commented code are stored with a comment. They help to find the code again after
/// it moves.
const NEIGHBOURS: usize = 3;

/// A place in the review. Line 0 is the file's heading.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ReviewLine {
    pub file: usize,
    pub line: usize,
}

/// The files of a review. There is always at least one.
pub struct Pages {
    files: Vec<FileDiff>,
    /// The number of files that have a diff. The remaining files come last, and are listed only because they have
    /// comments.
    diffs: usize,
    /// A cache of the parsed diff lines of recently used files, by file index.
    parsed: HashMap<usize, DiffLines>,
}

impl Pages {
    /// Lists the files of a diff. A file that has comments but no changes is listed too, so that the user can see and
    /// delete those comments.
    pub fn new(mut files: Vec<FileDiff>, comments: &[Comment]) -> Self {
        let diffs = files.len();
        for Comment { path, .. } in comments {
            if files.iter().all(|file| file.path != *path) {
                let notes = vec!["This file has comments, but it is not part of this diff.".to_owned()];
                files.push(FileDiff {
                    path: path.clone(),
                    notes,
                    ..FileDiff::default()
                });
            }
        }
        if files.is_empty() {
            files.push(FileDiff::default());
        }
        Self {
            files,
            diffs,
            parsed: HashMap::new(),
        }
    }

    pub fn files(&self) -> &[FileDiff] {
        &self.files
    }

    pub fn has_diff(&self, file: usize) -> bool {
        file < self.diffs
    }

    fn parse(&mut self, file: usize) -> (&FileDiff, &mut DiffLines) {
        if self.parsed.len() > 200 {
            self.parsed.clear();
        }
        let diff = &self.files[file];
        (
            diff,
            self.parsed
                .entry(file)
                .or_insert_with(|| DiffLines::new(&diff.path.to_string(), &diff.hunks)),
        )
    }

    fn lines(&mut self, file: usize) -> &[LineInfo] {
        self.parse(file).1.lines()
    }

    fn sign(&mut self, ReviewLine { file, line }: ReviewLine) -> Option<char> {
        Some(self.lines(file).get(line.checked_sub(1)?)?.sign)
    }

    pub fn clamp(&mut self, place: ReviewLine) -> ReviewLine {
        let file = place.file.min(self.files.len() - 1);
        ReviewLine {
            file,
            line: place.line.min(self.lines(file).len()),
        }
    }

    pub fn step(&mut self, ReviewLine { file, line }: ReviewLine, direction: Direction) -> Option<ReviewLine> {
        let is_down = direction == Direction::Forward;
        let next = if is_down && line < self.lines(file).len() {
            ReviewLine { file, line: line + 1 }
        } else if is_down && file + 1 < self.files.len() {
            ReviewLine {
                file: file + 1,
                line: 0,
            }
        } else if !is_down && line > 0 {
            ReviewLine { file, line: line - 1 }
        } else if !is_down && file > 0 {
            ReviewLine {
                file: file - 1,
                line: self.lines(file - 1).len(),
            }
        } else {
            return None;
        };
        // Skip line 1, which is the header of the first hunk. That line is not shown, because the file's heading is
        // right above it.
        if next.line == 1 {
            self.step(next, direction)
        } else {
            Some(next)
        }
    }

    /// Returns the first changed line after `place` in the same file, or the file's heading if there is none.
    pub fn first_change(&mut self, place: ReviewLine) -> ReviewLine {
        let mut lines = self.lines(place.file).iter().zip(1..).skip(place.line);
        let line = lines
            .find(|(line, _)| matches!(line.sign, '+' | '-'))
            .map_or(0, |(_, number)| number);
        ReviewLine { line, ..place }
    }

    /// Returns the first changed line of the next or the previous hunk.
    pub fn next_hunk(&mut self, from: ReviewLine, direction: Direction) -> Option<ReviewLine> {
        let is_down = direction == Direction::Forward;
        let mut place = from;
        loop {
            if place.line == 0 || self.sign(place) == Some('@') {
                let change = self.first_change(place);
                if change != from && (change > from) == is_down {
                    return Some(change);
                }
            }
            place = self.step(place, direction)?;
        }
    }

    /// Returns the position of the hunk that contains this line, or `None` for the file's heading.
    pub fn hunk_index(&mut self, ReviewLine { file, line }: ReviewLine) -> Option<usize> {
        let headers = self.lines(file)[..line].iter().filter(|line| line.sign == '@');
        headers.count().checked_sub(1)
    }

    /// Returns the line number, in the new version of the file, that is nearest to the given line of the diff.
    pub fn line_number(&mut self, ReviewLine { file, line }: ReviewLine) -> usize {
        let (above, below) = self.lines(file).split_at(line.saturating_sub(1));
        let near = below
            .iter()
            .take_while(|line| line.sign != '@')
            .chain(above.iter().rev());
        near.filter(|line| line.sign != '-')
            .find_map(|line| line.number)
            .unwrap_or(1)
    }

    /// Returns an empty comment on these lines of a file.
    pub fn comment_on(&mut self, file: usize, range: RangeInclusive<usize>) -> Comment {
        let (diff, lines) = self.parse(file);
        let (above, rest) = lines.lines().split_at(range.start().saturating_sub(1));
        let (chosen, below) = rest.split_at(range.end() - above.len());
        let numbers = |is_old| -> Vec<_> {
            chosen
                .iter()
                .filter(|line| (line.sign == '-') == is_old)
                .filter_map(|line| line.number)
                .collect()
        };
        // Use the line numbers of the new version of the file. If all selected lines were removed, use the line numbers
        // of the old version.
        let are_all_removed = chosen.iter().all(|line| line.sign == '-' || line.number.is_none());
        let numbers = numbers(are_all_removed);
        Comment {
            path: diff.path.clone(),
            lines: numbers.first().copied().zip(numbers.last().copied()),
            code: chosen.iter().map(|line| &diff.hunks[line.bytes.clone()]).collect(),
            text: String::new(),
            reviewer: None,
            above: neighbours(&diff.hunks, above.iter().rev()),
            below: neighbours(&diff.hunks, below.iter()),
        }
    }

    /// Finds the code that `comment` is about, even if the code has moved, and returns its last line. If the code no
    /// longer exists, returns the file's heading.
    pub fn place_of(&mut self, comment: &Comment) -> Option<ReviewLine> {
        let first = self.files.iter().position(|file| file.path == comment.path)?;
        // A file can appear twice, because its staged change is a separate diff with the same path. So look for the
        // commented code in each diff that has this path.
        let diffs = self.files[first..].iter().take_while(|file| file.path == comment.path);
        for file in first..first + diffs.count() {
            if let Some(line) = self.find_code(file, comment) {
                return Some(ReviewLine { file, line });
            }
        }
        Some(ReviewLine { file: first, line: 0 })
    }

    /// Returns the last line of the commented code in `file`. If the code appears several times, chooses the occurrence
    /// whose neighbouring lines match best. If several match equally, chooses the occurrence nearest to the comment's
    /// old line number.
    fn find_code(&mut self, file: usize, comment: &Comment) -> Option<usize> {
        let (_, last_number) = comment.lines?;
        let length = comment.code.lines().count().max(1);
        let (diff, lines) = self.parse(file);
        let lines = lines.lines();
        let has_code =
            |end: &usize| diff.hunks[lines[end - length].bytes.start..lines[end - 1].bytes.end] == comment.code;
        (length..=lines.len()).filter(has_code).min_by_key(|&end| {
            let above = neighbours(&diff.hunks, lines[..end - length].iter().rev());
            let below = neighbours(&diff.hunks, lines[end..].iter());
            let pairs = above.iter().zip(&comment.above).chain(below.iter().zip(&comment.below));
            let familiar = pairs.filter(|(found, known)| found == known).count();
            let number = lines[end - 1].number.unwrap_or_default();
            (Reverse(familiar), number.abs_diff(last_number))
        })
    }

    pub fn rows(&mut self, ReviewLine { file, line }: ReviewLine, width: u16) -> Vec<Row> {
        let (diff, lines) = self.parse(file);
        if let Some(line) = line.checked_sub(1) {
            return lines.rows(&diff.hunks, line, width.into());
        }
        let mut status = match &diff.status {
            FileStatus::New => " · new".to_owned(),
            FileStatus::Deleted => " · deleted".to_owned(),
            FileStatus::Changed => String::new(),
            FileStatus::Renamed { from } => format!(" · renamed from {from}"),
        };
        if diff.is_staged {
            status += " · staged";
        }
        let name = [
            Span::styled(diff.path.to_string(), theme::HEADING),
            Span::styled(status, theme::FAINT),
        ];
        let mut rows = vec![fit(
            &[&name[..], &call::totals(diff.added, diff.removed)].concat(),
            width.into(),
        )];
        for note in &diff.notes {
            rows.extend(draw::paragraph(note, theme::FAINT, width));
        }
        rows
    }
}

/// Returns the text of up to [`NEIGHBOURS`] lines from the start of `lines`. Skips removed lines, and stops at the end
/// of the hunk.
fn neighbours<'a>(hunks: &str, lines: impl Iterator<Item = &'a LineInfo>) -> Vec<String> {
    // Look at no more than 100 lines, so that a long run of removed lines does not make this slow.
    let near = lines.take(100).take_while(|line| line.sign != '@');
    near.filter(|line| line.sign != '-' && line.number.is_some())
        .take(NEIGHBOURS)
        .map(|line| excerpt(&hunks[line.bytes.start + 1..line.bytes.end], 200))
        .collect()
}

/// Whether a comment is the one that the keys act on.
#[derive(Clone, Copy, PartialEq)]
pub enum CommentFocus {
    Chosen,
    Other,
}

/// Returns the rows of a comment that is shown at `place`. The chosen comment is marked, and more of it is shown.
pub fn comment_rows(comment: &Comment, place: ReviewLine, focus: CommentFocus, width: u16) -> Vec<Row> {
    let text = match comment.author() {
        Some(agent) if place.line == 0 => {
            format!(
                "{agent}, on {} (not in this diff): {}",
                comment.location(),
                comment.text
            )
        }
        Some(agent) => format!("{agent}: {}", comment.text),
        None => comment.text.clone(),
    };
    let mut rows = draw::paragraph(&text, theme::WARNING, width.saturating_sub(4));
    let is_chosen = focus == CommentFocus::Chosen;
    rows.truncate(if is_chosen { 24 } else { 8 });
    let bar = Span::styled("  ┃ ", theme::WARNING);
    let first = Span::styled(if is_chosen { "❯ ┃ " } else { "  ┃ " }, theme::WARNING);
    indent(&mut rows, &first, &bar);
    rows
}
