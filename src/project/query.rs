//! What the user typed to name a project.

use std::path::{Component, Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use crate::paths::expand_home;

const QUOTES: [(char, char); 4] = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Query {
    Empty,
    Path(PathBuf),
    Name { typed: String, folded: String },
}

impl Query {
    /// Relative paths start at `base`.
    pub fn parse(text: &str, base: &Path, home: &Path) -> Self {
        let text = Self::unquote(text);
        let is_path = ["/", "~", "./", "../"].iter().any(|start| text.starts_with(start));
        if is_path || text == "." || text == ".." {
            return Self::Path(resolve(Path::new(text), base, home));
        }
        match text.trim_end_matches('/') {
            "" => Self::Empty,
            name => Self::Name { typed: name.nfc().collect(), folded: fold(name) },
        }
    }

    /// Drops surrounding spaces and one pair of quotes, the curly ones of phones included.
    pub fn unquote(text: &str) -> &str {
        let text = text.trim();
        let inside = |&(open, close)| text.strip_prefix(open)?.strip_suffix(close);
        QUOTES.iter().find_map(inside).unwrap_or(text).trim()
    }
}

/// Resolves `..` by spelling, as a shell's `cd` does, so a path through a link stays as chosen.
pub fn resolve(path: &Path, base: &Path, home: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for part in base.join(expand_home(path, home)).components() {
        match part {
            Component::ParentDir => _ = resolved.pop(),
            part => resolved.push(part),
        }
    }
    resolved
}

/// The form in which names are compared: one letter case, one spelling of each accent.
pub fn fold(name: &str) -> String {
    if name.is_ascii() {
        return name.to_ascii_lowercase();
    }
    let lower = name.chars().flat_map(char::to_lowercase);
    lower.map(|c| if c == 'ς' { 'σ' } else { c }).nfc().collect()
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
        ] {
            assert_eq!(parse(text), Query::Path(path.into()), "{text}");
        }
    }

    #[test]
    fn names_lose_their_wrapping() {
        assert_eq!(parse(" “Cafe\u{301}/” "), parse("Café"));
        assert!(matches!(parse(".config"), Query::Name { .. }));
        assert_eq!(parse(" \"\" "), Query::Empty);
    }
}
