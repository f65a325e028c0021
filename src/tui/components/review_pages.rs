//! The diffs of a review as one run of lines, with places in it.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use ratatui::text::Span;

use crate::model::{Comment, FileDiff, FileStatus};
use crate::tui::render::{DiffLines, LineInfo, Row, call, draw, fit, indent, theme};

/// Line 0 is the file's heading.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ReviewLine {
    pub file: usize,
    pub line: usize,
}

/// It has at least one file.
pub struct Pages {
    files: Vec<FileDiff>,
    /// Of the files that were looked at lately.
    parsed: HashMap<usize, DiffLines>,
}

impl Pages {
    /// A file that only has comments is listed too, so that those can be seen and dropped.
    pub fn new(mut files: Vec<FileDiff>, comments: &[Comment]) -> Self {
        for Comment { path, .. } in comments {
            if files.iter().all(|file| file.path != *path) {
                let note = "It is not among these changes.".to_owned();
                files.push(FileDiff {
                    path: path.clone(),
                    note,
                    ..FileDiff::default()
                });
            }
        }
        if files.is_empty() {
            files.push(FileDiff::default());
        }
        Self {
            files,
            parsed: HashMap::new(),
        }
    }

    pub fn files(&self) -> &[FileDiff] {
        &self.files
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

    pub fn step(&mut self, ReviewLine { file, line }: ReviewLine, is_down: bool) -> Option<ReviewLine> {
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
        // The heading stands for the first hunk's own.
        if next.line == 1 {
            self.step(next, is_down)
        } else {
            Some(next)
        }
    }

    /// The first changed line from `place` on in its file, or else the heading.
    pub fn first_change(&mut self, place: ReviewLine) -> ReviewLine {
        let mut lines = self.lines(place.file).iter().zip(1..).skip(place.line);
        let line = lines
            .find(|(line, _)| matches!(line.sign, '+' | '-'))
            .map_or(0, |(_, number)| number);
        ReviewLine { line, ..place }
    }

    /// The first change of the next or the previous hunk.
    pub fn next_hunk(&mut self, from: ReviewLine, is_down: bool) -> Option<ReviewLine> {
        let mut place = from;
        loop {
            if place.line == 0 || self.sign(place) == Some('@') {
                let change = self.first_change(place);
                if change != from && (change > from) == is_down {
                    return Some(change);
                }
            }
            place = self.step(place, is_down)?;
        }
    }

    /// The text of the hunk that has this line.
    pub fn hunk(&mut self, ReviewLine { file, line }: ReviewLine) -> Option<String> {
        let (diff, lines) = self.parse(file);
        let (above, below) = lines.lines().split_at(line);
        let start = above.iter().rfind(|line| line.sign == '@')?.bytes.start;
        let end = below
            .iter()
            .find(|line| line.sign == '@')
            .map_or(diff.hunks.len(), |line| line.bytes.start);
        Some(diff.hunks[start..end].to_owned())
    }

    /// The line of the file as it is now that is nearest to `place`.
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

    /// A comment without words on these lines of a file.
    pub fn comment_on(&mut self, file: usize, range: RangeInclusive<usize>) -> Comment {
        let (diff, lines) = self.parse(file);
        let chosen = &lines.lines()[range.start().saturating_sub(1)..*range.end()];
        let numbers = |is_old| -> Vec<_> {
            chosen
                .iter()
                .filter(|line| (line.sign == '-') == is_old)
                .filter_map(|line| line.number)
                .collect()
        };
        let numbers = Some(numbers(false))
            .filter(|new| !new.is_empty())
            .unwrap_or_else(|| numbers(true));
        Comment {
            path: diff.path.clone(),
            lines: numbers.first().copied().zip(numbers.last().copied()),
            code: chosen.iter().map(|line| &diff.hunks[line.bytes.clone()]).collect(),
            text: String::new(),
        }
    }

    /// Under the last of its lines, wherever those have moved. Under the heading, if they are gone.
    pub fn place_of(&mut self, comment: &Comment) -> Option<ReviewLine> {
        let file = self.files.iter().position(|file| file.path == comment.path)?;
        let (diff, lines) = self.parse(file);
        let ends = lines.lines().iter().zip(1..);
        let ends =
            ends.filter(|(line, _)| !comment.code.is_empty() && diff.hunks[..line.bytes.end].ends_with(&comment.code));
        let last = comment.lines.map_or(0, |(_, last)| last);
        let nearest = ends.min_by_key(|(line, _)| line.number.unwrap_or_default().abs_diff(last));
        Some(ReviewLine {
            file,
            line: nearest.map_or(0, |(_, line)| line),
        })
    }

    pub fn rows(&mut self, ReviewLine { file, line }: ReviewLine, width: u16) -> Vec<Row> {
        let (diff, lines) = self.parse(file);
        if let Some(line) = line.checked_sub(1) {
            return lines.rows(&diff.hunks, line, width.into());
        }
        let status = match diff.status {
            FileStatus::New => " · new",
            FileStatus::Deleted => " · deleted",
            FileStatus::Changed => "",
        };
        let name = [
            Span::styled(diff.path.to_string(), theme::HEADING),
            Span::styled(status, theme::FAINT),
        ];
        let mut rows = vec![fit(
            &[&name[..], &call::totals(diff.added, diff.removed)].concat(),
            width.into(),
        )];
        rows.extend(draw::paragraph(&diff.note, theme::FAINT, width));
        rows
    }
}

pub fn comment_rows(text: &str, width: u16) -> Vec<Row> {
    let mut rows = draw::paragraph(text, theme::WARNING, width.saturating_sub(4));
    rows.truncate(8);
    let bar = Span::styled("  ┃ ", theme::WARNING);
    indent(&mut rows, &bar, &bar);
    rows
}
