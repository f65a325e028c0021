//! Renders unified diffs with line numbers, syntax colours and tinted rows, and marks the changed words.

use std::ops::Range;

use ratatui::style::{Color, Style};
use ratatui::text::Span;
use unicode_segmentation::UnicodeSegmentation;

use super::split::SplitContext;
use super::theme::Tint;
use super::wrap::{Row, as_gutter, indent, tint, wrap};
use super::{highlight, theme};
use crate::util::diff::{compare, hunk_start};

/// The smallest fraction of words that an old and a new line must share for their changed words to be highlighted.
const MIN_SIMILARITY: f32 = 0.4;

/// The settings that all pieces of one file's diff share.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DiffStyle {
    language: String,
    /// The width of the highest line number, or 0 if the diff has no line numbers.
    digits: usize,
}

pub struct DiffLine {
    sign: char,
    number: Option<usize>,
    spans: Vec<Span<'static>>,
}

impl DiffStyle {
    pub fn new(path: &str, diff: &str) -> Self {
        let last_hunk = diff
            .lines()
            .rev()
            .enumerate()
            .find_map(|(after, line)| Some((hunk_start(line)?, after)));
        Self {
            language: path.rsplit(['/', '.']).next().unwrap_or_default().to_owned(),
            digits: last_hunk.map_or(0, |((old, new), after)| {
                old.max(new).saturating_add(after).to_string().len()
            }),
        }
    }

    pub fn rows(&self, text: &str, context: &SplitContext, width: usize) -> Vec<Row> {
        let mut lines = self.lines(text, context);
        // A hunk's header is drawn as a separator between two hunks, so the header of the first hunk is not drawn.
        if context.line_numbers.is_none() && context.broken_line.is_none() && hunk_start(text).is_some() {
            lines.remove(0);
        }
        lines.iter().flat_map(|line| self.line_rows(line, width)).collect()
    }

    /// Returns a styled line for each line of `text`.
    pub fn lines(&self, text: &str, context: &SplitContext) -> Vec<DiffLine> {
        let mut plain = Vec::new();
        walk(text, context, |sign, number, content| {
            plain.push((sign, number, content))
        });
        // Each hunk is coloured separately. Otherwise a comment or a string that ends in the lines between two hunks
        // would colour the next hunk too.
        let hunks = plain.chunk_by(|_, (sign, ..)| *sign != '@');
        let mut lines: Vec<_> = hunks.flat_map(|hunk| self.coloured(hunk)).collect();
        for change in lines.chunk_by_mut(|a, b| matches!((a.sign, b.sign), ('-', '-' | '+') | ('+', '+'))) {
            let (removed, added) = change.split_at_mut(change.partition_point(|line| line.sign == '-'));
            for (old, new) in removed.iter_mut().zip(added) {
                mark_words(old, new);
            }
        }
        lines
    }

    /// Adds syntax colours to the lines of one hunk. Each line is given as its sign, number and content.
    fn coloured(&self, hunk: &[(char, Option<usize>, &str)]) -> Vec<DiffLine> {
        let lines_without = |other: char| {
            let lines = hunk.iter().filter(|(sign, ..)| *sign != other && *sign != '@');
            let code: String = lines.flat_map(|(.., content)| [content, "\n"]).collect();
            highlight::lines(&self.language, &code).into_iter()
        };
        let mut old = lines_without('+');
        let mut new = lines_without('-');
        let mut lines = Vec::new();
        for (sign, number, _) in hunk {
            let spans = match sign {
                '@' => None,
                '-' => old.next(),
                '+' => new.next(),
                _ => old.next().and(new.next()),
            };
            lines.push(DiffLine {
                sign: *sign,
                number: *number,
                spans: spans.unwrap_or_default(),
            });
        }
        lines
    }

    pub fn line_rows(&self, DiffLine { sign, number, spans }: &DiffLine, width: usize) -> Vec<Row> {
        let digits = self.digits;
        let (sign, style, background) = match sign {
            '@' => return vec![as_gutter(Span::styled(format!("{:>digits$}", "⋮"), theme::FAINT)).into()],
            '+' => ("+ ", theme::GOOD, Some(Tint::Added)),
            '-' => ("- ", theme::BAD, Some(Tint::Removed)),
            _ => ("  ", theme::PLAIN, None),
        };
        let number = match number {
            Some(number) => format!("{number:>digits$} "),
            None => " ".repeat(digits + usize::from(digits > 0)),
        };
        let mut rows = wrap(spans, width.saturating_sub(number.len() + sign.len()));
        // Every row of a wrapped line repeats the `+` or `-` sign, so that no row looks like an unchanged line.
        let sign = Span::styled(sign, style);
        indent(&mut rows, &sign, &sign);
        let gap = Span::raw(" ".repeat(number.len()));
        indent(&mut rows, &Span::styled(number, theme::FAINT), &gap);
        if let Some(background) = background {
            for row in &mut rows {
                tint(row, background.style(), width);
            }
        }
        rows
    }
}

