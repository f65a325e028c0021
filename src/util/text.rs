//! Makes untrusted text safe to show in a terminal, and shortens and formats text for messages.

use std::borrow::Cow;

const CONTROL_PICTURES: u32 = 0x2400;

/// Returns true if a terminal would not simply show `c`, but would act on it or reorder the text around it.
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
pub fn sanitize(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let text = text.replace("\r\n", "\n");
    let shown = |c| if is_unsafe(c) { stand_in(c) } else { c };
    text.chars().map(shown).collect()
}

/// Works like [`sanitize`], but also replaces newlines and tabs, so that the text stays on one line.
pub fn one_line(text: &str) -> String {
    let breaks_out = |c| is_unsafe(c) || c == '\n' || c == '\t';
    let shown = |c| if breaks_out(c) { stand_in(c) } else { c };
    text.chars().map(shown).collect()
}

/// Removes surrounding spaces and one pair of quotes. This includes the curly quotes that phones type.
pub fn unquote(text: &str) -> &str {
    const QUOTES: [(char, char); 4] = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')];
    let text = text.trim();
    let inside = |&(open, close)| text.strip_prefix(open)?.strip_suffix(close);
    QUOTES.iter().find_map(inside).unwrap_or(text).trim()
}

/// Returns true for invisible characters that only affect layout, such as direction marks and soft hyphens.
pub fn is_typesetting_mark(c: char) -> bool {
    matches!(
        c,
        '\u{ad}' | '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2060}' | '\u{feff}'
    )
}

/// Removes the invisible layout characters. Use this only for prose, where the exact characters do not matter.
pub fn without_typesetting_marks(text: &str) -> Cow<'_, str> {
    if text.contains(is_typesetting_mark) {
        text.replace(is_typesetting_mark, "").into()
    } else {
        text.into()
    }
}

/// Makes every invisible character visible, so that nothing can hide in a text that the user approves.
///
/// A single joiner or variation selector after a non-ASCII character stays as it is, because it only changes how that
/// letter or emoji is drawn.
pub fn reveal_hidden(text: &str) -> String {
    let shapes = |c| matches!(c, '\u{200c}' | '\u{200d}' | '\u{fe0e}' | '\u{fe0f}');
    let is_hidden = |c| {
        is_typesetting_mark(c)
            || matches!(
                c,
                '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}' | '\u{180b}'..='\u{180f}'
            )
            || matches!(c, '\u{2061}'..='\u{206f}' | '\u{3164}' | '\u{fe00}'..='\u{fe0d}' | '\u{ffa0}')
            || matches!(c, '\u{fff0}'..='\u{fffb}' | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}')
    };
    let mut before = ' ';
    let shown = |c| {
        let follows_a_shape = !before.is_ascii() && (!shapes(before) || (before, c) == ('\u{fe0f}', '\u{200d}'));
        before = c;
        if is_hidden(c) || (shapes(c) && !follows_a_shape) {
            char::REPLACEMENT_CHARACTER
        } else {
            c
        }
    };
    text.chars().map(shown).collect()
}

/// Returns the first line of `text`, cut to at most `bytes` bytes. Adds an ellipsis if anything was left out.
pub fn excerpt(text: &str, bytes: usize) -> String {
    let text = text.trim();
    let head = &text[..text.floor_char_boundary(bytes)];
    let line = head.lines().next().unwrap_or_default();
    if line.len() == text.len() {
        line.to_owned()
    } else {
        format!("{line}…")
    }
}

