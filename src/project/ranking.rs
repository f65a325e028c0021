//! The picker's order: the finder's match, then exact, substring and fuzzy matches.

use std::cmp::Reverse;
use std::ops::Range;

use memchr::memmem;
use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Matcher, Utf32Str};

use super::finder::NameMatch;
use super::query::fold;
use super::{Folder, finder};
use crate::util::process::in_parallel;

/// A listing in the picker's order, filtered again on every key.
pub struct Ranking {
    folders: Vec<Folder>,
    /// The most used first, then siblings, then by name. Every tier keeps this order.
    order: Vec<Candidate>,
    /// The folded names, one after another in that order, so that a key reads memory straight through.
    names: String,
    last: Filtered,
}

/// What a query left, as places in the order. A letter more can only leave fewer.
struct Filtered {
    query: String,
    candidates: Vec<usize>,
}

impl Filtered {
    fn all(count: usize) -> Self {
        Self {
            query: String::new(),
            candidates: (0..count).collect(),
        }
    }

    /// Other characters can change what those before them mean: a space after a backslash does.
    fn covers(&self, query: &str) -> bool {
        let added = query.strip_prefix(&self.query);
        added.is_some_and(|added| added.bytes().all(|byte| byte.is_ascii_alphanumeric()))
    }
}

struct Candidate {
    place: u128,
    folder: usize,
    name: Range<usize>,
    letters: LetterMask,
    is_sibling: bool,
    is_used: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tier {
    Exact,
    Containing,
    /// With its score.
    Fuzzy(Reverse<u32>),
}

/// A quick test that rules out most names: a bit for each ASCII character, give or take.
#[derive(Clone, Copy)]
struct LetterMask(u64);

impl LetterMask {
    fn of(text: &str) -> Self {
        Self(
            text.bytes()
                .filter(u8::is_ascii_alphanumeric)
                .fold(0, |bits, byte| bits | 1 << (byte.wrapping_sub(b'a') % 64)),
        )
    }

    /// An accented letter matches its plain one, so a name with any could have them all.
    fn of_name(name: &str) -> Self {
        if name.is_ascii() {
            Self::of(name)
        } else {
            Self(u64::MAX)
        }
    }

    fn include(self, wanted: Self) -> bool {
        self.0 & wanted.0 == wanted.0
    }
}

impl Ranking {
    pub fn new(folders: Vec<Folder>) -> Self {
        let mut names = String::new();
        let candidate = |(index, folder): (usize, &Folder)| {
            let start = names.len();
            names.push_str(&folder.folded);
            Candidate {
                place: place(folder),
                folder: index,
                name: start..names.len(),
                letters: LetterMask::of_name(&folder.folded),
                is_sibling: folder.is_sibling,
                is_used: folder.usage.is_some(),
            }
        };
        let mut order: Vec<_> = folders.iter().enumerate().map(candidate).collect();
        order.sort_unstable_by(|a, b| {
            a.place
                .cmp(&b.place)
                .then_with(|| names[a.name.clone()].cmp(&names[b.name.clone()]))
        });
        let mut in_order = String::with_capacity(names.len());
        for Candidate { name, .. } in &mut order {
            in_order.push_str(&names[name.clone()]);
            *name = in_order.len() - name.len()..in_order.len();
        }
        Self {
            last: Filtered::all(order.len()),
            folders,
            order,
            names: in_order,
        }
    }

    pub fn total(&self) -> usize {
        self.folders.len()
    }

    /// The rows for an empty query.
    pub fn browse(&self) -> Vec<&Folder> {
        let visible = self
            .order
            .iter()
            .filter(|candidate| !self.names[candidate.name.clone()].starts_with('.'));
        visible.map(|candidate| &self.folders[candidate.folder]).collect()
    }

    pub fn filter(&mut self, typed: &str) -> Vec<&Folder> {
        let query = fold(typed);
        if !self.last.covers(&query) {
            self.last = Filtered::all(self.order.len());
        }
        let mut found = in_parallel(&self.last.candidates, |share| self.matches(share, &query));
        let candidates = found.iter().map(|(index, _)| *index).collect();
        self.last = Filtered { query, candidates };

        found.sort_by_key(|(_, tier)| *tier);
        let folder = |index: usize| &self.folders[self.order[index].folder];
        let containing = found.iter().take_while(|(_, tier)| *tier <= Tier::Containing);
        let name_matches = containing.map(|&(index, tier)| NameMatch {
            folder: folder(index),
            is_exact: tier == Tier::Exact,
            is_sibling: self.order[index].is_sibling,
        });
        let mut rows: Vec<_> = found.iter().map(|(index, _)| folder(*index)).collect();
        if let Some(best) = finder::single(&finder::decide(name_matches, typed))
            && let Some(place) = rows.iter().position(|row| std::ptr::eq(*row, best))
        {
            rows[..=place].rotate_right(1);
        }
        rows
    }

    fn matches(&self, candidates: &[usize], query: &str) -> Vec<(usize, Tier)> {
        let (pattern, letters) = (literal_pattern(query, AtomKind::Fuzzy), LetterMask::of(query));
        // On short names, several times as quick as `contains`.
        let substring = memmem::Finder::new(query);
        let (mut matcher, mut buffer, mut found) = (Matcher::default(), Vec::new(), Vec::new());
        for &index in candidates {
            let candidate = &self.order[index];
            if !candidate.letters.include(letters) {
                continue;
            }
            let name = &self.names[candidate.name.clone()];
            if substring.find(name.as_bytes()).is_some() {
                found.push((index, if name == query { Tier::Exact } else { Tier::Containing }));
            } else if let Some(score) = pattern.score(Utf32Str::new(name, &mut buffer), &mut matcher) {
                // Used folders keep their order, ahead of the best-scoring others.
                let score = if candidate.is_used { u32::MAX } else { score };
                found.push((index, Tier::Fuzzy(Reverse(score))));
            }
        }
        found
    }
}

/// A folder's use, or else the start of its name, as one number: few comparisons need the name itself.
fn place(folder: &Folder) -> u128 {
    if let Some(usage) = folder.usage {
        let weight = (usage.weight() * 1e3) as u32;
        return u128::from(!weight) << 64 | u128::from(!(usage.last.0 as u64));
    }
    let (mut key, name) = ([0; 16], folder.folded.as_bytes());
    let length = name.len().min(key.len() - 1);
    key[0] = if folder.is_sibling { 1 } else { 2 };
    key[1..=length].copy_from_slice(&name[..length]);
    u128::from_be_bytes(key)
}

/// `Pattern::parse` would read `!^$'` as syntax.
pub fn literal_pattern(query: &str, kind: AtomKind) -> Pattern {
    Pattern::new(query, CaseMatching::Ignore, Normalization::Smart, kind)
}

/// Which graphemes of `name` the query matched.
pub fn matched_graphemes(name: &str, typed: &str, matcher: &mut Matcher) -> Vec<u32> {
    let (name, typed) = (fold(name), fold(typed));
    let kind = if name.contains(&typed) {
        AtomKind::Substring
    } else {
        AtomKind::Fuzzy
    };
    let mut indices = Vec::new();
    literal_pattern(&typed, kind).indices(Utf32Str::new(&name, &mut Vec::new()), matcher, &mut indices);
    indices
}
