//! Decides how a grapheme is shown, and how many cells it takes.

use std::borrow::Cow;

use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::util::text::{is_unsafe, one_line};

pub const TAB_WIDTH: usize = 4;

/// Returns the text to show for a grapheme, and its width in cells. An invisible or unsafe grapheme is replaced by
/// something visible.
pub fn glyph(grapheme: &str) -> (Cow<'_, str>, usize) {
    let shown: Cow<str> = match grapheme.as_bytes() {
        [b' '..=b'~'] => return (grapheme.into(), 1),
        b"\t" => " ".repeat(TAB_WIDTH).into(),
        _ if grapheme.contains(|c| is_unsafe(c) || c == '\n') => one_line(grapheme).into(),
        _ if cells(grapheme) == 0 => "\u{fffd}".into(),
        _ => grapheme.into(),
    };
    let width = cells(&shown);
    (shown, width)
}

pub fn width(text: &str) -> usize {
    text.graphemes(true).map(|grapheme| glyph(grapheme).1).sum()
}

/// Returns true if terminals disagree on the width of this grapheme. For example, only some terminals give each vowel
/// sign of a syllable its own cell.
pub fn is_disputed(grapheme: &str) -> bool {
    !grapheme.is_ascii()
        && grapheme
            .chars()
            .enumerate()
            .any(|(index, c)| is_spacing_mark(c) || (index > 0 && is_narrow_letter(c)))
}

/// Returns the grapheme's width. If terminals disagree on it, this is the largest width that any of them uses, so that
/// nothing is drawn over the grapheme.
fn cells(grapheme: &str) -> usize {
    if !is_disputed(grapheme) {
        return grapheme.width();
    }
    grapheme
        .chars()
        .map(|c| c.width().unwrap_or_default().max(is_spacing_mark(c).into()))
        .sum()
}

fn is_spacing_mark(c: char) -> bool {
    matches!(
        c.general_category(),
        GeneralCategory::SpacingMark | GeneralCategory::ModifierLetter
    )
}

fn is_narrow_letter(c: char) -> bool {
    c.general_category() == GeneralCategory::OtherLetter && c.width() == Some(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_syllable_gets_a_cell_for_each_part_that_takes_room() {
        for (text, cells) in [
            ("আমার", 4),
            ("বাংলা", 5),
            ("தமிழா", 5),
            ("ಕನ್ನಡಿ", 4),
            ("ｶﾞ", 2),
            ("น้ำ", 2),
            ("لا", 2),
            ("👩‍💻", 2),
        ] {
            assert_eq!(width(text), cells, "{text}");
        }
    }
}
