//! Makes patches for untracked files, which git's diff leaves out.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use super::checkpoints::Version;
use super::disk::{self, Disk, LINK_MODE, OnDisk};
use super::patch::{Contents, Patch, Side, is_binary};
use super::run::Git;
use crate::model::FilePath;
use crate::util::diff;

const LIST: [&str; 4] = ["ls-files", "-z", "--others", "--exclude-standard"];

pub fn list(dir: &Path) -> Result<Vec<FilePath>> {
    Git::at(dir).paths(&LIST)
}

/// Returns the untracked files whose CRLF line endings git would store as LF.
pub fn with_converted_endings(dir: &Path) -> Result<HashSet<FilePath>> {
    let git = Git::at(dir);
    let autocrlf = git.line(&["config", "--type=bool-or-str", "--default=false", "core.autocrlf"])?;
    let mut paths = HashSet::new();
    // Each entry reads like "i/ w/crlf attr/text=auto", followed by a tab and the path.
    for entry in git.bytes(&[&LIST[..], &["--eol"]].concat())?.split(|byte| *byte == 0) {
        let Some(tab) = memchr::memchr(b'\t', entry) else {
            continue;
        };
        let about = String::from_utf8_lossy(&entry[..tab]);
        if about.contains("attr/text") || (about.trim_end().ends_with("attr/") && autocrlf != "false") {
            paths.insert(FilePath(entry[tab + 1..].to_owned()));
        }
    }
    Ok(paths)
}

/// Returns a patch that adds the file. If it is among the `converted` files, its lines end in LF.
pub fn patch(disk: &mut Disk, path: FilePath, converted: &HashSet<FilePath>) -> Patch {
    let found = match disk.find(&path) {
        OnDisk::File(found) => found,
        OnDisk::Folder => return with_note(path, "This folder is a separate git repository."),
        _ => {
            return Patch {
                is_binary: true,
                ..without_contents(path)
            };
        }
    };
    let Ok(mut bytes) = disk.read(&path, &found) else {
        return with_note(path, "Friday cannot read this file.");
    };
    if converted.contains(&path) && !is_binary(&bytes) {
        bytes = with_lf(&bytes);
    }
    // These are the only modes that git gives a file.
    let mode = match disk::mode(&found) {
        LINK_MODE => 0o120_000,
        mode if mode & 0o100 != 0 => 0o100_755,
        _ => 0o100_644,
    };
    let id = Version::of(&bytes, mode).id.to_string();
    let side = Side { id, mode };
    Patch::between(path, None, Some(Contents { side, bytes }))
}

fn without_contents(path: FilePath) -> Patch {
    Patch {
        path,
        new: Some(Side::default()),
        ..Patch::default()
    }
}

fn with_note(path: FilePath, note: &str) -> Patch {
    Patch {
        notes: vec![note.to_owned()],
        ..without_contents(path)
    }
}

fn with_lf(text: &[u8]) -> Vec<u8> {
    let mut converted = Vec::with_capacity(text.len());
    for line in diff::lines(text) {
        match line.strip_suffix(b"\r\n") {
            Some(start) => converted.extend(start.iter().chain(b"\n")),
            None => converted.extend(line),
        }
    }
    converted
}
