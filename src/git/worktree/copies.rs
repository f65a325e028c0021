//! The ignored files that a new worktree gets from the main checkout.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::{Context, Result};
use tempfile::TempPath;

use super::notes::WorktreeNotes;
use crate::git::checkout::read_small_file;
use crate::git::disk::{Disk, OnDisk};
use crate::git::ignored;
use crate::git::run::{Git, split_paths};
use crate::model::{FilePath, unique_number};
use crate::util::files::cannot_write;

const INCLUDE_FILE: &str = ".worktreeinclude";

/// The ignored files that `.worktreeinclude` matches, or else those named `.env*`.
pub fn wanted_copies(main: &Path) -> Result<Vec<FilePath>> {
    let git = Git::at(main);
    let file = main.join(INCLUDE_FILE);
    if file.is_file() {
        let patterns = read_small_file(&file)
            .with_context(|| format!("\"{}\" must be UTF-8 text of under 1 MiB.", file.display()))?;
        let listing = ["ls-files", "-z", "--others", "--ignored", "--exclude-from=/dev/stdin"];
        return ignored_of(
            main,
            split_paths(&git.with_input(&listing, patterns.replace('\r', "\n").as_bytes())?),
        );
    }
    let mut paths = ignored::all(git)?;
    paths.retain(|path| {
        path.0
            .rsplit(|byte| *byte == b'/')
            .next()
            .is_some_and(|name| name.starts_with(b".env"))
    });
    Ok(paths)
}

fn ignored_of(dir: &Path, mut paths: Vec<FilePath>) -> Result<Vec<FilePath>> {
    let mut disk = Disk::new(dir);
    paths.retain(|path| !path.0.ends_with(b"/") && !disk.is_behind_a_file(path));
    if paths.is_empty() {
        return Ok(paths);
    }
    let input: Vec<u8> = paths
        .iter()
        .flat_map(|path| [b"./", &path.0[..], b"\0"].concat())
        .collect();
    let output = Git::at(dir)
        .searching()
        .with_input(&["check-ignore", "-z", "--stdin"], &input)?;
    Ok(split_paths(&output)
        .into_iter()
        .map(|path| FilePath(path.0.get(2..).unwrap_or_default().to_owned()))
        .collect())
}

/// Copies those that the worktree ignores too, and does not have. A link is copied as a link.
pub fn copy(main: &Path, worktree: &Path, wanted: Vec<FilePath>) -> Result<()> {
    let mut copied = Vec::new();
    for path in ignored_of(worktree, wanted)? {
        let mut disk = Disk::new(worktree);
        if let OnDisk::File(found) | OnDisk::TooLarge(found) = Disk::new(main).find(&path)
            && matches!(disk.find(&path), OnDisk::Nothing)
            && !disk.is_behind_a_file(&path)
        {
            let to = worktree.join(path.as_path());
            copy_one(&main.join(path.as_path()), &to, found.is_symlink()).with_context(|| cannot_write(&to))?;
            copied.push(path);
        }
    }
    if !copied.is_empty() {
        WorktreeNotes::update(worktree, |notes| notes.copies.extend(copied))?;
    }
    Ok(())
}

fn copy_one(from: &Path, to: &Path, is_link: bool) -> Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    if is_link {
        return Ok(symlink(fs::read_link(from)?, to)?);
    }
    // `fs::copy` clones where the file system can, but would overwrite.
    let draft = TempPath::try_from_path(to.with_file_name(format!(".friday-copy-{}", unique_number())))?;
    fs::copy(from, &draft)?;
    Ok(draft.persist_noclobber(to)?)
}
