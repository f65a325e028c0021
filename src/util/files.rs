//! Helpers for working with paths, and for writing files that only the user can read.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Component, Path, PathBuf};
use std::time::Duration;
use std::{env, io};

use anyhow::{Context, Result};

/// Returns a hash of the path that is the same in every version of Friday.
///
/// This uses FNV-1a, because Rust's standard hasher may change from one release to the next.
pub fn fingerprint(path: &Path) -> u64 {
    let bytes = path.as_os_str().as_encoded_bytes().iter();
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

pub fn create_private_dir(dir: &Path) -> Result<()> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(dir);
    created.with_context(|| cannot_write(dir))
}

/// Opens a file for appending. If the file is missing, creates it so that only its owner can access it.
pub fn open_private(path: &Path) -> Result<File> {
    let opened = OpenOptions::new().create(true).append(true).mode(0o600).open(path);
    opened.with_context(|| cannot_write(path))
}

/// Replaces a file atomically, with a file that only its owner can access.
///
/// With `Durability::Synced`, the new contents also survive a power failure.
pub fn write_private(path: &Path, bytes: &[u8], durability: Durability) -> Result<()> {
    let dir = path.parent().unwrap_or(path);
    create_private_dir(dir)?;
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(dir)?;
        file.write_all(bytes)?;
        if durability == Durability::Synced {
            file.as_file().sync_all()?;
        }
        file.persist(path)?;
        if durability == Durability::Synced {
            File::open(dir)?.sync_all()?;
        }
        io::Result::Ok(())
    };
    write().with_context(|| cannot_write(path))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Durability {
    Cached,
    Synced,
}

/// Lists the entries of a folder. The list is empty if the folder cannot be read.
pub fn children(dir: &Path) -> impl Iterator<Item = std::fs::DirEntry> + use<> {
    dir.read_dir().into_iter().flatten().flatten()
}

/// Lists the entries of `dir` that were last changed more than `age` ago.
pub fn old_children(dir: &Path, age: Duration) -> impl Iterator<Item = std::fs::DirEntry> + use<> {
    children(dir).filter(move |entry| {
        let modified = entry.metadata().and_then(|found| found.modified());
        modified.is_ok_and(|time| time.elapsed().is_ok_and(|elapsed| elapsed > age))
    })
}

/// Deletes the files in `dir` that were last changed more than `age` ago.
pub fn remove_old_files(dir: &Path, age: Duration) {
    for entry in old_children(dir, age) {
        if let Err(error) = std::fs::remove_file(entry.path()) {
            tracing::warn!("Could not delete an old file in {dir:?}: {error}");
        }
    }
}

pub fn cannot_write(path: &Path) -> String {
    let path = path.display();
    format!("Cannot write \"{path}\" (check its permissions and the free space)")
}

/// Returns the working directory as the shell shows it in `$PWD`, without resolving symbolic links.
pub fn shell_dir() -> io::Result<PathBuf> {
    let real = env::current_dir()?;
    let spelled = env::var_os("PWD").map(PathBuf::from);
    let is_here = |path: &PathBuf| path.is_absolute() && path.canonicalize().is_ok_and(|p| p == real);
    Ok(spelled.filter(is_here).unwrap_or(real))
}

/// Replaces a leading `~` with the home folder.
pub fn expand_home(path: &Path, home: &Path) -> PathBuf {
    path.strip_prefix("~")
        .map_or_else(|_| path.to_owned(), |rest| home.join(rest))
}

/// Formats a path for display, with `~` in place of the home folder.
pub fn abbreviate(path: &Path, home: &Path) -> String {
    match path.strip_prefix(home) {
        Ok(rest) if rest.as_os_str().is_empty() => "~".to_owned(),
        Ok(rest) => format!("~/{}", rest.display()),
        Err(_) => path.display().to_string(),
    }
}

pub fn is_path(text: &str) -> bool {
    ["/", "~", "./", "../"].iter().any(|start| text.starts_with(start)) || text == "." || text == ".."
}

/// Parses the text that a terminal inserts when the user drops a file on it.
///
/// That text is either a `file://` URL or a path that is escaped for a shell.
pub fn dropped_path(text: &str) -> Option<PathBuf> {
    if text.starts_with("file://") {
        return url::Url::parse(text).ok()?.to_file_path().ok();
    }
    match shell_words::split(text).ok()?.as_slice() {
        [word] if is_path(word) => Some(word.into()),
        _ => None,
    }
}

/// Makes `path` absolute, starting from `base` or from `~`.
///
/// Like a shell's `cd`, this resolves `..` without looking at the disk, so symbolic links stay in the path.
pub fn resolve(path: &Path, base: &Path, home: &Path) -> PathBuf {
    normalize(&base.join(expand_home(path, home)))
}

/// Removes `.` and `..` from a path, without looking at the disk.
pub fn normalize(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = resolved.pop(),
            part => resolved.push(part),
        }
    }
    resolved
}

/// Returns the relative path from the folder `base` to `path`, such as `../web/app.js`. Both must be absolute and
/// normalized.
pub fn relative_to(path: &Path, base: &Path) -> PathBuf {
    let mut way = PathBuf::new();
    for folder in base.ancestors() {
        if let Ok(rest) = path.strip_prefix(folder) {
            return way.join(rest);
        }
        way.push("..");
    }
    path.to_owned()
}

pub fn is_same_dir(one: &Path, other: &Path) -> bool {
    matches!((one.canonicalize(), other.canonicalize()), (Ok(one), Ok(other)) if one == other)
}

/// Returns the media type of an image, judged by the file's first bytes. Returns `None` unless the file is in a format
/// that models accept.
pub fn image_type(file: &Path) -> Option<&'static str> {
    // Only regular files are read, because reading a pipe would block.
    if !file.is_file() {
        return None;
    }
    let mut start = Vec::new();
    File::open(file).ok()?.take(32).read_to_end(&mut start).ok()?;
    image_kind(&start).map(|kind| kind.mime_type())
}

/// Returns the type of the image that starts with these bytes, if models accept that type.
pub fn image_kind(start: &[u8]) -> Option<infer::Type> {
    infer::get(start).filter(|kind| ["image/png", "image/jpeg", "image/gif", "image/webp"].contains(&kind.mime_type()))
}
