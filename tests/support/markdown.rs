//! Markdown as unruly as an agent can write it.

use std::collections::BTreeSet;

use proptest::prelude::*;

/// `w` stands for a word, and each gets its own number. Nothing else has that letter.
const FRAGMENTS: [&str; 34] = [
    " w ",
    " w w w ",
    "\n",
    "\n\n",
    "**",
    "*",
    "`",
    "~~",
    "\n```\n",
    "\n```rust\n",
    "\n``` w w\n",
    "\n~~~\n",
    "\n# ",
    "\n- ",
    "\n  - ",
    "\n1. ",
    "\n- [x] ",
    "\n> ",
    "\n    ",
    "\n---\n",
    " | ",
    "\n| w | w |\n|-|-:|\n| w | w | w |\n",
    " [ w ](https://example.com/ w ) ",
    " [ w ](https://example.com/a) ",
    " ![ w ](a/b.png \" w \") ",
    "\n\n[ w ]: /a\n\n",
    "<b>",
    "</i>",
    "\n<div>\n",
    "&",
    " 👩‍💻 ",
    "日本語",
    "\t",
    "\x1b[31m",
];

/// Up to `most` fragments, of which some repeat often enough to be longer than a message or a screen.
pub fn any(most: usize) -> impl Strategy<Value = String> {
    let repeats = prop_oneof![30 => Just(1), 1 => 20..400usize];
    prop::collection::vec((prop::sample::select(&FRAGMENTS[..]), repeats), 1..most).prop_map(|fragments| {
        let text: String = fragments
            .into_iter()
            .map(|(fragment, repeats)| fragment.repeat(repeats))
            .collect();
        text.split('w')
            .enumerate()
            .map(|(index, rest)| {
                if index == 0 {
                    rest.to_owned()
                } else {
                    format!("w{index}x{rest}")
                }
            })
            .collect()
    })
}

/// Returns the numbered words of such a text that occur in none of the texts in `shown`.
pub fn missing_words<'a>(text: &'a str, shown: &[&str]) -> Vec<&'a str> {
    // A sorted set of all places where a word can start is much faster than one search of the whole text for each word.
    let starts: BTreeSet<_> = shown
        .iter()
        .flat_map(|shown| shown.match_indices('w').map(|(index, _)| &shown[index..]))
        .collect();
    let is_shown = |word: &str| starts.range(word..).next().is_some_and(|rest| rest.starts_with(word));
    text.split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| word.starts_with('w') && !is_shown(word))
        .collect()
}