/// Returns the end of `text`, with a length of at most `bytes` bytes.
pub fn last_bytes(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// Keeps the head and the tail of a text longer than `limit` bytes, and marks the cut.
pub fn head_and_tail(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let head = text.floor_char_boundary(limit / 2);
    let tail = text.ceil_char_boundary(text.len() - limit / 2);
    with_cut(&text[..head], tail - head, &text[tail..]).into()
}

/// Joins the start and the end of a text. If `cut` is not zero, a mark between them says how many bytes were removed.
pub fn with_cut(head: &str, cut: usize, tail: &str) -> String {
    if cut == 0 {
        [head, tail].concat()
    } else {
        format!("{head}\n[… {cut} bytes cut …]\n{tail}")
    }
}

/// Converts a file's text to what the user would have typed. This removes the byte-order mark and the final newlines,
/// and turns CRLF into LF.
pub fn as_typed(saved: &str) -> String {
    saved
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .trim_end_matches('\n')
        .to_owned()
}

/// Returns true if `c` belongs to a writing system that puts no space between words or after a name, such as Chinese or
/// Thai.
pub fn runs_words_together(c: char) -> bool {
    let is_southeast_asian = matches!(c, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}');
    let is_east_asian = matches!(c, '\u{2e80}'..='\u{d7ff}' | '\u{f900}'..='\u{faff}' | '\u{ff00}'..='\u{ffef}');
    is_southeast_asian || is_east_asian || matches!(c, '\u{20000}'..='\u{3ffff}')
}

/// Returns the value of a decimal digit. Digits of other scripts, such as Arabic or Thai, count too.
pub fn digit_value(c: char) -> Option<usize> {
    const ZEROS: [char; 18] = [
        '0', '０', '٠', '۰', '०', '০', '੦', '૦', '୦', '௦', '౦', '೦', '൦', '๐', '໐', '༠', '၀', '០',
    ];
    ZEROS
        .into_iter()
        .find_map(|zero| (c as usize).checked_sub(zero as usize).filter(|value| *value < 10))
}

pub fn capitalize(text: &str) -> String {
    let (first, rest) = text.split_at(text.ceil_char_boundary(1));
    first.to_uppercase() + rest
}

/// Lists the first ten names, separated by commas, and says how many more there are.
pub fn name_some(names: &[impl ToString]) -> String {
    const NAMED: usize = 10;
    let mut listed: Vec<_> = names.iter().take(NAMED).map(ToString::to_string).collect();
    if names.len() > NAMED {
        listed.push(format!("and {} more", names.len() - NAMED));
    }
    listed.join(", ")
}

/// Formats a file's size, such as `12 kB` or `1.5 MB`. The size is rounded up, so that a file which is over a limit never
/// seems to be within it.
pub fn describe_size(bytes: u64) -> String {
    match bytes {
        0..1024 => pluralize(bytes as usize, "byte"),
        1024..1_048_576 => format!("{} kB", bytes.div_ceil(1024)),
        _ => format!("{:.1} MB", (bytes as f64 / 104_857.6).ceil() / 10.0),
    }
}

/// Formats a count with its noun, such as `1 prompt` or `2 prompts`.
pub fn pluralize(number: usize, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{plural}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_overrides_become_visible() {
        let text = "a\x1b[2J\u{9b}\u{202e}b\rc\r\n\td";
        assert_eq!(sanitize(text), "a␛[2J\u{fffd}\u{fffd}b␍c\n\td");
        assert_eq!(one_line("a\nb\tc"), "a␊b␉c");
    }

    #[test]
    fn an_approval_hides_nothing_and_keeps_what_only_shapes() {
        assert_eq!(
            reveal_hidden("r\u{200d}m\u{ad} a\u{e0041}\u{200e}"),
            "r\u{fffd}m\u{fffd} a\u{fffd}\u{fffd}"
        );
        assert_eq!(reveal_hidden("é\u{200c}\u{200c}"), "é\u{200c}\u{fffd}");
        for whole in ["👩‍💻 ❤️‍🔥", "می\u{200c}خواهم"] {
            assert_eq!(reveal_hidden(whole), whole);
        }
    }

    #[test]
    fn cuts_fall_between_characters_and_are_marked() {
        assert_eq!(excerpt("ééé", 3), "é…");
        assert_eq!(excerpt("one\ntwo", 80), "one…");
        assert_eq!(head_and_tail("ééééé", 10), "ééééé");
        assert_eq!(head_and_tail("ééééé", 6), "é\n[… 6 bytes cut …]\né");
    }
}
