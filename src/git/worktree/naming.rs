//! Makes a branch name from a prompt, in any language.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use unicode_segmentation::UnicodeSegmentation;

use crate::git::run::Git;

const MAX_WORDS: usize = 4;
/// The longest name, in bytes. This is about 40 Latin letters, or 13 Chinese characters.
const MAX_BYTES: usize = 40;
/// English words that say nothing about a task.
const FILLERS: &str = "a an and are at be by can could for i in is it its me my of on our please so that the this to we \
                       with would you";
/// Names that git or `/worktree` would read as something other than a branch.
const RESERVED: [&str; 4] = ["head", "list", "ls", "remove"];

/// Returns a name for a new branch that describes `prompt`. No branch, remote branch or tag has that name yet.
pub fn unused_branch_name(dir: &Path, prompt: &str) -> Result<String> {
    let wanted = name_from(prompt);
    let patterns = [format!("refs/**/{wanted}*"), format!("refs/**/{wanted}*/**")];
    let arguments = ["for-each-ref", "--ignore-case", "--format=%(refname)"];
    let listing = Git::at(dir).run(&[&arguments[..], &[&patterns[0], &patterns[1]]].concat())?;
    // Compare each part of a ref's name, because the branch `fix` cannot exist beside `fix/login`. Ignore letter case,
    // because the disk may ignore it.
    let listing = listing.to_lowercase();
    let taken: HashSet<_> = listing.split(['\n', '/']).chain(RESERVED).collect();
    let mut name = wanted.clone();
    let mut number = 1;
    while taken.contains(name.as_str()) {
        number += 1;
        name = format!("{wanted}-{number}");
    }
    Ok(name)
}

/// Joins the first telling words of the prompt with dashes. "Please fix the login bug" becomes `fix-login-bug`.
fn name_from(prompt: &str) -> String {
    let start = prompt.trim_start();
    let start = start[..start.floor_char_boundary(2000)].to_lowercase();
    let start = start.replace(['\'', '’'], "");
    let words = start
        .split_whitespace()
        // Of a path or a link, the last part says the most.
        .filter_map(|word| word.rsplit('/').find(|part| !part.is_empty()))
        .map(without_punctuation)
        .filter(|word| !word.is_empty() && !FILLERS.split(' ').any(|filler| filler == word));

    let mut name = String::new();
    for word in words.take(MAX_WORDS) {
        if name.is_empty() {
            name = shortened(&word).to_owned();
        } else if name.len() + 1 + word.len() <= MAX_BYTES {
            name = format!("{name}-{word}");
        } else {
            break;
        }
    }
    if name.is_empty() { "task".to_owned() } else { name }
}

/// Replaces the punctuation inside a word with dashes. Accents and vowel signs stay with their letters.
fn without_punctuation(word: &str) -> String {
    let is_letter = |grapheme: &&str| {
        grapheme.starts_with(char::is_alphanumeric) && grapheme.chars().all(|c| !c.is_ascii() || c.is_alphanumeric())
    };
    let graphemes: Vec<_> = word.graphemes(true).collect();
    let parts = graphemes.split(|grapheme| !is_letter(grapheme));
    let parts: Vec<_> = parts.filter(|part| !part.is_empty()).map(<[_]>::concat).collect();
    // Remove zero-width joiners and non-joiners. They are invisible, so nobody could type a name that has one.
    parts.join("-").replace(['\u{200c}', '\u{200d}'], "")
}

/// Shortens a word that is too long for a name. In a language without spaces, such a word is a whole sentence.
fn shortened(word: &str) -> &str {
    let ends = word.grapheme_indices(true).map(|(at, grapheme)| at + grapheme.len());
    let end = ends.take_while(|end| *end <= MAX_BYTES).last().unwrap_or(0);
    word[..end].trim_end_matches('-')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn the_name_has_the_first_telling_words_in_any_language() {
        for (prompt, name) in [
            ("Please fix the login bug, and add a test", "fix-login-bug-add"),
            ("Don’t crash in @src/db/pool.rs", "dont-crash-pool-rs"),
            ("fix https://example.com/issues/12/", "fix-12"),
            ("Größe des Bildes prüfen", "größe-des-bildes-prüfen"),
            ("Исправь вход в систему", "исправь-вход-в"),
            ("ログイン画面のバグを直して、テストを追加", "ログイン画面のバグを直して"),
            ("लॉगिन ठीक करें", "लॉगिन-ठीक-करें"),
            ("--force ..", "force"),
            ("🎉 ???", "task"),
        ] {
            assert_eq!(name_from(prompt), name);
        }
    }

    #[test]
    fn a_name_that_a_ref_has_in_any_case_gets_a_number() {
        let dir = tempfile::tempdir().unwrap();
        let git = Git::at(dir.path());
        git.run(&["init", "--quiet", "--template="]).unwrap();
        let blob = String::from_utf8(git.with_input(&["hash-object", "-w", "--stdin"], b"").unwrap()).unwrap();
        for name in ["refs/tags/Fix", "refs/remotes/origin/fix-2", "refs/tags/fix-3/login"] {
            git.run(&["update-ref", name, blob.trim()]).unwrap();
        }
        assert_eq!(unused_branch_name(dir.path(), "fix it").unwrap(), "fix-4");
        assert_eq!(unused_branch_name(dir.path(), "HEAD").unwrap(), "head-2");
    }

    proptest! {
        #![proptest_config(Config { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn git_accepts_every_name(prompt in "(\\PC|[ ./@{~^:\\n-]){0,60}") {
            let name = name_from(&prompt);
            let check = Git::at(Path::new("/")).run(&["check-ref-format", &format!("refs/heads/{name}")]);
            prop_assert!(check.is_ok() && !name.starts_with('-') && name.len() <= MAX_BYTES, "{name}");
        }
    }
}
