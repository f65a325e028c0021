//! Cuts text into pieces that can each be laid out separately.
//!
//! The position of a cut depends only on the text before the cut and on the next byte. Text that arrives in parts is
//! therefore cut at the same positions as the complete text.

/// The size in bytes after which a piece of text ends where the next Markdown block starts.
const SOFT_PIECE_LIMIT: usize = 2 << 10;
/// The size in bytes after which a piece of text ends at the next line break, even inside a Markdown block.
const HARD_PIECE_LIMIT: usize = 5 << 10;
/// The length of the longest line that is kept whole. A longer line is split between pieces.
const MAX_LINE_LENGTH: usize = 4 << 10;
const MAX_TABLE_HEAD_LENGTH: usize = 1 << 10;

/// The facts about the preceding text that are needed to lay out a piece by itself.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SplitContext {
    /// If the piece begins in the middle of a line, this is the first byte of that line.
    pub broken_line: Option<u8>,
    pub within: BlockKind,
    /// In a diff, the numbers of the next old line and the next new one.
    pub line_numbers: Option<(usize, usize)>,
}

/// The kind of Markdown block in which a line begins.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum BlockKind {
    #[default]
    Text,
    /// The line follows a blank line, and is not in a code block.
    Gap,
    Fence {
        marker: String,
        language: String,
    },
    Table {
        head: String,
    },
}

impl BlockKind {
    /// Returns the Markdown to put in front of a piece, so that the parser is in the right block when the piece begins.
    pub fn preamble(&self) -> String {
        match self {
            Self::Fence { marker, language } => format!("{marker}{language}\n"),
            Self::Table { head } => head.clone(),
            Self::Text | Self::Gap => String::new(),
        }
    }

    /// Updates the block kind for the line that follows `line`. The kind is guessed, without a Markdown parser. A wrong
    /// guess only affects how the text looks at the start of the next piece.
    fn advance(&mut self, previous: &str, line: &str) {
        let content = line.trim();
        let run = ['`', '~'].map(|c| &content[..content.len() - content.trim_start_matches(c).len()]);
        let fence = run
            .into_iter()
            .find(|run| (3..100).contains(&run.len()))
            .map(|run| (run, &content[run.len()..]));
        let is_table_rule =
            content.contains('|') && content.contains('-') && content.bytes().all(|byte| b"|-: ".contains(&byte));
        *self = match (&*self, fence) {
            (Self::Fence { marker, .. }, Some((run, ""))) if run.starts_with(marker) => Self::Text,
            (Self::Fence { .. }, _) => return,
            (_, Some((run, info))) if !info.contains('`') => Self::Fence {
                marker: run.to_owned(),
                language: info
                    .trim()
                    .chars()
                    .take_while(char::is_ascii_alphanumeric)
                    .take(20)
                    .collect(),
            },
            _ if content.is_empty() => Self::Gap,
            (Self::Table { .. }, _) => return,
            _ if is_table_rule && previous.len() + line.len() < MAX_TABLE_HEAD_LENGTH => Self::Table {
                head: [previous, line].concat(),
            },
            _ => Self::Text,
        };
    }
}

/// Returns the length of the first piece of `text`, and the context for the next piece. Returns `None` if all of the
/// text is one piece.
pub fn cut(text: &str, context: &SplitContext, is_markdown: bool) -> Option<(usize, SplitContext)> {
    let mut start = 0;
    let mut previous = "";
    let mut within = context.within.clone();
    loop {
        let first = *text.as_bytes().get(start)?;
        // An indented line belongs to the block above it, and a numbered line may continue that block's list. So a line
        // that starts with whitespace or a digit does not count as the start of a new block.
        let begins_block = within == BlockKind::Gap && !first.is_ascii_whitespace() && !first.is_ascii_digit();
        if start >= HARD_PIECE_LIMIT || (start >= SOFT_PIECE_LIMIT && (begins_block || !is_markdown)) {
            return Some((
                start,
                SplitContext {
                    broken_line: None,
                    within,
                    line_numbers: None,
                },
            ));
        }
        match next_line(&text[start..])? {
            LineEnd::Newline(length) => {
                let line = &text[start..start + length];
                if is_markdown {
                    within.advance(previous, line);
                }
                start += length;
                previous = line;
            }
            LineEnd::Broken(length) => {
                let first = if start == 0 {
                    context.broken_line.unwrap_or(first)
                } else {
                    first
                };
                let within = if matches!(within, BlockKind::Fence { .. }) {
                    within
                } else {
                    BlockKind::Text
                };
                return Some((
                    start + length,
                    SplitContext {
                        broken_line: Some(first),
                        within,
                        line_numbers: None,
                    },
                ));
            }
        }
    }
}

enum LineEnd {
    Newline(usize),
    Broken(usize),
}

/// Returns where the first line of `text` ends, or `None` if that line is not finished yet.
fn next_line(text: &str) -> Option<LineEnd> {
    let head = &text[..text.floor_char_boundary(MAX_LINE_LENGTH)];
    if let Some(newline) = head.find('\n') {
        return Some(LineEnd::Newline(newline + 1));
    }
    let space = head.rfind(' ').filter(|space| *space > MAX_LINE_LENGTH / 2);
    (text.len() > MAX_LINE_LENGTH).then(|| LineEnd::Broken(space.map_or(head.len(), |space| space + 1)))
}
