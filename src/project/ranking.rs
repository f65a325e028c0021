//! The picker's order: the finder's match, then exact, substring and fuzzy matches.

use std::cmp::Reverse;

use nucleo::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo::{Matcher, Utf32Str};

use super::query::fold;
use super::{Folder, finder};

/// A listing in the picker's order, filtered again on every key.
pub struct Ranking {
    /// The most used first, then siblings, then by name. Every tier keeps this order.
    folders: Vec<Folder>,
    matcher: Matcher,
    /// The last query, and what matched it: a longer query can only match among those.
    narrowed: (String, Vec<u32>),
}

impl Ranking {
    pub fn new(mut folders: Vec<Folder>) -> Self {
        folders.sort_unstable_by(|a, b| b.is_sibling.cmp(&a.is_sibling).then_with(|| a.folded.cmp(&b.folded)));
        let mut used: Vec<Folder> = folders.extract_if(.., |folder| folder.usage.is_some()).collect();
        used.sort_by_cached_key(|folder| {
            Reverse(folder.usage.map(|usage| ((usage.weight() * 1e3) as u64, usage.last)))
        });
        folders.splice(..0, used);
        let narrowed = (String::new(), (0..folders.len() as u32).collect());
        Self { folders, matcher: Matcher::default(), narrowed }
    }

    pub fn total(&self) -> usize {
        self.folders.len()
    }

    /// The rows for an empty query.
    pub fn browse(&self) -> Vec<&Folder> {
        self.folders.iter().filter(|folder| !folder.folded.starts_with('.')).collect()
    }

    pub fn filter(&mut self, typed: &str) -> Vec<&Folder> {
        let folded = fold(typed);
        let (previous, mut pool) = std::mem::take(&mut self.narrowed);
        if !folded.starts_with(&previous) {
            pool = (0..self.folders.len() as u32).collect();
        }
        let (pattern, mut buffer) = (pattern(&folded), Vec::new());
        let (mut exact, mut containing, mut fuzzy) = (Vec::new(), Vec::new(), Vec::new());
        pool.retain(|&index| {
            let folder = &self.folders[index as usize];
            if *folder.folded == folded {
                exact.push(folder);
            } else if folder.folded.contains(&folded) {
                containing.push(folder);
            } else if let Some(score) = pattern.score(Utf32Str::new(&folder.folded, &mut buffer), &mut self.matcher) {
                // Used folders keep their order, ahead of the best-scoring others.
                fuzzy.push((Reverse(folder.usage.map_or(score, |_| u32::MAX)), folder));
            } else {
                return false;
            }
            true
        });
        fuzzy.sort_by_key(|(score, _)| *score);

        let mut rows = exact;
        rows.append(&mut containing);
        if let Some(found) = finder::single(&finder::decide(rows.iter().copied(), typed, &folded))
            && let Some(place) = rows.iter().position(|row| std::ptr::eq(*row, found))
        {
            rows[..=place].rotate_right(1);
        }
        rows.extend(fuzzy.into_iter().map(|(_, folder)| folder));
        self.narrowed = (folded, pool);
        rows
    }
}

/// `Pattern::parse` would read `!^$'` as syntax.
fn pattern(folded: &str) -> Pattern {
    Pattern::new(folded, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy)
}

/// Which graphemes of `name` the query matched.
pub fn matched_graphemes(name: &str, typed: &str, matcher: &mut Matcher) -> Vec<u32> {
    let (name, typed) = (fold(name), fold(typed));
    let kind = if name.contains(&typed) { AtomKind::Substring } else { AtomKind::Fuzzy };
    let mut indices = Vec::new();
    Pattern::new(&typed, CaseMatching::Ignore, Normalization::Smart, kind).indices(
        Utf32Str::new(&name, &mut Vec::new()),
        matcher,
        &mut indices,
    );
    indices
}
