//! Copies ignored files, such as `.env`, from the main checkout into a new worktree.

use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};
use ignore::gitignore::GitignoreBuilder;
use tempfile::TempPath;

use super::notes::WorktreeNotes;
use crate::git::checkout::read_small_file;
use crate::git::disk::{Disk, OnDisk};
use crate::git::ignored;
use crate::git::run::{Git, split_paths};
use crate::model::{FilePath, unique_number};
use crate::util::files::cannot_write;

const INCLUDE_FILE: &str = ".worktreeinclude";

#[derive(Default)]
pub struct WantedCopies {
    pub files: Vec<FilePath>,
    /// The lines of `.worktreeinclude` that match no ignored file.
    pub unmatched_lines: Vec<String>,
}

/// Finds the ignored files that `.worktreeinclude` matches. Without that file, finds the ignored files named `.env*`.
pub fn wanted_copies(main: &Path) -> Result<WantedCopies> {
    let git = Git::at(main);
    let file = main.join(INCLUDE_FILE);
    if file.is_file() {
        let patterns = read_small_file(&file)
            .with_context(|| format!("\"{}\" must be UTF-8 text of under 1 MiB.", file.display()))?;
        let patterns = patterns.trim_start_matches('\u{feff}').replace('\r', "\n");
        let listing = ["ls-files", "-z", "--others", "--ignored", "--exclude-from=/dev/stdin"];
        let files = keep_ignored(main, split_paths(&git.with_input(&listing, patterns.as_bytes())?))?;
        let unmatched = patterns.lines().filter(|line| matches_nothing(line, &files));
        return Ok(WantedCopies {
            unmatched_lines: unmatched.map(str::to_owned).collect(),
            files,
        });
    }
    let mut paths = ignored::all(git)?;
    paths.retain(|path| {
        path.0
            .rsplit(|byte| *byte == b'/')
            .next()
            .is_some_and(|name| name.starts_with(b".env"))
    });
    Ok(WantedCopies {
        files: paths,
        unmatched_lines: Vec::new(),
    })
}

/// Returns true if `line` is meant to select files, but matches none of `files`.
fn matches_nothing(line: &str, files: &[FilePath]) -> bool {
    if line.trim().is_empty() || line.starts_with(['#', '!']) {
        return false;
    }
    let mut builder = GitignoreBuilder::new("");
    let Ok(pattern) = builder.add_line(None, line).and_then(|builder| builder.build()) else {
        return true;
    };
    !files
        .iter()
        .any(|file| pattern.matched_path_or_any_parents(file.as_path(), false).is_ignore())
}

/// Returns those of `paths` that git ignores in the checkout at `dir`.
fn keep_ignored(dir: &Path, mut paths: Vec<FilePath>) -> Result<Vec<FilePath>> {
    let mut disk = Disk::new(dir);
    paths.retain(|path| !path.0.ends_with(b"/") && !disk.is_behind_a_file(path));
    ignored::among(Git::at(dir), &paths)
}

/// Copies those of the `wanted` files that the worktree also ignores and does not have yet.
pub fn copy(main: &Path, worktree: &Path, wanted: Vec<FilePath>) -> Result<()> {
    let mut wanted = keep_ignored(worktree, wanted)?;
    // Copy symbolic links last, because they may point to other files that are being copied.
    wanted.sort_by_cached_key(|path| main.join(path.as_path()).is_symlink());
    let mut copied = Vec::new();
    for path in wanted {
        let mut disk = Disk::new(worktree);
        if let OnDisk::File(found) | OnDisk::TooLarge(found) = Disk::new(main).find(&path)
            && matches!(disk.find(&path), OnDisk::Nothing)
            && !disk.is_behind_a_file(&path)
        {
            let from = main.join(path.as_path());
            let to = worktree.join(path.as_path());
            fs::create_dir_all(to.parent().unwrap_or(worktree)).with_context(|| cannot_write(&to))?;
            let written = if found.is_symlink() {
                copy_link(&from, &to, path.as_path())
            } else {
                copy_file(&from, &to)
            };
            written.with_context(|| cannot_write(&to))?;
            copied.push(path);
        }
    }
    if !copied.is_empty() {
        copied.sort();
        WorktreeNotes::update(worktree, |notes| notes.copies.extend(copied))?;
    }
    Ok(())
}

fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    // Copy through a temporary file. `fs::copy` makes a fast clone where the file system can, but it would overwrite an
    // existing file.
    let temporary = TempPath::try_from_path(to.with_file_name(format!(".friday-copy-{}", unique_number())))?;
    fs::copy(from, &temporary)?;
    Ok(temporary.persist_noclobber(to)?)
}

/// Copies the link whose path in both checkouts is `relative`.
///
/// The new link has the same target path if that file also exists in the worktree. Otherwise the new link points to the
/// same file as the original link.
fn copy_link(from: &Path, to: &Path, relative: &Path) -> io::Result<()> {
    let target = fs::read_link(from)?;
    if stays_in_checkout(&relative.with_file_name(&target)) && to.with_file_name(&target).exists() {
        return symlink(target, to);
    }
    symlink(absolute_target(from)?, to)
}

fn stays_in_checkout(relative: &Path) -> bool {
    let depth = relative.components().try_fold(0_usize, |depth, part| match part {
        Component::Normal(_) => Some(depth + 1),
        Component::CurDir => Some(depth),
        Component::ParentDir => depth.checked_sub(1),
        Component::RootDir | Component::Prefix(_) => None,
    });
    depth.is_some()
}

/// Returns the target of `link` as a path that is valid from any folder.
pub fn absolute_target(link: &Path) -> io::Result<PathBuf> {
    Ok(link.with_file_name(fs::read_link(link)?))
}
