//! Parses the text that the user typed to name a project.

use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use crate::util::files::{dropped_path, is_path, resolve};
use crate::util::text::unquote;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Query {
    Empty,
    Path(PathBuf),
    Name { typed: String, folded: String },
}

impl Query {
    /// Reads `text` as a path or as a name. A relative path is resolved from `base`.
    pub fn parse(text: &str, base: &Path, home: &Path) -> Self {
        Self::parse_with(text, base, home, Path::exists)
    }

    /// Like [`Self::parse`], but does not look at the disk. Use this for a query about another machine.
    pub fn parse_without_disk(text: &str, base: &Path, home: &Path) -> Self {
        Self::parse_with(text, base, home, |_| false)
    }

    fn parse_with(text: &str, base: &Path, home: &Path, exists: fn(&Path) -> bool) -> Self {
        let literal = unquote(text);
        if let Some(path) = dropped_path(text.trim())
            && !exists(&resolve(Path::new(literal), base, home))
        {
            return Self::Path(resolve(&path, base, home));
        }
        let text = literal;
        if is_path(text) {
            return Self::Path(resolve(Path::new(text), base, home));
        }
        match text.trim_end_matches('/') {
            "" => Self::Empty,
            name => Self::Name {
                typed: name.nfc().collect(),
                folded: fold(name),
            },
        }
    }
}

/// Returns the form in which names are compared. It is lower case, and each accented letter has one encoding.
pub fn fold(name: &str) -> String {
    if name.is_ascii() {
        return name.to_ascii_lowercase();
    }
    // Converting to upper case first merges letters that differ in lower case: ß and ss, ς and σ, Turkish ı and i.
    let lower: String = name
        .nfkc()
        .flat_map(char::to_uppercase)
        .flat_map(char::to_lowercase)
        .collect();
    lower.replace("i\u{307}", "i").nfc().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Query {
        Query::parse(text, Path::new("/code/app"), Path::new("/home/me"))
    }

    #[test]
    fn paths_are_resolved() {
        for (text, path) in [
            (".", "/code/app"),
            ("..", "/code"),
            ("../lib/", "/code/lib"),
            ("./src", "/code/app/src"),
            ("~", "/home/me"),
            (" '~/a b' ", "/home/me/a b"),
            ("/../x", "/x"),
            (r"/x/my\ project ", "/x/my project"),
            (r"'/x/it'\''s (1)'", "/x/it's (1)"),
            ("file:///x/my%20project", "/x/my project"),
            ("/x/it's here", "/x/it's here"),
        ] {
            assert_eq!(parse(text), Query::Path(path.into()), "{text}");
        }
    }

    #[test]
    fn every_case_of_a_letter_is_one() {
        for (name, typed) in [
            ("İzmir", "izmir"),
            ("Işık", "IŞIK"),
            ("Straße", "STRASSE"),
            ("ΟΔΌΣ", "οδός"),
            ("ａｐｉ", "API"),
        ] {
            assert_eq!(fold(name), fold(typed));
        }
    }

    #[test]
    fn names_lose_their_wrapping() {
        assert_eq!(parse(" “Cafe\u{301}/” "), parse("Café"));
        assert!(matches!(parse(".config"), Query::Name { .. }));
        assert_eq!(parse(" \"\" "), Query::Empty);
    }
}