/// Calls `visit` with each line's sign, number and content. Returns the next old and new line numbers.
pub fn walk<'a>(
    text: &'a str,
    context: &SplitContext,
    mut visit: impl FnMut(char, Option<usize>, &'a str),
) -> Option<(usize, usize)> {
    let mut next = context.line_numbers;
    for (index, line) in text.lines().enumerate() {
        match (context.broken_line, line.chars().next()) {
            (Some(sign), _) if index == 0 => visit(sign.into(), None, line),
            (_, Some('@')) => {
                next = hunk_start(line);
                visit('@', None, "");
            }
            (_, Some(sign @ ('+' | '-' | ' '))) => {
                visit(
                    sign,
                    next.map(|(old, new)| if sign == '-' { old } else { new }),
                    &line[1..],
                );
                if let Some((old, new)) = &mut next {
                    *old = old.saturating_add((sign != '+').into());
                    *new = new.saturating_add((sign != '-').into());
                }
            }
            _ => visit(' ', None, line),
        }
    }
    next
}

fn mark_words(old: &mut DiffLine, new: &mut DiffLine) {
    let texts = [&*old, &*new].map(|line| line.spans.iter().map(|span| &*span.content).collect::<String>());
    let [before, after]: [Vec<_>; 2] = texts.each_ref().map(|text| words(text).collect());
    let changes = compare(&before, &after);
    let changed_words: usize = changes.iter().map(|change| change.old.len() + change.new.len()).sum();
    if changed_words as f32 > (1.0 - MIN_SIMILARITY) * (before.len() + after.len()) as f32 {
        return;
    }
    let removed = byte_ranges(&before, changes.iter().map(|change| &change.old));
    // Changed words lose their syntax colours, which are hard to read on the stronger tint.
    let marked = |tint: Tint| tint.style().fg(Color::Reset).not_dim();
    old.spans = restyled(&old.spans, &removed, marked(Tint::RemovedWord));
    let added = byte_ranges(&after, changes.iter().map(|change| &change.new));
    new.spans = restyled(&new.spans, &added, marked(Tint::AddedWord));
}

/// Splits a line of code into words. Unicode's rules alone would treat `item.price` as one word.
fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split_word_bounds()
        .flat_map(|word| word.split_inclusive(['.', ',', ':', ';']))
}

/// Converts ranges of indices into `words` to byte ranges in the line that the words come from.
fn byte_ranges<'a>(words: &[&str], ranges: impl Iterator<Item = &'a Range<usize>>) -> Vec<Range<usize>> {
    let mut starts = vec![0];
    for (index, word) in words.iter().enumerate() {
        starts.push(starts[index] + word.len());
    }
    ranges.map(|range| starts[range.start]..starts[range.end]).collect()
}

/// Adds `style` to the text in `ranges`. The ranges are in order, and count bytes from the start of the first span.
fn restyled(spans: &[Span], ranges: &[Range<usize>], style: Style) -> Vec<Span<'static>> {
    let mut cut = Vec::new();
    let mut start = 0;
    for span in spans {
        let end = start + span.content.len();
        let mut push = |range: Range<usize>, style| {
            if !range.is_empty() {
                cut.push(Span::styled(
                    span.content[range.start - start..range.end - start].to_owned(),
                    style,
                ));
            }
        };
        let mut at = start;
        for range in ranges.iter().filter(|range| range.start < end && range.end > start) {
            push(at..range.start.max(at), span.style);
            push(range.start.max(at)..range.end.min(end), span.style.patch(style));
            at = range.end.min(end);
        }
        push(at..end, span.style);
        start = end;
    }
    cut
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tui::render::{Document, Section};

    fn texts(rows: &[Row]) -> Vec<String> {
        rows.iter().map(|row| row.to_string().trim_end().to_owned()).collect()
    }

    #[test]
    fn lines_are_numbered_and_tinted_and_only_the_changed_words_are_marked() {
        let diff = "@@ -9,2 +9,2 @@\n same\n-let x.a = 1\n+let x.b = 1\n@@ -40 +40,0 @@\n-gone\n";
        let rows = DiffStyle::new("", diff).rows(diff, &SplitContext::default(), 40);
        assert_eq!(
            texts(&rows),
            [" 9   same", "10 - let x.a = 1", "10 + let x.b = 1", " ⋮", "40 - gone"]
        );
        let tinted = |row: usize, tint: Tint| -> String {
            let spans = rows[row].spans.iter().filter(|span| span.style.bg == tint.style().bg);
            spans.map(|span| &*span.content).collect()
        };
        assert_eq!([tinted(1, Tint::RemovedWord), tinted(2, Tint::AddedWord)], ["a", "b"]);
        assert_eq!([tinted(0, Tint::Added).len(), tinted(2, Tint::Added).len()], [0, 39]);
    }

    #[tokio::test]
    async fn a_comment_that_a_hunk_leaves_open_does_not_colour_the_next_hunk() {
        let diff = "@@ -1,0 +1 @@\n+/* begins\n@@ -40,0 +41 @@\n+return 1;\n";
        let style = DiffStyle::new("a.c", diff);
        let first_span_style = || style.lines(diff, &SplitContext::default())[3].spans[0].style;
        while first_span_style() == Style::new() {
            highlight::progress().await;
        }
        assert_eq!(first_span_style(), Style::new().magenta());
    }

    #[test]
    fn numbers_go_on_from_piece_to_piece() {
        let lines: String = (1..=2000).map(|number| format!("+line {number}\n")).collect();
        let document = Document::new(vec![Section::diff("", format!("@@ -0,0 +1,2000 @@\n{lines}"))]);
        let last = document.pieces() - 1;
        assert!(last > 0);
        assert_eq!(texts(&document.rows(last, 40)).last().unwrap(), "2000 + line 2000");
    }
}
