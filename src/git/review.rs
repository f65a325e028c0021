//! What differs from a commit, and taking a file or a hunk of that back.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::thread;

use anyhow::{Context, Result, bail, ensure};

use super::checkpoints::{FileChange, Storage, Version, current_version};
use super::disk::{Disk, FILE_LIMIT, LINK_MODE, OnDisk};
use super::patch::{NOT_TEXT, Patches};
use super::run::Git;
use super::worktree::base_branch;
use crate::model::{FileDiff, FilePath};
use crate::util::process::joined;

/// What the files are compared with.
pub struct Baseline {
    tree: String,
    pub title: String,
}

pub fn last_commit(dir: &Path) -> Result<Baseline> {
    let tree = match Git::at(dir).commit("HEAD") {
        Some(head) => head,
        // Before the first commit, everything is new.
        None => Git::repository(dir)?.line(&["hash-object", "-t", "tree", "/dev/null"])?,
    };
    Ok(Baseline {
        tree,
        title: "Uncommitted changes".to_owned(),
    })
}

pub fn branch_start(dir: &Path) -> Result<Baseline> {
    let git = Git::repository(dir)?;
    let base = base_branch(dir)?;
    let tree = git.line(&["merge-base", "HEAD", &format!("refs/heads/{base}")]).ok();
    let tree =
        tree.with_context(|| format!("This branch shares no commit with {base}. /diff shows what is uncommitted."))?;
    Ok(Baseline {
        tree,
        title: format!("Changes since {base}"),
    })
}

/// Untracked files count as new.
pub fn changes(dir: &Path, Baseline { tree, .. }: &Baseline) -> Result<Vec<FileDiff>> {
    let git = Git::at(dir);
    // Unlike `git diff`, this never writes the index, and obeys no settings for looks.
    #[rustfmt::skip]
    let compare = [
        "-c", "core.bigFileThreshold=10m", "-c", "diff.suppressBlankEmpty=false",
        "diff-index", "--patch", "--no-prefix", "--relative", "--ignore-submodules=dirty", tree, "--",
    ];
    let (output, untracked) = thread::scope(|scope| {
        let untracked = scope.spawn(|| git.paths(&["ls-files", "-z", "--others", "--exclude-standard"]));
        (git.bytes(&compare), joined(untracked))
    });
    let mut patches = Patches::default();
    patches.add_output(&output?);
    let mut disk = Disk::new(dir);
    for path in untracked? {
        let (bytes, note) = match disk.find(&path) {
            OnDisk::File(found) => match disk.read(&path, &found) {
                Ok(bytes) => (bytes, ""),
                Err(_) => (Vec::new(), "It cannot be read."),
            },
            OnDisk::Folder => (Vec::new(), "Another repository."),
            _ => (Vec::new(), NOT_TEXT),
        };
        patches.add_versions(path, None, Some(&bytes), note);
    }
    Ok(patches.finish())
}

/// How one file differs from the baseline, with both versions saved.
pub fn file_change(storage: &Storage, Baseline { tree, .. }: &Baseline, path: &FilePath) -> Result<FileChange> {
    let git = Git::at(storage.project());
    let after = current_version(storage, path)?;
    let here = Path::new(".").join(path.as_path());
    let listed = git.bytes(&[OsStr::new("ls-tree"), tree.as_ref(), "--".as_ref(), here.as_ref()])?;
    let mode = match (listed.get(..6), after) {
        (None | Some(b"040000"), _) => {
            return Ok(FileChange {
                path: path.clone(),
                before: None,
                after,
            });
        }
        (Some(b"120000"), _) => LINK_MODE,
        // Git knows only whether a file can be run, so the rest of its mode stays.
        (Some(b"100644"), Some(Version { mode, .. })) if mode != LINK_MODE => mode & !0o111,
        (Some(b"100755"), Some(Version { mode, .. })) if mode != LINK_MODE => mode | (mode & 0o444) >> 2,
        (Some(b"100644"), _) => 0o100_644,
        (Some(b"100755"), _) => 0o100_755,
        _ => bail!("\"{path}\" is a submodule. Revert it with git."),
    };
    let mut name = OsString::from(format!("{tree}:"));
    name.push(here);
    let form = if mode == LINK_MODE { "blob" } else { "--filters" };
    let bytes = git.bytes(&[OsStr::new("cat-file"), form.as_ref(), &name])?;
    ensure!(
        bytes.len() as u64 <= FILE_LIMIT,
        "\"{path}\" was over 10 MiB. Revert it with git."
    );
    Ok(FileChange {
        path: path.clone(),
        before: Some(storage.keep(&bytes, mode)?),
        after,
    })
}
