//! Text from outside: making it harmless in a terminal, and cutting it to size.

use std::borrow::Cow;

const CONTROL_PICTURES: u32 = 0x2400;

/// Whether a terminal would act on `c`, or reorder its neighbours, instead of showing it.
pub fn is_unsafe(c: char) -> bool {
    let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let separates = matches!(c, '\u{2028}' | '\u{2029}');
    (c.is_control() && c != '\n' && c != '\t') || reorders || separates
}

fn stand_in(c: char) -> char {
    match c {
        '\0'..='\x1f' => char::from_u32(CONTROL_PICTURES + c as u32),
        _ => None,
    }
    .unwrap_or(char::REPLACEMENT_CHARACTER)
}

/// Replaces every unsafe character with a visible one. Newlines and tabs stay.
pub fn harmless(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let text = text.replace("\r\n", "\n");
    let shown = |c| if is_unsafe(c) { stand_in(c) } else { c };
    text.chars().map(shown).collect()
}

/// Like [`harmless`], for a name that must stay on its line.
pub fn one_line(text: &str) -> String {
    let breaks_out = |c| is_unsafe(c) || c == '\n' || c == '\t';
    let shown = |c| if breaks_out(c) { stand_in(c) } else { c };
    text.chars().map(shown).collect()
}

/// The first line of `text` in about `bytes` bytes, with an ellipsis when there was more.
pub fn excerpt(text: &str, bytes: usize) -> String {
    let text = text.trim();
    let head = &text[..text.floor_char_boundary(bytes)];
    let line = head.lines().next().unwrap_or_default();
    if line.len() == text.len() { line.to_owned() } else { format!("{line}…") }
}

/// Keeps the head and the tail of a text longer than `limit` bytes, and marks the cut.
pub fn head_and_tail(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let head = text.floor_char_boundary(limit / 2);
    let tail = text.ceil_char_boundary(text.len() - limit / 2);
    let cut = tail - head;
    format!("{}\n[… {cut} bytes cut …]\n{}", &text[..head], &text[tail..]).into()
}

/// A saved file's text as if it had been typed: no byte-order mark, plain line ends, and none at the end.
pub fn as_typed(saved: &str) -> String {
    saved.trim_start_matches('\u{feff}').replace("\r\n", "\n").trim_end_matches('\n').to_owned()
}

/// `1 prompt`, `2 prompts`.
pub fn count(number: usize, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{plural}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_overrides_become_visible() {
        let text = "a\x1b[2J\u{9b}\u{202e}b\rc\r\n\td";
        assert_eq!(harmless(text), "a␛[2J\u{fffd}\u{fffd}b␍c\n\td");
        assert_eq!(one_line("a\nb\tc"), "a␊b␉c");
    }

    #[test]
    fn cuts_fall_between_characters_and_are_marked() {
        assert_eq!(excerpt("ééé", 3), "é…");
        assert_eq!(excerpt("one\ntwo", 80), "one…");
        assert_eq!(head_and_tail("ééééé", 10), "ééééé");
        assert_eq!(head_and_tail("ééééé", 6), "é\n[… 6 bytes cut …]\né");
    }
}
