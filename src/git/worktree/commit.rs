//! Commits a checkout's uncommitted changes before a landing.
//!
//! The commit is built in a copy of the index. If a hook or git refuses it, the user's own index has not changed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

use crate::git::checkout::{SUBMODULE_MODE, git_dir};
use crate::git::operation::unfinished_command;
use crate::git::run::{Git, PreparedCommand};
use crate::git::working_tree::{WorkingTree, copy_index};
use crate::model::FilePath;
use crate::util::shell::Environment;
use crate::util::text::name_some;

/// The differences between a checkout's last commit and its files.
#[derive(Debug)]
pub struct UncommittedChanges {
    pub head: String,
    /// The id of a tree that has all the files as they are now.
    pub tree: String,
    pub modified: Vec<FilePath>,
    pub deleted: Vec<FilePath>,
    /// The files that the last commit does not have, whether they are staged or not.
    pub new: Vec<FilePath>,
    /// The mode and the id that each of these files has in `tree`, as `git update-index --index-info` reads them.
    entries: BTreeMap<FilePath, String>,
}

#[derive(Debug)]
pub enum Committable {
    Changes(UncommittedChanges),
    /// Friday must not commit these changes. The text says why.
    No(String),
}

impl UncommittedChanges {
    /// Looks at the checkout at `top`, and changes nothing.
    pub fn find(top: &Path) -> Result<Committable> {
        let refuse = |reason: &str| Ok(Committable::No(format!("Friday cannot commit them, because {reason}.")));
        if let Some(command) = unfinished_command(top)? {
            return refuse(&format!("a `git {command}` is not finished"));
        }
        let git = Git::at(top);
        if !git.bytes(&["ls-files", "--unmerged"])?.is_empty() {
            return refuse("some files have conflicts that are not resolved");
        }
        let head = git.commit("HEAD").context("This branch has no commits yet.")?;
        let files = WorkingTree::of(top)?;
        let diff = |options: &[&str]| {
            let command = ["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none"];
            let trees = [head.as_str(), files.id(), "--"];
            files.git().paths(&[&command, options, &trees].concat())
        };
        let mut changes = Self {
            head: head.clone(),
            tree: files.id().to_owned(),
            modified: Vec::new(),
            deleted: Vec::new(),
            new: Vec::new(),
            entries: BTreeMap::new(),
        };
        // Each change is a record such as `:100644 100644 OLD NEW M`, followed by the path.
        for [FilePath(record), path] in diff(&["--raw"])?.as_chunks().0 {
            let record = String::from_utf8_lossy(record);
            let [_, mode, _, id, status] = record.split(' ').collect::<Vec<_>>()[..] else {
                bail!("Git described the change to {path} in a way that Friday cannot read.");
            };
            // If a submodule is only out of date, committing it would revert the update.
            if mode == SUBMODULE_MODE {
                return refuse(&format!("{path} is a submodule or a repository of its own"));
            }
            changes.entries.insert(path.clone(), format!("{mode} {id}"));
            match status {
                "A" => changes.new.push(path.clone()),
                "D" => changes.deleted.push(path.clone()),
                _ => changes.modified.push(path.clone()),
            }
        }
        let mut marked = diff(&["--name-only", "-G^<<<<<<< "])?;
        marked.retain(|path| has_conflict_markers(&top.join(path.as_path())));
        if !marked.is_empty() {
            return refuse(&format!("there are conflict markers in {}", name_some(&marked)));
        }
        if !changes.has_tracked_files() && changes.new.is_empty() {
            return refuse(
                "they are only in git's index or inside a submodule. If you do not need what is staged, run `git reset`",
            );
        }
        Ok(Committable::Changes(changes))
    }

    pub fn has_tracked_files(&self) -> bool {
        !self.modified.is_empty() || !self.deleted.is_empty()
    }
}

fn has_conflict_markers(file: &Path) -> bool {
    let content = fs::read(file).unwrap_or_default();
    let has_line = |start: &[u8]| content.split(|byte| *byte == b'\n').any(|line| line.starts_with(start));
    has_line(b"<<<<<<< ") && has_line(b">>>>>>> ")
}

