//! Finds the changes of a turn that its checkpoint does not cover, so that Friday can name them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::authorship::{Author, Authorship};
use super::gaps::{Reason, Uncovered};
use super::inspection::Omission;
use super::last_copies::Vanished;
use super::snapshot::FileSnapshot;
use super::stat::TurnStart;
use super::storage::Storage;
use crate::git::checkout::checkout_top;
use crate::model::FilePath;
use crate::util::files::{normalize, relative_to};

pub struct UncoveredFinder<'a> {
    pub storage: &'a Storage,
    pub start: TurnStart,
    pub before: &'a FileSnapshot,
    pub after: &'a FileSnapshot,
    pub authorship: &'a Authorship,
}

impl UncoveredFinder<'_> {
    pub fn find(&self, vanished: &Vanished) -> Vec<Uncovered> {
        if !self.authorship.could_write() {
            return Vec::new();
        }
        let root = self.authorship.root();
        let mut found: BTreeMap<PathBuf, Reason> = BTreeMap::new();
        for file in self.authorship.named() {
            if let Some(reason) = self.reason_for_named(file) {
                found.insert(file.to_owned(), reason);
            }
        }
        for (path, omitted) in self.before.omitted.iter().chain(&self.after.omitted) {
            let stamp_in = |snapshot: &FileSnapshot| snapshot.omitted.get(path).map(|omitted| omitted.stamp);
            let file = root.join(path.as_path());
            let has_changed = match omitted.reason {
                // Builds often change ignored files, so an ignored file is only reported if a tool call named it.
                Omission::Ignored => false,
                Omission::Repository => stamp_in(self.before).is_none() || stamp_in(self.after).is_none(),
                _ => stamp_in(self.before) != stamp_in(self.after) && self.has_changed(&file),
            };
            if has_changed {
                found.insert(file, omitted.reason.into());
            }
        }
        for (path, omitted) in &self.after.omitted {
            if omitted.reason == Omission::Repository && self.before.omitted.contains_key(path) {
                for file in self.changed_in(&root.join(path.as_path()), &[]) {
                    found.insert(file, Reason::Repository);
                }
            }
        }
        for file in self.changed_beside_project() {
            found.insert(file, Reason::Outside);
        }
        for path in &vanished.deleted_ignored {
            found.insert(root.join(path.as_path()), Reason::DeletedIgnored);
        }

        let mut by_reason: BTreeMap<Reason, BTreeSet<FilePath>> = BTreeMap::new();
        for (file, reason) in found {
            if self.authorship.of_absolute(&file) != Author::SomeoneElse {
                by_reason.entry(reason).or_default().insert(self.shown(&file));
            }
        }
        let as_uncovered = |(reason, paths)| Uncovered {
            reason,
            paths: Vec::from_iter(paths),
        };
        by_reason.into_iter().map(as_uncovered).collect()
    }

    /// Returns why a file that a tool named is not covered, or `None` if it is covered or has not changed.
    fn reason_for_named(&self, file: &Path) -> Option<Reason> {
        if !self.has_changed(file) {
            return None;
        }
        match file.strip_prefix(self.authorship.root()) {
            Ok(inside) => {
                let path = inside.into();
                Some(self.before.omission(&path).or(self.after.omission(&path))?.into())
            }
            Err(_) => Some(Reason::Outside),
        }
    }

    /// Returns the changed files that are in the checkout but outside the project, if the project is a subfolder of the
    /// checkout.
    fn changed_beside_project(&self) -> Vec<PathBuf> {
        let root = self.authorship.root();
        if checkout_top(root).is_none_or(|top| top == root) {
            return Vec::new();
        }
        self.changed_in(root, &[":/", ":!."])
    }

    /// Returns the files that match `pathspecs` in the repository at `dir`, and that have changed since the turn began.
    ///
    /// The search needs no snapshot, so it costs nothing before the turn. If git fails, the list is empty.
    fn changed_in(&self, dir: &Path, pathspecs: &[&str]) -> Vec<PathBuf> {
        // `--directory` stops git from searching untracked folders. The repository could be a whole home folder, as
        // with a repository of dotfiles.
        let list = [
            "ls-files",
            "-z",
            "--cached",
            "--others",
            "--exclude-standard",
            "--directory",
            "--",
        ];
        let paths = self.storage.git_in(dir).paths(&[&list, pathspecs].concat());
        let mut changed = Vec::new();
        for path in paths.unwrap_or_default() {
            let file = normalize(&dir.join(FilePath::without_slash(&path.0).as_path()));
            if self.has_changed(&file) && !self.authorship.root().starts_with(&file) {
                changed.push(file);
            }
        }
        changed
    }

    /// Returns true if the file has changed since the turn began. If the file is missing, this checks the nearest
    /// folder that still exists, because deleting a file changes its folder.
    fn has_changed(&self, file: &Path) -> bool {
        let mut existing = file.ancestors().filter_map(|path| path.symlink_metadata().ok());
        existing
            .next()
            .is_some_and(|found| self.start.has_changed_since(&found))
    }

    /// Returns the path to show to the user. A path in the checkout is relative to the project, and any other path is
    /// absolute.
    fn shown(&self, file: &Path) -> FilePath {
        let root = self.authorship.root();
        if checkout_top(root).is_some_and(|top| file.starts_with(top)) {
            relative_to(file, root).as_path().into()
        } else {
            file.into()
        }
    }
}
