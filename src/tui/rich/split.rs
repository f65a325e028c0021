//! Cutting text into pieces that can be laid out alone.
//!
//! A cut depends only on the text before it, so streamed text is cut exactly as the whole would be.

/// A piece ends at the first good place past this size.
const COMFORTABLE: usize = 2 << 10;
/// A line is broken once it is this long, wherever that falls.
const LONGEST_LINE: usize = 4 << 10;

/// What a piece must know about the text before it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Carry {
    /// The first byte of the line that the piece begins in the middle of.
    pub broken_line: Option<u8>,
}

/// Where the piece at the start of `text` ends, if the text goes on past that, and what it hands on.
pub fn cut(text: &str, carry: &Carry) -> Option<(usize, Carry)> {
    let mut start = 0;
    while start < COMFORTABLE {
        match next_line(&text[start..])? {
            LineEnd::Newline(length) => start += length,
            LineEnd::Broken(length) => {
                let first = carry.broken_line.filter(|_| start == 0).unwrap_or(text.as_bytes()[start]);
                return Some((start + length, Carry { broken_line: Some(first) }));
            }
        }
    }
    (start < text.len()).then(|| (start, Carry::default()))
}

enum LineEnd {
    Newline(usize),
    Broken(usize),
}

/// `None` while the line is unfinished.
fn next_line(text: &str) -> Option<LineEnd> {
    let head = &text[..text.floor_char_boundary(LONGEST_LINE)];
    if let Some(newline) = head.find('\n') {
        return Some(LineEnd::Newline(newline + 1));
    }
    let space = head.rfind(' ').filter(|space| *space > LONGEST_LINE / 2);
    (text.len() > LONGEST_LINE).then(|| LineEnd::Broken(space.map_or(head.len(), |space| space + 1)))
}
