//! Finds and writes mentions. A mention names a file to attach to a prompt, as `@path` or `@"a JSON string"`.

use crate::util::quote;
use crate::util::text::runs_words_together;

/// The most mentions that are read from one prompt. A prompt with more is probably a pasted list.
const MAX_MENTIONS: usize = 500;
const MAX_SPELLINGS: usize = 16;
const MAX_PATH_LENGTH: usize = 4096;
/// The characters that start a mention. Chinese and Japanese input methods type the full-width form.
const SIGNS: [char; 2] = ['@', '＠'];

pub fn of(path: &str) -> String {
    if path.contains(|c: char| c.is_whitespace() || c.is_control() || c == '"') {
        format!("@{}", serde_json::Value::from(path))
    } else {
        format!("@{path}")
    }
}

pub fn may_be_in(text: &str) -> bool {
    text.contains(SIGNS)
}

/// Returns the possible paths for each mention, longest first. Mentions in code and in quoted lines are skipped.
pub fn all(text: &str) -> impl Iterator<Item = Vec<String>> {
    let after_signs = quote::own_words(text).flat_map(|part| starts(part).map(|(_, rest)| rest));
    after_signs
        .take(MAX_MENTIONS)
        .map(|rest| spellings(&rest[..rest.floor_char_boundary(MAX_PATH_LENGTH)]))
}

/// Returns the offset of each `@` that can start a mention, and the text that follows it.
///
/// No space is required before the `@`, because some languages do not use spaces. An `@` is skipped only if the
/// character before it could be part of an email address or a path.
pub fn starts(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let in_address = |c: char| c.is_ascii_alphanumeric() || "/\\._-+@".contains(c);
    let signs = text
        .match_indices(SIGNS)
        .filter(move |(at, _)| !text[..*at].ends_with(in_address));
    signs.map(|(at, sign)| (at, &text[at + sign.len()..]))
}

fn spellings(rest: &str) -> Vec<String> {
    if rest.starts_with('"') {
        return serde_json::Deserializer::from_str(rest)
            .into_iter()
            .take(1)
            .flatten()
            .collect();
    }
    // Accept other kinds of quotes too, because phone keyboards replace straight quotes with curly quotes.
    for (open, close) in [('“', '”'), ('\'', '\''), ('‘', '’')] {
        if let Some((path, _)) = rest.strip_prefix(open).and_then(|inside| inside.split_once(close)) {
            return vec![path.to_owned()];
        }
    }
    let mut before = ' ';
    let word_end = rest.find(|c: char| std::mem::replace(&mut before, c) != '\\' && c.is_whitespace());
    let word = rest[..word_end.unwrap_or(rest.len())].replace("\\ ", " ");
    let ends = word
        .char_indices()
        .map(|(at, _)| at)
        .filter(|at| may_end_path(&word[..*at], &word[*at..]));
    let mut paths: Vec<_> = ends.take(MAX_SPELLINGS).map(|at| word[..at].to_owned()).collect();
    paths.push(word);
    paths.retain(|path| !path.is_empty());
    paths.reverse();
    paths
}

/// Returns true if a path can end between `before` and `after`.
///
/// A path can end at punctuation, as in `a.txt:12`. It can also end before text in a language that is written without
/// spaces, such as Chinese.
fn may_end_path(before: &str, after: &str) -> bool {
    let Some(next) = after.chars().next() else { return false };
    if !before.ends_with(char::is_alphanumeric) && !before.ends_with(['/', ')', ']']) {
        return false;
    }
    match next {
        '/' | ' ' => false,
        '.' | '-' | '_' => !after[1..].starts_with(char::is_alphanumeric),
        _ if before.ends_with('/') => !next.is_alphanumeric() && !"[(@$+".contains(next),
        _ if next.is_alphanumeric() => runs_words_together(next) && before.ends_with(|c: char| c.is_ascii()),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(text: &str, files: &[&str]) -> Vec<String> {
        all(text)
            .filter_map(|spellings| spellings.into_iter().find(|path| files.contains(&path.as_str())))
            .collect()
    }

    #[test]
    fn any_path_survives_being_mentioned() {
        let paths = ["src/a.rs", "my notes.txt", "odd\"\n\\name", "app/[id]/(a).tsx"];
        let text = format!("mail me@src/a.rs about {}", paths.map(of).join(" and "));
        assert_eq!(found(&text, &paths), paths);
    }

    #[test]
    fn a_mention_needs_no_spaces_around_it() {
        for text in [
            "@notes.txt，然后",
            "请看@notes.txt",
            "请看＠notes.txt然后",
            "@notes.txt를 봐",
            "ดู@notes.txtหน่อย",
            "@notes.txt:12",
            "@notes.txt:12:3-14",
            "(@notes.txt#L12).",
            "«@notes.txt»",
            "@notes.txt's end",
            "@other,@notes.txt...",
            "@“notes.txt”",
        ] {
            assert_eq!(found(text, &["notes.txt"]), ["notes.txt"], "{text}");
        }
        assert_eq!(found(r"@my\ notes.txt now", &["my", "my notes.txt"]), ["my notes.txt"]);
    }

    #[test]
    fn a_longer_name_and_quoted_text_attach_nothing() {
        for text in [
            "@notes.txt.bak",
            "@notes.txt2",
            "@src/gone.rs",
            "`@notes.txt`",
            "> @notes.txt",
            "```\n@src\n```",
        ] {
            assert_eq!(found(text, &["notes.txt", "src", "src/"]), [""; 0], "{text}");
        }
    }
}
