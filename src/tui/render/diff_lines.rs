//! Gives access to the lines of one file's diff. Lines are coloured in pieces, when they are first drawn.

use std::collections::HashMap;
use std::ops::Range;

use super::diff::{DiffLine, DiffStyle, walk};
use super::highlight;
use super::split::SplitContext;
use super::wrap::Row;
use crate::util::text::pluralize;

const PIECE_LINES: usize = 100;
const SHOWN_LINE_BYTES: usize = 2000;

pub struct LineInfo {
    pub sign: char,
    /// A removed line has its number in the old file. Other lines have their numbers in the new file.
    pub number: Option<usize>,
    /// The position of the line in the diff, including its line feed.
    pub bytes: Range<usize>,
}

pub struct DiffLines {
    style: DiffStyle,
    lines: Vec<LineInfo>,
    pieces: Vec<SplitContext>,
    styled: HashMap<usize, Vec<DiffLine>>,
    colours: u64,
}

impl DiffLines {
    pub fn new(path: &str, hunks: &str) -> Self {
        let mut lines = Vec::new();
        let mut pieces = Vec::new();
        let mut context = SplitContext::default();
        let mut start = 0;
        for (index, line) in hunks.split_inclusive('\n').enumerate() {
            if index % PIECE_LINES == 0 {
                pieces.push(context.clone());
            }
            let bytes = start..start + line.len();
            start = bytes.end;
            context.line_numbers = walk(line, &context, |sign, number, _| {
                lines.push(LineInfo {
                    sign,
                    number,
                    bytes: bytes.clone(),
                })
            });
        }
        Self {
            style: DiffStyle::new(path, hunks),
            lines,
            pieces,
            styled: HashMap::new(),
            colours: 0,
        }
    }

    pub fn lines(&self) -> &[LineInfo] {
        &self.lines
    }

    /// Returns the rows of one line. `hunks` must be the text that was given to [`Self::new`].
    pub fn rows(&mut self, hunks: &str, line: usize, width: usize) -> Vec<Row> {
        if std::mem::replace(&mut self.colours, highlight::epoch()) != self.colours || self.styled.len() > 8 {
            self.styled.clear();
        }
        let piece = line / PIECE_LINES;
        let styled = self.styled.entry(piece).or_insert_with(|| {
            let mut text = String::new();
            for info in self.lines.iter().skip(piece * PIECE_LINES).take(PIECE_LINES) {
                let line = hunks[info.bytes.clone()].trim_end_matches('\n');
                let shown = &line[..line.floor_char_boundary(SHOWN_LINE_BYTES)];
                text += shown;
                if shown.len() < line.len() {
                    text += &format!("… [{} not shown]", pluralize(line.len() - shown.len(), "more byte"));
                }
                text.push('\n');
            }
            self.style.lines(&text, &self.pieces[piece])
        });
        styled
            .get(line % PIECE_LINES)
            .map(|line| self.style.line_rows(line, width))
            .unwrap_or_default()
    }
}
