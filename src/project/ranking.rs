//! Orders the picker's rows. The finder's match comes first, followed by exact, substring and fuzzy matches.

use std::cmp::Reverse;
use std::ops::Range;
use std::path::Path;

use memchr::memmem;
use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Matcher, Utf32Str};

use super::finder::NameMatch;
use super::query::fold;
use super::{Folder, finder};
use crate::model::Usage;
use crate::util::files::is_same_dir;
use crate::util::process::in_parallel;

/// A list of folders in the picker's order. It is filtered again after every key press.
pub struct Ranking {
    folders: Vec<Folder>,
    /// The folders sorted by usage, then siblings before others, then by name. Equally good matches keep this order.
    order: Vec<Candidate>,
    /// The normalized (lower-case) names of all folders, joined in sorted order. A search is faster when it reads one
    /// continuous block of memory.
    names: String,
    last: Filtered,
    is_same_dir: fn(&Path, &Path) -> bool,
}

/// The matches of the previous query, as indexes into [`Ranking::order`]. If the user types more letters, only these
/// have to be searched.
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

    /// Returns true if every match of `query` must be among these candidates.
    ///
    /// The result is only true if `query` adds nothing but letters or digits to the previous query. Other characters
    /// can change the meaning of the text before them. An example is a space after a backslash.
    fn covers(&self, query: &str) -> bool {
        let added = query.strip_prefix(&self.query);
        added.is_some_and(|added| added.bytes().all(|byte| byte.is_ascii_alphanumeric()))
    }
}

struct Candidate {
    sort_key: u128,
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
    /// A fuzzy match with its score. The highest score sorts first.
    Fuzzy(Reverse<u32>),
}

/// The set of ASCII letters and digits in a text, with about one bit for each. Comparing two masks quickly rules out
/// most names.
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

    /// Returns the mask for a folder's name. A name that is not ASCII gets every bit, because an accented letter also
    /// matches its plain form.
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
                sort_key: sort_key(folder),
                folder: index,
                name: start..names.len(),
                letters: LetterMask::of_name(&folder.folded),
                is_sibling: folder.is_sibling,
                is_used: folder.usage.is_some(),
            }
        };
        let mut order: Vec<_> = folders.iter().enumerate().map(candidate).collect();
        order.sort_unstable_by(|a, b| {
            a.sort_key
                .cmp(&b.sort_key)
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
            is_same_dir,
        }
    }

    /// Like [`Self::new`], but the ranking never looks at the disk. Use this for the folders of another machine.
    pub fn without_disk(folders: Vec<Folder>) -> Self {
        Self {
            is_same_dir: |a, b| a == b,
            ..Self::new(folders)
        }
    }

    pub fn folder_at(&self, path: &Path) -> Option<&Folder> {
        let wanted = Folder::at(path, None);
        self.folders.iter().find(|folder| folder.is(&wanted))
    }

    pub fn total(&self) -> usize {
        self.folders.len()
    }

    /// Returns the rows to show for an empty query. Hidden folders are left out.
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
        if let Some(best) = finder::single(&finder::decide(name_matches, typed), self.is_same_dir)
            && let Some(place) = rows.iter().position(|row| std::ptr::eq(*row, best))
        {
            rows[..=place].rotate_right(1);
        }
        rows
    }

    fn matches(&self, candidates: &[usize], query: &str) -> Vec<(usize, Tier)> {
        let pattern = literal_pattern(query, AtomKind::Fuzzy);
        let letters = LetterMask::of(query);
        // On short names, `memmem` is several times faster than `str::contains`.
        let substring = memmem::Finder::new(query);
        let mut matcher = Matcher::default();
        let mut buffer = Vec::new();
        let mut found = Vec::new();
        for &index in candidates {
            let candidate = &self.order[index];
            if !candidate.letters.include(letters) {
                continue;
            }
            let name = &self.names[candidate.name.clone()];
            if substring.find(name.as_bytes()).is_some() {
                found.push((index, if name == query { Tier::Exact } else { Tier::Containing }));
            } else if let Some(score) = pattern.score(Utf32Str::new(name, &mut buffer), &mut matcher) {
                // Give every folder that was used before the highest score. These folders then come before all other
                // fuzzy matches, and stay sorted by usage.
                let score = if candidate.is_used { u32::MAX } else { score };
                found.push((index, Tier::Fuzzy(Reverse(score))));
            }
        }
        found
    }
}

/// Returns a number to sort the folder by. It encodes the folder's usage, or the start of its name if it was never
/// used. Comparing these numbers is faster than comparing names.
fn sort_key(folder: &Folder) -> u128 {
    if let Some(usage) = folder.usage {
        return usage_rank(usage);
    }
    let mut key = [0; 16];
    let name = folder.folded.as_bytes();
    let length = name.len().min(key.len() - 1);
    key[0] = if folder.is_sibling { 1 } else { 2 };
    key[1..=length].copy_from_slice(&name[..length]);
    u128::from_be_bytes(key)
}

/// Returns a number that is smaller for a folder that was used more often and more recently.
pub fn usage_rank(usage: Usage) -> u128 {
    let weight = (usage.weight() * 1e3) as u32;
    u128::from(!weight) << 64 | u128::from(!(usage.last.0 as u64))
}

/// Builds a pattern in which the characters `!^$'` match themselves. `Pattern::parse` would treat them as operators.
pub fn literal_pattern(query: &str, kind: AtomKind) -> Pattern {
    Pattern::new(query, CaseMatching::Ignore, Normalization::Smart, kind)
}

/// Returns the indexes of the graphemes in `name` that match the query, so that they can be highlighted.
pub fn matched_graphemes(name: &str, typed: &str, matcher: &mut Matcher) -> Vec<u32> {
    let name = fold(name);
    let typed = fold(typed);
    let kind = if name.contains(&typed) {
        AtomKind::Substring
    } else {
        AtomKind::Fuzzy
    };
    let mut indices = Vec::new();
    literal_pattern(&typed, kind).indices(Utf32Str::new(&name, &mut Vec::new()), matcher, &mut indices);
    indices
}
