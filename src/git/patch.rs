//! The diff of one file, as bytes. The review shows it, and a revert works from the same bytes.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::disk::LINK_MODE;
use crate::model::{FileDiff, FilePath, FileStatus};
use crate::util::diff;
use crate::util::diff_display::display;

const FILE_TYPE_BITS: u32 = 0o170_000;

/// One version of a file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Side {
    /// Git's id for the contents. It is empty if they are not known.
    pub id: String,
    pub mode: u32,
}

/// One version of a file, with its contents.
pub struct Contents {
    pub side: Side,
    pub bytes: Vec<u8>,
}

#[derive(Debug, Default)]
pub struct Patch {
    pub path: FilePath,
    /// The earlier name of a renamed file.
    pub renamed_from: Option<FilePath>,
    /// The version before the change, or `None` for a new file.
    pub old: Option<Side>,
    /// The version after the change, or `None` for a deleted file.
    pub new: Option<Side>,
    pub hunks: Vec<u8>,
    /// The number of added lines, including those that [`Self::cut`] has dropped.
    pub added: usize,
    /// The number of removed lines, including those that [`Self::cut`] has dropped.
    pub removed: usize,
    /// The number of complete hunks, if the diff was too long and has been shortened.
    pub cut_after: Option<usize>,
    pub is_binary: bool,
    /// True if the new version of the file is in git's index, and not on the disk.
    pub is_staged: bool,
    pub notes: Vec<String>,
}

impl Side {
    /// Returns the bits of the mode that distinguish regular files, links and submodules.
    pub fn file_type(&self) -> u32 {
        self.mode & FILE_TYPE_BITS
    }

    pub fn is_link(&self) -> bool {
        self.file_type() == LINK_MODE & FILE_TYPE_BITS
    }
}

impl Patch {
    /// Compares two versions of a file. A version is `None` if the file does not exist there.
    pub fn between(path: FilePath, old: Option<Contents>, new: Option<Contents>) -> Self {
        let old_bytes = old.as_ref().map_or(&[][..], |old| &old.bytes);
        let new_bytes = new.as_ref().map_or(&[][..], |new| &new.bytes);
        let mut patch = Self {
            path,
            ..Self::default()
        };
        if old_bytes != new_bytes {
            patch.is_binary = is_binary(old_bytes) || is_binary(new_bytes);
            if !patch.is_binary {
                patch.hunks = diff::unified(old_bytes, new_bytes);
                patch.count_lines();
            }
        }
        patch.old = old.map(|old| old.side);
        patch.new = new.map(|new| new.side);
        patch
    }

    pub fn count_lines(&mut self) {
        for line in diff::lines(&self.hunks) {
            self.added += usize::from(line[0] == b'+');
            self.removed += usize::from(line[0] == b'-');
        }
    }

    pub fn is_new_or_deleted(&self) -> bool {
        self.old.is_none() || self.new.is_none()
    }

    /// Returns true if the hunks show every change to the file's contents.
    pub fn is_complete(&self) -> bool {
        !self.is_binary && self.cut_after.is_none()
    }

    /// Drops the lines after the first `limit` bytes of the hunks.
    pub fn cut(&mut self, limit: usize) {
        if self.hunks.len() <= limit {
            return;
        }
        let end = memchr::memrchr(b'\n', &self.hunks[..limit]).map_or(0, |at| at + 1);
        let is_inside_hunk = self.hunks[end] != b'@';
        self.hunks.truncate(end);
        self.hunks.shrink_to_fit();
        let begun = diff::hunks(&self.hunks).count();
        self.cut_after = Some(begun.saturating_sub(is_inside_hunk.into()));
    }

    /// Returns a number that changes whenever either version of the file does.
    pub fn fingerprint(&self) -> u64 {
        let identity = (&self.path, &self.renamed_from, &self.old, &self.new, self.is_staged);
        BuildHasherDefault::<DefaultHasher>::new().hash_one(identity)
    }

    pub fn status(&self) -> FileStatus {
        match &self.renamed_from {
            Some(from) => FileStatus::Renamed { from: from.clone() },
            None if self.old.is_none() => FileStatus::New,
            None if self.new.is_none() => FileStatus::Deleted,
            None => FileStatus::Changed,
        }
    }

    pub fn to_diff(&self) -> FileDiff {
        let shown = display(&self.hunks);
        let mut notes = self.notes.clone();
        notes.extend(self.mode_note());
        if shown.has_marks {
            notes.push("In this diff, → is a tab, · is a space, and ^M is a CRLF line ending.".to_owned());
        }
        if self.is_binary {
            notes.push("This file is binary, or over 10 MiB.".to_owned());
        }
        if self.cut_after.is_some() {
            notes.push("The rest of this diff is too long to show.".to_owned());
        }
        FileDiff {
            path: self.path.clone(),
            status: self.status(),
            is_staged: self.is_staged,
            added: self.added,
            removed: self.removed,
            hunks: shown.text,
            notes,
            fingerprint: self.fingerprint(),
        }
    }

    fn mode_note(&self) -> Option<String> {
        let old = self.old.as_ref()?;
        let new = self.new.as_ref()?;
        if old.mode == new.mode {
            None
        } else if new.is_link() {
            Some("This file is now a symbolic link.".to_owned())
        } else if old.is_link() {
            Some("This file is no longer a symbolic link.".to_owned())
        } else {
            Some(format!("This file's mode is now {:o}.", new.mode & 0o7777))
        }
    }
}

pub fn is_binary(bytes: &[u8]) -> bool {
    memchr::memchr(0, bytes).is_some()
}

#[cfg(test)]
impl Patch {
    pub fn sample(path: &str, old: Option<&str>, new: Option<&str>) -> Self {
        let contents = |text: &str| Contents {
            side: Side {
                id: text.to_owned(),
                mode: 0o100_644,
            },
            bytes: text.into(),
        };
        Self::between(FilePath(path.into()), old.map(contents), new.map(contents))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_counts_only_the_hunks_that_are_complete() {
        let middle = "1\n2\n3\n4\n5\n6\n7\n";
        let patch = || Patch::sample("f", Some(&format!("a\n{middle}z\n")), Some(&format!("A\n{middle}Z\n")));
        let first_hunk = diff::hunks(&patch().hunks).next().unwrap().len();
        let whole = patch().hunks.len();
        for (limit, complete) in [
            (0, Some(0)),
            (first_hunk - 1, Some(0)),
            (first_hunk, Some(1)),
            (whole - 1, Some(1)),
            (whole, None),
        ] {
            let mut patch = patch();
            patch.cut(limit);
            assert_eq!((patch.cut_after, patch.added), (complete, 2), "{limit}");
        }
    }
}
