//! Paths and files.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Component, Path, PathBuf};
use std::{env, io};

use anyhow::{Context, Result};

/// FNV-1a, because the standard hasher may change between the builds that must agree on it.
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

/// Opens a file for appending; a new one is for its owner alone.
pub fn open_private(path: &Path) -> Result<File> {
    let opened = OpenOptions::new().create(true).append(true).mode(0o600).open(path);
    opened.with_context(|| cannot_write(path))
}

/// Replaces a file at once, for its owner alone. With `Durability::Synced` it also survives a loss of power.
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

/// What a folder holds; nothing, if it cannot be read.
pub fn children(dir: &Path) -> impl Iterator<Item = std::fs::DirEntry> + use<> {
    dir.read_dir().into_iter().flatten().flatten()
}

pub fn cannot_write(path: &Path) -> String {
    let path = path.display();
    format!("Cannot write \"{path}\" (check its permissions and the free space)")
}

/// The working directory as the shell spells it, links included.
pub fn shell_dir() -> io::Result<PathBuf> {
    let real = env::current_dir()?;
    let spelled = env::var_os("PWD").map(PathBuf::from);
    let is_here = |path: &PathBuf| path.is_absolute() && path.canonicalize().is_ok_and(|p| p == real);
    Ok(spelled.filter(is_here).unwrap_or(real))
}

/// Expands a leading `~`.
pub fn expand_home(path: &Path, home: &Path) -> PathBuf {
    path.strip_prefix("~")
        .map_or_else(|_| path.to_owned(), |rest| home.join(rest))
}

/// The reverse of [`expand_home`], for display.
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

/// A path as a terminal writes it for a dropped file: escaped for a shell, or as a URL.
pub fn dropped_path(text: &str) -> Option<PathBuf> {
    if text.starts_with("file://") {
        return url::Url::parse(text).ok()?.to_file_path().ok();
    }
    match shell_words::split(text).ok()?.as_slice() {
        [word] if is_path(word) => Some(word.into()),
        _ => None,
    }
}

/// Resolves `..` by spelling, as a shell's `cd` does, so a path through a link stays as chosen.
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

/// Returns the way from the folder `base` to `path`, such as `../web/app.js`. Both must be absolute and normalized.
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

/// The media type of a file that models can look at, from its first bytes.
pub fn image_type(file: &Path) -> Option<&'static str> {
    // Reading a pipe would block.
    if !file.is_file() {
        return None;
    }
    let mut start = Vec::new();
    File::open(file).ok()?.take(32).read_to_end(&mut start).ok()?;
    let kind = infer::get(&start)?.mime_type();
    ["image/png", "image/jpeg", "image/gif", "image/webp"]
        .contains(&kind)
        .then_some(kind)
}
