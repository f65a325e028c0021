//! Protects characters that an agent means literally, such as `*` and `_` in paths, globs and formulas.
//!
//! Before parsing, each such character is replaced with a Unicode noncharacter, which the parser treats as a letter.
//! After parsing, the original characters are restored.

use crate::util::quote::{Fence, LinePart, code_spans};
use crate::util::text::runs_words_together;

const MASKED: &str = "*_~\\[]<>|#+-=&!";
const FIRST_MASK: u32 = 0xfdd0;
/// A placeholder that the parser treats as a letter, and that is removed after parsing. The placeholder lets `**` and
/// `~~` work between punctuation and a word. CommonMark does not allow that, but Chinese and Japanese text needs it.
const GLUE: char = '\u{fdef}';
/// The number of characters to search for the end of a formula, or for a closing mark.
const REACH: usize = 2000;
/// The characters that follow an argument or a list item in code. Emphasized text does not start with one of them.
const ITEM_ENDS: &str = ")]},;";

pub fn mask(text: &str) -> String {
    let text = text.replace(is_reserved, "\u{fffd}");
    let mut masked = String::with_capacity(text.len());
    let mut fence = Fence::default();
    let mut prose = Vec::new();
    for line in text.split_inclusive('\n') {
        if fence.covers(line) {
            mask_prose(&std::mem::take(&mut prose), &mut masked);
            masked.push_str(line);
            continue;
        }
        for LinePart { text: part, is_code } in code_spans(line) {
            let mut before = ' ';
            for c in part.chars() {
                // In inline code, only a pipe needs protection, because it would end a table cell.
                let is_cell_end = is_code && c == '|' && before != '\\';
                prose.push(Letter {
                    c: if is_cell_end { mask_of(c) } else { c },
                    is_code,
                });
                before = c;
            }
        }
    }
    mask_prose(&prose, &mut masked);
    masked
}

pub fn unmask(text: &str) -> String {
    let original = |c: char| match c {
        _ if is_reserved(c) => MASKED.chars().nth((c as u32 - FIRST_MASK) as usize),
        _ => Some(c),
    };
    text.chars().filter_map(original).collect()
}

fn is_reserved(c: char) -> bool {
    (FIRST_MASK..=GLUE as u32).contains(&(c as u32))
}

fn mask_of(c: char) -> char {
    MASKED
        .find(c)
        .and_then(|index| char::from_u32(FIRST_MASK + index as u32))
        .unwrap_or(c)
}

#[derive(Clone, Copy)]
struct Letter {
    c: char,
    is_code: bool,
}

fn mask_prose(prose: &[Letter], masked: &mut String) {
    let text: Vec<char> = prose.iter().map(|letter| letter.c).collect();
    let mut at = 0;
    let mut italics = OpenItalics::default();
    while let Some(&Letter { c, is_code }) = prose.get(at) {
        let before = &text[..at];
        let rest = &text[at..text.len().min(at + REACH)];
        let run = rest.iter().take_while(|next| **next == c).count();
        let left = before.last().copied().unwrap_or(' ');
        let right = rest.get(run).copied().unwrap_or(' ');
        if is_code {
            masked.push(c);
            at += 1;
        } else if let Some(length) = literal_length(before, rest, run) {
            masked.extend(rest[..length].iter().copied().map(mask_of));
            at += length;
        } else if c == '*' && run == 1 && italics.is_stray_star(right) {
            masked.push(mask_of(c));
            at += 1;
        } else if c == '*' || (c == '~' && run == 2) {
            if c == '*' && run % 2 == 1 {
                italics.pass_star(left, right);
            }
            let needs_glue = runs_words_together(left) || runs_words_together(right);
            masked.extend((needs_glue && is_punctuation(left) && right.is_alphanumeric()).then_some(GLUE));
            masked.extend(&rest[..run]);
            masked.extend((needs_glue && left.is_alphanumeric() && is_punctuation(right)).then_some(GLUE));
            at += run;
        } else {
            // Copy a backslash together with the character that it escapes.
            let length = if c == '\\' { rest.len().min(2) } else { run };
            masked.extend(&rest[..length]);
            at += length;
        }
    }
}

/// An estimate of how many stars have started italic text that has not ended yet. If the estimate is too high, the
/// parser decides what a star means.
#[derive(Default)]
struct OpenItalics(usize);

impl OpenItalics {
    fn pass_star(&mut self, left: char, right: char) {
        let can_close = !left.is_whitespace() && (left.is_alphanumeric() || !right.is_alphanumeric());
        if can_close && self.0 > 0 {
            self.0 -= 1;
        } else if !right.is_whitespace() {
            self.0 += 1;
        }
    }

    /// Returns true if an asterisk that is followed by the character `right` neither starts nor ends italic text, as in
    /// `SELECT a.*, b.*`.
    fn is_stray_star(&self, right: char) -> bool {
        self.0 == 0 && ITEM_ENDS.contains(right)
    }
}

/// Returns the number of characters at the start of `rest` that are meant literally, if there are any. `run` is the
/// number of times that the first character is repeated there.
fn literal_length(before: &[char], rest: &[char], run: usize) -> Option<usize> {
    let left = before.last().copied().unwrap_or(' ');
    let right = rest.get(run).copied().unwrap_or(' ');
    match rest[0] {
        '*' | '_' if stands_alone(left, right) => Some(run),
        '_' if run == 1 && left == ' ' && ITEM_ENDS.contains(right) => Some(run),
        '$' => dollar_formula(rest, run),
        '\\' => bracket_formula(rest).or_else(|| windows_path(before, rest)),
        '_' => dunder(rest, run).or(is_underscore_in_name(left, &rest[run..]).then_some(run)),
        '*' => is_literal_star(left, run, &rest[run..]).then_some(run),
        '~' => (run == 1).then_some(1),
        '[' if left.is_ascii_alphanumeric() => {
            let close = rest.iter().position(|c| *c == ']')?;
            (!rest[close..].starts_with(&[']', '(', 'h', 't', 't', 'p'])).then_some(1)
        }
        _ => None,
    }
}