/// A commit whose files are staged in a temporary index.
pub struct StagedCommit {
    top: PathBuf,
    parent: String,
    /// The files that the user has agreed to commit.
    agreed: BTreeSet<FilePath>,
    index: PathBuf,
    _scratch: TempDir,
}

pub struct FinishedCommit {
    /// The commit's short id and subject.
    pub summary: String,
    /// The new files that a hook put into the commit, although the user had not agreed to them.
    pub added_by_hook: Vec<FilePath>,
}

impl StagedCommit {
    /// Stages `changes`, except for the new files in `left_out`. Returns `None` if a file has changed since `changes`
    /// were found.
    pub fn of(
        top: &Path,
        changes: &UncommittedChanges,
        left_out: &[FilePath],
        env: &Environment,
    ) -> Result<Option<Self>> {
        let scratch = tempfile::tempdir().context("Cannot make a temporary folder")?;
        let index = scratch.path().join("index");
        let own = git_dir(top).context("The checkout has lost its git directory.")?;
        copy_index(&own.join("index"), &index).context("Cannot read git's index")?;
        let git = Git::for_user(top, env).with_index(top, &index);
        let mut agreed = BTreeSet::new();
        let mut entries = Vec::new();
        for (path, entry) in changes.entries.iter().filter(|(path, _)| !left_out.contains(path)) {
            agreed.insert(path.clone());
            entries.extend([entry.as_bytes(), b"\t", &path.0, b"\0"].concat());
        }
        // Store the content of the listed files only, so that a file that is left out never enters the repository.
        git.with_input(
            &["update-index", "--add", "--remove", "--replace", "-z", "--stdin"],
            &as_input(&agreed),
        )?;
        git.run(&["read-tree", "--reset", &changes.head])?;
        git.with_input(&["update-index", "-z", "--index-info"], &entries)?;
        // If a file has changed, the content that the user saw was not stored, and git cannot write the tree.
        match git.run(&["write-tree"]) {
            Err(error) if error.to_string().contains("invalid object") => return Ok(None),
            written => written?,
        };
        Ok(Some(Self {
            top: top.to_owned(),
            parent: changes.head.clone(),
            agreed,
            index,
            _scratch: scratch,
        }))
    }

    /// Returns the command that makes the commit, with the user's identity, hooks and signing settings.
    pub fn command(&self, message: &str, env: &Environment) -> PreparedCommand {
        let git = Git::for_user(&self.top, env).with_index(&self.top, &self.index);
        git.prepare(&["commit", "--quiet", "--cleanup=whitespace", "--message", message])
    }

    /// Brings the user's index up to date after [`Self::command`] has ended. Returns `None` if no commit was made.
    ///
    /// The command's exit status cannot decide this, because it can be stopped in a hook that runs after the commit.
    pub fn finish(self, env: &Environment) -> Result<Option<FinishedCommit>> {
        let git = Git::for_user(&self.top, env);
        if git.commit("HEAD").as_ref() == Some(&self.parent) {
            return Ok(None);
        }
        let committed = |options: &[&str]| {
            let command = ["diff-tree", "-r", "-z", "--no-renames", "--name-only"];
            git.paths(&[&command, options, &[&self.parent, "HEAD", "--"]].concat())
        };
        let mut added_by_hook = committed(&["--diff-filter=A"])?;
        added_by_hook.retain(|path| !self.agreed.contains(path));
        // The other files stay staged, because the index may have the only copy of their changes.
        let mut outdated = self.agreed.clone();
        outdated.extend(committed(&[])?);
        let reset = [
            "--literal-pathspecs",
            "reset",
            "--quiet",
            "--pathspec-from-file=-",
            "--pathspec-file-nul",
        ];
        git.with_input(&reset, &as_input(&outdated))
            .context("The changes were committed, but git's index is out of date. Run `git reset` to update it")?;
        let summary = git.line(&[
            "rev-list",
            "--max-count=1",
            "--no-commit-header",
            "--format=%h %s",
            "HEAD",
            "--",
        ])?;
        Ok(Some(FinishedCommit { summary, added_by_hook }))
    }
}

/// Ends each path with a zero byte, as git expects on its standard input.
fn as_input(paths: &BTreeSet<FilePath>) -> Vec<u8> {
    paths.iter().flat_map(|path| [&path.0[..], b"\0"].concat()).collect()
}
