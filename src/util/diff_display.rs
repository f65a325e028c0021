//! Turns the bytes of a diff into text in which every difference can be seen.

use std::borrow::Cow;
use std::fmt::Write;

use super::diff;
use super::text::is_typesetting_mark;

const TAB: char = '→';
const SPACE: char = '·';
/// The mark for a carriage return. Git uses the same mark, and many fonts have no symbol for this character.
const CARRIAGE_RETURN: &str = "^M";

pub struct DisplayedDiff {
    /// The text to show. It has one line for each line of the diff.
    pub text: String,
    /// True if the text has marks in place of tabs, spaces or line endings.
    pub has_marks: bool,
}

/// Decodes the hunks of a diff, and marks the differences that would be invisible.
pub fn display(hunks: &[u8]) -> DisplayedDiff {
    let mut shown = DisplayedDiff {
        text: String::with_capacity(hunks.len()),
        has_marks: false,
    };
    for hunk in diff::hunks(hunks) {
        add_hunk(&mut shown, &decode(hunk));
    }
    shown
}

/// Decodes UTF-8. Any other byte becomes its number, such as `<A3>`, so that different bytes never look the same.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.into();
    }
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        for byte in chunk.invalid() {
            _ = write!(text, "<{byte:02X}>");
        }
    }
    text.into()
}

/// Normalizes `line` for comparison. The result does not depend on indentation or on the marks that [`display`] adds.
pub fn without_spacing(line: &str) -> String {
    let mut text = String::new();
    push_revealed(&mut text, line);
    text.retain(|c| !matches!(c, TAB | SPACE | ' ' | '\n'));
    text.replace(CARRIAGE_RETURN, "")
}

struct Line<'a> {
    sign: char,
    text: &'a str,
    ends_in_crlf: bool,
    has_lookalike: bool,
}

impl Line<'_> {
    fn is_in_file(&self) -> bool {
        !matches!(self.sign, '@' | '\\')
    }
}

fn add_hunk(shown: &mut DisplayedDiff, hunk: &str) {
    if is_plain(hunk) {
        shown.text += hunk;
        return;
    }
    let mut lines = Vec::new();
    for line in hunk.split_terminator('\n') {
        let mut chars = line.chars();
        let sign = chars.next().unwrap_or(' ');
        let text = chars.as_str();
        lines.push(Line {
            sign,
            text: text.strip_suffix('\r').unwrap_or(text),
            ends_in_crlf: text.ends_with('\r'),
            has_lookalike: false,
        });
    }
    for change in lines.split_mut(|line| line.sign == ' ') {
        find_lookalikes(change);
    }
    // If every line ends in CRLF, the line endings are not part of the change. So carriage returns are marked only if
    // some line ends in a plain LF.
    let has_lf = lines.iter().enumerate().any(|(index, line)| {
        let has_ending = lines.get(index + 1).is_none_or(|next| next.sign != '\\');
        line.is_in_file() && has_ending && !line.ends_in_crlf
    });
    for line in lines {
        shown.text.push(line.sign);
        if line.has_lookalike {
            push_revealed(&mut shown.text, line.text);
            shown.has_marks = true;
        } else {
            shown.text += line.text;
        }
        if line.ends_in_crlf && has_lf {
            shown.text += CARRIAGE_RETURN;
            shown.has_marks = true;
        }
        shown.text.push('\n');
    }
}

/// Returns true if a hunk certainly needs no marks. Most hunks need none, and this check is much faster than the search
/// for invisible differences.
fn is_plain(hunk: &str) -> bool {
    let bytes = hunk.as_bytes();
    let ends_in_space = |line: &[u8]| line.len() > 2 && line.ends_with(b" \n");
    hunk.is_ascii() && memchr::memchr3(b'\t', b'\r', b'\\', bytes).is_none() && !diff::lines(bytes).any(ends_in_space)
}

/// Finds the removed and added lines of one change that differ only in characters that cannot be seen.
fn find_lookalikes(change: &mut [Line]) {
    let has_sign = |sign| change.iter().any(|line| line.sign == sign);
    if !has_sign('-') || !has_sign('+') || !change.iter().any(|line| has_hidden(line.text)) {
        return;
    }
    let mut lines: Vec<_> = change
        .iter_mut()
        .filter(|line| line.is_in_file())
        .map(|line| (visible_hash(line.text), line))
        .collect();
    lines.sort_unstable_by_key(|(hash, _)| *hash);
    for group in lines.chunk_by_mut(|one, next| one.0 == next.0) {
        let first = &group[0].1;
        if group.iter().any(|(_, line)| line.sign != first.sign)
            && group.iter().any(|(_, line)| line.text != first.text)
            && group.iter().any(|(_, line)| has_hidden(line.text))
        {
            for (_, line) in group {
                line.has_lookalike = true;
            }
        }
    }
}

/// Hashes the visible characters of a line. A hash collision is harmless: the two lines only get unnecessary marks.
fn visible_hash(line: &str) -> u64 {
    let visible = line.chars().filter(|c| !is_blank(*c));
    visible.fold(0, |hash, c| hash.wrapping_mul(1_000_003).wrapping_add(c.into()))
}

/// Returns true if `c` is drawn as empty space, or is not drawn at all.
fn is_blank(c: char) -> bool {
    !c.is_ascii_graphic() && (c.is_whitespace() || is_typesetting_mark(c) || matches!(c, '\u{200c}' | '\u{200d}'))
}

fn has_hidden(line: &str) -> bool {
    line.ends_with(' ') || line.contains(|c| c != ' ' && is_blank(c))
}

/// Appends `line` with a mark in place of every blank character, except for the spaces between words.
fn push_revealed(text: &mut String, line: &str) {
    let words = line.len() - line.trim_start().len()..line.trim_end().len();
    for (at, c) in line.char_indices() {
        match c {
            '\t' => text.push(TAB),
            '\r' => text.push_str(CARRIAGE_RETURN),
            ' ' if !words.contains(&at) => text.push(SPACE),
            ' ' | '\n' => text.push(c),
            _ if is_blank(c) => _ = write!(text, "<U+{:04X}>", c as u32),
            _ => text.push(c),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_differences_that_cannot_be_seen_are_marked() {
        let cases: [(&[u8], &[u8], &str); 9] = [
            (b"\xa3 5\n", b"\xa5 5\n", "-<A3> 5\n+<A5> 5\n"),
            (b"a\r\nb\r\n", b"new\na\nb\n", "-a^M\n-b^M\n+new\n+a\n+b\n"),
            (b"\ta b\n", b"new\n    a b\n", "-→a b\n+new\n+····a b\n"),
            (b"a \n", b"a\n", "-a·\n+a\n"),
            ("a\u{a0}b\n".as_bytes(), b"a b\n", "-a<U+00A0>b\n+a b\n"),
            (b"a\n", b"a", "-a\n+a\n\\ No newline at end of file\n"),
            (b"a\r\n", b"b\r\nc", "-a\n+b\n+c\n\\ No newline at end of file\n"),
            (b"\ta\n", b"\tb\n", "-\ta\n+\tb\n"),
            (b"  a\n", b"    a\n", "-  a\n+    a\n"),
        ];
        for (old, new, expected) in cases {
            let shown = display(&diff::unified(old, new)).text;
            assert_eq!(shown.split_once('\n').unwrap().1, expected);
        }
    }
}
