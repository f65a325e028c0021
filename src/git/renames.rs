//! Finds the deleted and new files that are really one renamed file.
//!
//! Git cannot do this for the review: it does not see untracked files, or the versions in a checkpoint. A new file is
//! compared with only a few deleted files, so the time grows with the amount of text, and not with the number of pairs.

use std::cmp::{Ordering, Reverse};
use std::collections::HashMap;
use std::ffi::OsStr;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use super::patch::{Contents, Patch, Side};
use crate::util::diff::signed_lines;

/// The percentage of text that a deleted and a new file must share to count as one renamed file. Git has the same rule.
const MIN_SHARED_PERCENT: usize = 50;
/// The most deleted files that may share a line or a file name, if that line or name is to be used to find renames.
const SUGGESTIONS: usize = 4;

/// Takes the patches of new and deleted files, and joins each pair that belongs together into one patch.
pub fn join_renames(patches: Vec<Patch>) -> Vec<Patch> {
    let (deleted, new) = patches.into_iter().partition(|patch| patch.new.is_none());
    let mut files = Files {
        deleted,
        new,
        joined: Vec::new(),
    };
    // A path appears as both deleted and new if a file became a link, or if it was removed only from the index. Join
    // those pairs first, because they are not renames.
    files.join_equal(|patch| Some(patch.path.clone()));
    files.join_equal(|patch| Some((contents_key(patch)?, file_name(patch)?.to_owned())));
    files.join_equal(contents_key);
    files.join_similar();
    [files.joined, files.deleted, files.new].into_iter().flatten().collect()
}

struct Files {
    deleted: Vec<Patch>,
    new: Vec<Patch>,
    joined: Vec<Patch>,
}

/// The positions of a deleted and a new file that may belong together.
struct Pair {
    deleted: usize,
    new: usize,
}

impl Files {
    fn join_equal<K: Hash + Eq>(&mut self, key: impl Fn(&Patch) -> Option<K>) {
        let mut by_key: HashMap<K, Vec<usize>> = HashMap::new();
        for (index, patch) in self.deleted.iter().enumerate().rev() {
            if let Some(key) = key(patch) {
                by_key.entry(key).or_default().push(index);
            }
        }
        let mut pairs = Vec::new();
        for (new, patch) in self.new.iter().enumerate() {
            if let Some(deleted) = key(patch).and_then(|key| by_key.get_mut(&key)?.pop()) {
                pairs.push(Pair { deleted, new });
            }
        }
        self.join(pairs);
    }

    fn join_similar(&mut self) {
        if self.deleted.is_empty() || self.new.is_empty() {
            return;
        }
        let index = DeletedFiles::new(&self.deleted);
        let mut scored = Vec::new();
        for (new, patch) in self.new.iter().enumerate() {
            let text = Text::of(patch);
            for deleted in index.suggest(patch, &text) {
                let percent = index.texts[deleted].shared_percent(&text);
                if percent >= MIN_SHARED_PERCENT {
                    let has_same_name = file_name(&self.deleted[deleted]) == file_name(patch);
                    scored.push((Reverse((percent, has_same_name)), Pair { deleted, new }));
                }
            }
        }
        scored.sort_by_key(|(score, _)| *score);
        self.join(scored.into_iter().map(|(_, pair)| pair).collect());
    }

    /// Joins each pair into one patch. If a file is in several pairs, only the first of them is used.
    fn join(&mut self, pairs: Vec<Pair>) {
        let mut deleted: Vec<_> = self.deleted.drain(..).map(Some).collect();
        let mut new: Vec<_> = self.new.drain(..).map(Some).collect();
        for pair in pairs {
            if new[pair.new].is_some()
                && let Some(from) = deleted[pair.deleted].take()
                && let Some(to) = new[pair.new].take()
            {
                self.joined.push(join_pair(from, to));
            }
        }
        self.deleted.extend(deleted.into_iter().flatten());
        self.new.extend(new.into_iter().flatten());
    }
}

fn join_pair(deleted: Patch, new: Patch) -> Patch {
    let mut patch = Patch::default();
    if contents_key(&deleted).is_some() && contents_key(&deleted) == contents_key(&new) {
        // There are no lines to show.
    } else if deleted.is_complete() && new.is_complete() {
        patch = Patch::between(new.path.clone(), contents(&deleted), contents(&new));
    } else if deleted.is_binary || new.is_binary {
        patch.is_binary = true;
    } else {
        patch.cut_after = Some(0);
        patch.added = new.added;
        patch.removed = deleted.removed;
    }
    Patch {
        renamed_from: (deleted.path != new.path).then_some(deleted.path),
        path: new.path,
        old: deleted.old,
        new: new.new,
        notes: new.notes,
        ..patch
    }
}

/// Returns the only version that a new or deleted file has.
fn side(patch: &Patch) -> Option<&Side> {
    patch.old.as_ref().or(patch.new.as_ref())
}

fn contents(patch: &Patch) -> Option<Contents> {
    let lines: Vec<_> = signed_lines(&patch.hunks).map(|line| line.bytes).collect();
    Some(Contents {
        side: side(patch)?.clone(),
        bytes: lines.concat(),
    })
}

/// Identifies the contents of a file. An empty file has no key, because all empty files are alike.
fn contents_key(patch: &Patch) -> Option<(String, u32)> {
    let side = side(patch)?;
    let is_empty = patch.added + patch.removed == 0 && !patch.is_binary;
    (!is_empty && !side.id.is_empty()).then(|| (side.id.clone(), side.file_type()))
}