/// Returns true if the mark between `left` and `right` is a whole argument or a whole quotation, as in `count(*)`,
/// `Some(_)` and `"*"`.
fn stands_alone(left: char, right: char) -> bool {
    let is_argument = "([{".contains(left) && ITEM_ENDS.contains(right);
    let is_quoted = left == right && "\"'|".contains(left);
    is_argument || is_quoted || matches!((left, right), ('<', '>') | ('（', '）') | ('“', '”') | ('‘', '’'))
}

fn dollar_formula(rest: &[char], run: usize) -> Option<usize> {
    if run == 2 {
        return formula_length(rest, ['$', '$']);
    }
    // Prices and shell variables, as in `$5 or $6` and `$HOME/$USER`, must not be read as formulas. So the text is not
    // a formula if the second `$` has a space before it, or a name or a number after it.
    let end = 1 + rest[1..].iter().position(|c| ['$', '\n', '`'].contains(c))?;
    let is_formula = run == 1
        && rest[end] == '$'
        && !rest[1].is_whitespace()
        && !rest[end - 1].is_whitespace()
        && rest
            .get(end + 1)
            .is_none_or(|c| !c.is_ascii_alphanumeric() && !['{', '('].contains(c));
    is_formula.then_some(end + 1)
}

fn bracket_formula(rest: &[char]) -> Option<usize> {
    match rest.get(1)? {
        '(' => formula_length(rest, ['\\', ')']),
        '[' => formula_length(rest, ['\\', ']']),
        _ => None,
    }
}

/// Returns the length of a formula, including its `closing` mark. A formula cannot contain code or an empty line.
fn formula_length(rest: &[char], closing: [char; 2]) -> Option<usize> {
    let stops = |pair: &[char]| pair == closing || pair[0] == '`' || pair == ['\n', '\n'];
    let end = 2 + rest[2..].windows(2).position(stops)?;
    rest[end..].starts_with(&closing).then_some(end + 2)
}

/// Returns the length of the rest of a Windows path, if the backslash at the start of `rest` is part of one.
fn windows_path(before: &[char], rest: &[char]) -> Option<usize> {
    let word = rest
        .iter()
        .take_while(|c| !c.is_whitespace() && !['`', '|'].contains(c))
        .count();
    let is_path = matches!(before, [.., 'A'..='Z', ':'] | [.., ' ' | '.', '.'] | ['.'])
        || rest[..word]
            .windows(2)
            .any(|pair| pair[0] == '\\' && pair[1].is_alphanumeric());
    // A `**` at the end of the path may close bold text, so it is not part of the path.
    let closing = rest[..word].windows(2).rposition(|pair| pair == ['*', '*']);
    is_path.then_some(closing.filter(|at| rest[at - 1] != '\\').unwrap_or(word))
}

/// Returns the length of a name such as `__init__`, if `rest` starts with one.
fn dunder(rest: &[char], run: usize) -> Option<usize> {
    let name = rest
        .iter()
        .take_while(|c| c.is_ascii_alphanumeric() || **c == '_')
        .count();
    (run == 2 && name > 4 && rest[..name].ends_with(&['_', '_'])).then_some(name)
}

fn is_underscore_in_name(left: char, after: &[char]) -> bool {
    let starts_name = ['/', '.'].contains(&left) && after.first().is_some_and(|c| c.is_alphanumeric());
    starts_name || after.starts_with(&['/']) || starts_extension(after)
}

fn is_literal_star(left: char, run: usize, after: &[char]) -> bool {
    let right = after.first().copied().unwrap_or(' ');
    let is_operand = |c: char| c.is_alphanumeric() && !runs_words_together(c);
    let is_negative = matches!(after, ['-', '0'..='9', ..]);
    match run {
        1 => {
            let ends_operand = is_operand(left) || ".)]_".contains(left);
            let starts_operand = is_operand(right) || "($[".contains(right) || is_negative;
            let is_glob = left == '/' || right == '/' || right == '_' || starts_extension(after);
            is_glob || (ends_operand && starts_operand)
        }
        2 if right == '/' && !left.is_alphanumeric() => left == '/' || !closes_bold_next(after),
        2 => (is_operand(left) && (is_operand(right) || is_negative)) || (left == ')' && right.is_ascii_digit()),
        _ => false,
    }
}

/// Returns true if the next asterisks close bold text. This distinguishes the bold `**/usr/bin**` from the glob
/// `**/dist/**`.
fn closes_bold_next(after: &[char]) -> bool {
    let Some(star) = after.iter().position(|c| ['*', '\n'].contains(c)) else {
        return false;
    };
    after[star..].starts_with(&['*', '*']) && !" /(\"'".contains(after[star - 1])
}

fn starts_extension(text: &[char]) -> bool {
    matches!(text, ['.', next, ..] if next.is_ascii_lowercase() || *next == '{')
}

fn is_punctuation(c: char) -> bool {
    !c.is_alphanumeric() && !c.is_whitespace()
}
