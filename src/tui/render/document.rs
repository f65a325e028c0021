//! A document: text in sections, which is laid out in pieces of limited size.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use ratatui::style::Style;
use ratatui::text::Span;

use super::diff::DiffStyle;
use super::split::{SplitContext, cut};
use super::theme::Tint;
use super::wrap::{Row, fit, indent, spans_width, tint, wrap};
use super::{ansi, diff, highlight, markdown, theme};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Format {
    Plain,
    /// A single row, with the main text `says` followed by `remark`. If both do not fit, the remark gets up to half of
    /// the row, and the main text is shortened.
    Line {
        says: Vec<Span<'static>>,
        remark: Vec<Span<'static>>,
    },
    Diff(DiffStyle),
    Markdown,
    /// The output of a command, which may contain colour codes.
    Ansi,
}

pub struct Section {
    format: Format,
    text: String,
    style: Style,
    /// The prefix of the first row, and the prefix of each later row.
    gutter: [Span<'static>; 2],
    tint: Option<Tint>,
}

impl Section {
    pub fn new(format: Format, text: impl Into<String>) -> Self {
        Self {
            format,
            text: text.into(),
            style: Style::new(),
            gutter: Default::default(),
            tint: None,
        }
    }

    pub fn line(says: Vec<Span<'static>>, remark: Vec<Span<'static>>) -> Self {
        let text: String = says.iter().map(|span| &*span.content).collect();
        Self::new(Format::Line { says, remark }, text)
    }

    pub fn faint_line(text: String) -> Self {
        Self::line(vec![Span::styled(text, theme::FAINT)], Vec::new())
    }

    pub fn blank() -> Self {
        Self::line(Vec::new(), Vec::new())
    }

    /// Returns a section that has no rows.
    pub fn empty() -> Self {
        Self::new(Format::Plain, "")
    }

    pub fn is_one_row(&self) -> bool {
        matches!(self.format, Format::Line { .. })
    }

    pub fn diff(path: &str, text: impl Into<String>) -> Self {
        let text = text.into();
        Self::new(Format::Diff(DiffStyle::new(path, &text)), text)
    }

    pub fn tint(self, tint: Tint) -> Self {
        Self {
            tint: Some(tint),
            ..self
        }
    }

    pub fn style(self, style: Style) -> Self {
        Self { style, ..self }
    }

    pub fn gutter(self, first: &'static str, rest: &'static str, style: Style) -> Self {
        Self {
            gutter: [first, rest].map(|text| Span::styled(text, style)),
            ..self
        }
    }
}

struct Piece {
    section: usize,
    range: Range<usize>,
    context: SplitContext,
}

pub struct Document {
    id: u64,
    sections: Vec<Section>,
    pieces: Vec<Piece>,
}

/// The cache key of a piece, which is a part of a document that is laid out separately. Two pieces have the same key
/// only if they have the same rows.
pub type PieceId = (u64, usize, usize, u64);

impl Document {
    pub fn new(sections: Vec<Section>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let mut document = Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            sections,
            pieces: Vec::new(),
        };
        for section in 0..document.sections.len() {
            document.split(section, 0, SplitContext::default());
        }
        document
    }

    /// Appends text to the last section. Only the end of that section has to be split into pieces again.
    pub fn append(&mut self, more: &str) {
        if let Some(Piece {
            section,
            range,
            context,
        }) = self.pieces.pop()
        {
            self.sections[section].text.push_str(more);
            self.split(section, range.start, context);
        }
    }

    fn split(&mut self, section: usize, mut start: usize, mut context: SplitContext) {
        let Section { text, format, .. } = &self.sections[section];
        while !matches!(format, Format::Line { .. })
            && let Some((length, mut next)) = cut(&text[start..], &context, *format == Format::Markdown)
        {
            if let Format::Diff(_) = format {
                next.line_numbers = diff::walk(&text[start..start + length], &context, |_, _, _| {});
            }
            self.pieces.push(Piece {
                section,
                range: start..start + length,
                context: std::mem::replace(&mut context, next),
            });
            start += length;
        }
        self.pieces.push(Piece {
            section,
            range: start..text.len(),
            context,
        });
    }

    pub(super) fn pieces(&self) -> usize {
        self.pieces.len()
    }

    pub(super) fn piece_with(&self, word: &str) -> Option<usize> {
        self.pieces.iter().position(|piece| {
            self.sections[piece.section].text[piece.range.clone()]
                .to_lowercase()
                .contains(word)
        })
    }

    pub(super) fn piece_id(&self, index: usize) -> PieceId {
        let Piece { section, range, .. } = &self.pieces[index];
        let colours = if matches!(self.sections[*section].format, Format::Markdown | Format::Diff(_)) {
            highlight::epoch()
        } else {
            0
        };
        (self.id, index, range.end, colours)
    }

    pub(super) fn rows(&self, index: usize, width: usize) -> Vec<Row> {
        let Piece {
            section,
            range,
            context,
        } = &self.pieces[index];
        let Section {
            format,
            text,
            style,
            gutter: [first, rest],
            tint: background,
        } = &self.sections[*section];
        let text = &text[range.clone()];
        let whole_width = width;
        let width = width.saturating_sub(first.width());
        let mut rows = match format {
            Format::Plain => text
                .lines()
                .flat_map(|line| wrap(&[Span::styled(line, *style)], width))
                .collect(),
            Format::Line { says, remark } => {
                let remark = fit(remark, width.saturating_sub(spans_width(says)).max(width / 2));
                let mut row = fit(says, width - spans_width(&remark.spans));
                row.extend(remark.spans);
                vec![row]
            }
            Format::Diff(diff) => diff.rows(text, context, width),
            Format::Markdown => markdown::rows(text, context, *style, width),
            Format::Ansi => ansi::rows(text, width),
        };
        indent(&mut rows, if range.start == 0 { first } else { rest }, rest);
        if let Some(background) = background {
            for row in &mut rows {
                tint(row, background.style(), whole_width);
            }
        }
        rows
    }
}