fn file_name(patch: &Patch) -> Option<&OsStr> {
    patch.path.as_path().file_name()
}

/// Looks up deleted files by their lines and by their names.
struct DeletedFiles<'a> {
    texts: Vec<Text>,
    by_line: HashMap<u64, Vec<usize>>,
    by_name: HashMap<Option<&'a OsStr>, Vec<usize>>,
}

impl<'a> DeletedFiles<'a> {
    fn new(patches: &'a [Patch]) -> Self {
        let texts: Vec<_> = patches.iter().map(Text::of).collect();
        let mut by_line: HashMap<_, Vec<_>> = HashMap::new();
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        for (index, (patch, text)) in patches.iter().zip(&texts).enumerate() {
            by_name.entry(file_name(patch)).or_default().push(index);
            for line in &text.lines {
                by_line.entry(line.hash).or_default().push(index);
            }
        }
        // A line or a name that many deleted files share does not help to identify the renamed file.
        by_line.retain(|_, files| files.len() <= SUGGESTIONS);
        by_name.retain(|_, files| files.len() <= SUGGESTIONS);
        Self {
            texts,
            by_line,
            by_name,
        }
    }

    /// Returns the few files that are most likely to be an earlier version of the new file.
    fn suggest(&self, patch: &Patch, text: &Text) -> Vec<usize> {
        let mut shared_bytes: HashMap<usize, usize> = HashMap::new();
        for line in &text.lines {
            for file in self.by_line.get(&line.hash).into_iter().flatten() {
                *shared_bytes.entry(*file).or_default() += line.bytes;
            }
        }
        let mut files: Vec<_> = shared_bytes.keys().copied().collect();
        files.sort_by_key(|file| (Reverse(shared_bytes[file]), *file));
        files.truncate(SUGGESTIONS);
        files.extend(self.by_name.get(&file_name(patch)).into_iter().flatten());
        files
    }
}

/// The lines of a file, without their order and their indentation.
#[derive(Default)]
struct Text {
    /// Sorted by hash. Each hash appears once.
    lines: Vec<Line>,
    bytes: usize,
}

struct Line {
    hash: u64,
    /// The length of all copies of this line together.
    bytes: usize,
}

impl Text {
    /// Collects the lines of a new or deleted file. The result is empty if its lines cannot be compared.
    fn of(patch: &Patch) -> Self {
        if !patch.is_complete() || side(patch).is_some_and(Side::is_link) {
            return Self::default();
        }
        let hasher = BuildHasherDefault::<DefaultHasher>::new();
        let mut lines = Vec::new();
        for line in signed_lines(&patch.hunks) {
            let text = line.bytes.trim_ascii();
            lines.push(Line {
                hash: hasher.hash_one(text),
                bytes: text.len() + 1,
            });
        }
        let bytes = lines.iter().map(|line| line.bytes).sum();
        lines.sort_unstable_by_key(|line| line.hash);
        lines.dedup_by(|copy, first| {
            let is_copy = copy.hash == first.hash;
            if is_copy {
                first.bytes += copy.bytes;
            }
            is_copy
        });
        Self { lines, bytes }
    }

    fn shared_percent(&self, other: &Self) -> usize {
        let larger = self.bytes.max(other.bytes).max(1);
        // Skip files whose sizes are too different. Otherwise one large file would be compared in full with each of
        // many small files.
        if self.bytes.min(other.bytes) * 100 / larger < MIN_SHARED_PERCENT {
            return 0;
        }
        let mut shared = 0;
        let mut ours = self.lines.iter().peekable();
        let mut theirs = other.lines.iter().peekable();
        while let (Some(our_line), Some(their_line)) = (ours.peek(), theirs.peek()) {
            match our_line.hash.cmp(&their_line.hash) {
                Ordering::Less => _ = ours.next(),
                Ordering::Greater => _ = theirs.next(),
                Ordering::Equal => {
                    shared += our_line.bytes.min(their_line.bytes);
                    ours.next();
                }
            }
        }
        shared * 100 / larger
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::FilePath;

    #[test]
    fn thousands_of_renamed_and_edited_files_each_find_their_own_origin() {
        let text = |file, last| format!("// A header that all files have.\nfn f{file}() {{}}\n{last}\n");
        let mut patches = Vec::new();
        for file in 0..3000 {
            patches.push(Patch::sample(&format!("a{file}"), Some(&text(file, "old")), None));
            patches.push(Patch::sample(&format!("b{file}"), None, Some(&text(file, "new"))));
        }
        let joined = join_renames(patches);
        assert_eq!(joined.len(), 3000);
        for patch in joined {
            let origin = FilePath(patch.path.to_string().replace('b', "a").into());
            assert_eq!((patch.renamed_from, patch.added, patch.removed), (Some(origin), 1, 1));
        }
    }

    #[test]
    fn unrelated_and_empty_files_stay_apart_and_a_copy_is_new() {
        let joined = join_renames(vec![
            Patch::sample("old/same-name", Some("one\ntwo\n}\n"), None),
            Patch::sample("new/same-name", None, Some("three\nfour\n}\n")),
            Patch::sample("empty", Some(""), None),
            Patch::sample("also-empty", None, Some("")),
            Patch::sample("old/image", Some("\0"), None),
            Patch::sample("copy", None, Some("\0")),
            Patch::sample("new/image", None, Some("\0")),
        ]);
        let renamed = joined.iter().filter(|patch| patch.renamed_from.is_some());
        assert_eq!(renamed.map(|it| it.path.to_string()).collect::<Vec<_>>(), ["new/image"]);
        assert_eq!(joined.len(), 6);
    }
}
