//! Hashes the files of a checkout, as they are on the disk now, into a git tree.
//!
//! The tree has every file that `git add --all` would stage. Its id is therefore the same before and after a commit, and
//! changes only if a file changes. The new objects go to a temporary folder, so nothing is added to the repository.
//! To notice the edits that git would not stage, use [`WorkingTree::with_hidden_changes`].

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::checkout::{SUBMODULE_MODE, git_dir, is_checked_out, read_small_file};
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

        // Git exits with 1 if it skips something that it cannot add, such as a nested repository without a commit.
        let add = temporary(&["add", "--all", "--ignore-errors"]);
        tree.git().searching().run(&add)?;
        tree.id = tree.git().line(&temporary(&["write-tree"]))?;
        Ok(tree)
    }

    /// Adds the edits that `git add` skips but that a program would still see on disk. These are edits inside a
    /// submodule, and edits to files that are marked as `assume-unchanged` or `skip-worktree`.
    ///
    /// Use the new tree only for its id and for [`Self::changed_since`]. Never commit it, because each submodule's
    /// entry holds the id of a tree of the submodule's files instead of a commit id.
    pub fn with_hidden_changes(mut self) -> Result<Self> {
        let mut marked_files = Vec::new();
        let mut submodules = Vec::new();
        // Read the checkout's own index, not the temporary one. The temporary index also lists new nested
        // repositories, and git must not run in those because the user has not trusted them.
        for FilePath(entry) in Git::at(&self.top).paths(&["ls-files", "-z", "-v", "--stage"])? {
            // An entry is `TAG MODE ID STAGE`, a tab and the path.
            let mut parts = entry.splitn(2, |byte| *byte == b'\t');
            let (Some([tag, b' ', mode @ ..]), Some(path)) = (parts.next(), parts.next()) else {
                continue;
            };
            let on_disk = || self.top.join(OsStr::from_bytes(path));
            if mode.starts_with(SUBMODULE_MODE.as_bytes()) {
                if is_checked_out(&on_disk()) {
                    let files = Self::of(&on_disk())?.with_hidden_changes()?;
                    submodules.extend([format!("{SUBMODULE_MODE} {}\t", files.id).as_bytes(), path, b"\0"].concat());
                }
                continue;
            }
            let is_marked = match tag {
                // The file is marked as `skip-worktree`. If it is missing, a sparse checkout has left it out.
                b'S' | b's' => on_disk().symlink_metadata().is_ok_and(|found| !found.is_dir()),
                _ => tag.is_ascii_lowercase(),
            };
            if is_marked {
                marked_files.extend([path, b"\0"].concat());
            }
        }
        if marked_files.is_empty() && submodules.is_empty() {
            return Ok(self);
        }

        // Git removes only one kind of mark in each run.
        for option in ["--no-assume-unchanged", "--no-skip-worktree", "--remove"] {
            self.update_index(&[option, "--stdin"], &marked_files)?;
        }
        self.update_index(&["--index-info"], &submodules)?;
        self.id = self.git().line(&temporary(&["write-tree"]))?;
        Ok(self)
    }

    fn update_index(&self, options: &[&str], input: &[u8]) -> Result<()> {
        if !input.is_empty() {
            let arguments = temporary(&[&["update-index", "-z"], options].concat());
            self.git().with_input(&arguments, input)?;
        }
        Ok(())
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

/// Puts the [`TEMPORARY`] settings before a command's arguments.
fn temporary<'a>(arguments: &[&'a str]) -> Vec<&'a str> {
    let settings = TEMPORARY.into_iter().flat_map(|setting| ["-c", setting]);
    settings.chain(arguments.iter().copied()).collect()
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
