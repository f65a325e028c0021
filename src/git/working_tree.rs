//! Hashes the files of a checkout, as they are on the disk now, into a git tree.
//!
//! The tree has every file that `git add --all` would stage. Its id is therefore the same before and after a commit, and
//! changes only if a file changes. The new objects go to a temporary folder, so nothing is added to the repository.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::checkout::{git_dir, read_small_file};
use super::run::Git;
use crate::model::FilePath;

/// Settings that keep git from writing to the repository, running its hooks, or waiting for the disk.
const TEMPORARY: [&str; 5] = [
    "core.splitIndex=false",
    "core.hooksPath=/dev/null",
    "core.fsync=none",
    "core.safecrlf=false",
    "core.compression=1",
];

pub struct WorkingTree {
    top: PathBuf,
    index: PathBuf,
    objects: PathBuf,
    id: String,
    _scratch: TempDir,
}

impl WorkingTree {
    /// Hashes the checkout whose root is `top`. Git runs the repository's filters, so the user must trust it.
    pub fn of(top: &Path) -> Result<Self> {
        let own = git_dir(top).with_context(|| format!("\"{}\" is not a git checkout.", top.display()))?;
        let shared = own.join(read_small_file(&own.join("commondir")).unwrap_or_default());
        let scratch = tempfile::tempdir().context("Cannot make a temporary folder")?;
        let mut tree = Self {
            top: top.to_owned(),
            index: scratch.path().join("index"),
            objects: scratch.path().join("objects"),
            id: String::new(),
            _scratch: scratch,
        };
        fs::create_dir_all(tree.objects.join("info"))?;
        let alternate = shared.join("objects");
        fs::write(tree.objects.join("info/alternates"), alternate.as_os_str().as_bytes())?;
        copy_index(&own.join("index"), &tree.index).context("Cannot read git's index")?;

        let settings: Vec<_> = TEMPORARY.iter().flat_map(|setting| ["-c", setting]).collect();
        // Git exits with 1 if it skips something that it cannot add, such as a nested repository without a commit.
        let add = [&settings[..], &["add", "--all", "--ignore-errors"]].concat();
        tree.git().searching().run(&add)?;
        tree.id = tree.git().line(&[&settings[..], &["write-tree"]].concat())?;
        Ok(tree)
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// Returns the files that differ from those of an earlier tree of the same checkout.
    pub fn changed_since(&self, earlier: &Self) -> Result<Vec<FilePath>> {
        if self.id == earlier.id {
            return Ok(Vec::new());
        }
        // No git command can read both trees, so compare their listings. An entry is `MODE TYPE ID`, a tab and the path.
        let list = |tree: &Self| {
            tree.git()
                .paths(&["ls-tree", "-r", "-z", &tree.id])
                .map(BTreeSet::from_iter)
        };
        let now = list(self)?;
        let before = list(earlier)?;
        let path_in = |entry: &FilePath| Some(FilePath(entry.0.splitn(2, |byte| *byte == b'\t').nth(1)?.to_owned()));
        let changed: BTreeSet<_> = now.symmetric_difference(&before).filter_map(path_in).collect();
        Ok(Vec::from_iter(changed))
    }

    /// Returns a git command that can read this tree. Any object that it writes is temporary too.
    pub fn git(&self) -> Git<'_> {
        Git::at(&self.top)
            .with_index(&self.top, &self.index)
            .with_objects(&self.objects)
    }
}

/// Copies the index, which lets git skip the files that have not changed. A new repository has no index yet.
pub(super) fn copy_index(from: &Path, to: &Path) -> io::Result<()> {
    let mut original = match File::open(from) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        opened => opened?,
    };
    let mut copy = File::create(to)?;
    io::copy(&mut original, &mut copy)?;
    // Git reads a file again if it is not older than the index. With a newer time, git would miss a recent edit.
    copy.set_modified(original.metadata()?.modified()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(top: &Path) -> String {
        WorkingTree::of(top).unwrap().id().to_owned()
    }

    #[test]
    fn the_id_follows_the_files_and_not_the_commits() {
        let dir = tempfile::tempdir().unwrap();
        let top = dir.path();
        let git = Git::at(top);
        git.run(&["init", "--quiet", "--template="]).unwrap();
        fs::write(top.join(".gitignore"), "built\n").unwrap();
        fs::write(top.join("file"), "one").unwrap();
        let first = id(top);
        assert_eq!(git.run(&["count-objects"]).unwrap(), "0 objects, 0 kilobytes\n");

        git.run(&["add", "--all"]).unwrap();
        assert_eq!(git.line(&["write-tree"]).unwrap(), first);
        fs::write(top.join("built"), "ignored").unwrap();
        git.run(&["init", "--quiet", "--template=", "nested"]).unwrap();
        assert_eq!(id(top), first);

        fs::write(top.join("file"), "two").unwrap();
        let second = id(top);
        fs::write(top.join("new"), "").unwrap();
        assert!(second != first && id(top) != second);
    }
}
