//! Reads the patches that git prints.

use super::patch::{Patch, Side};
use crate::model::FilePath;
use crate::util::diff;

/// Parses the output of a diff that was made with `--no-prefix`, `--no-renames` and `--full-index`.
pub fn parse(output: &[u8]) -> Vec<Patch> {
    let mut patches = Vec::new();
    for line in diff::lines(output) {
        if let Some(names) = line.strip_prefix(b"diff --git ") {
            patches.push(Patch {
                // The `diff --git` line has the file's path twice, so take the first half.
                path: unquote(&names[..names.len().saturating_sub(1) / 2]),
                old: Some(Side::default()),
                new: Some(Side::default()),
                ..Patch::default()
            });
        } else if let Some(patch) = patches.last_mut()
            && !line.starts_with(b"* Unmerged path ")
        {
            if patch.hunks.is_empty() && !line.starts_with(b"@@") {
                read_header(patch, &String::from_utf8_lossy(line));
            } else {
                patch.hunks.extend_from_slice(line);
            }
        }
    }
    patches.iter_mut().for_each(Patch::count_lines);
    patches
}

fn read_header(patch: &mut Patch, line: &str) {
    let words: Vec<_> = line.split_ascii_whitespace().collect();
    match words[..] {
        ["new", "file", "mode", mode] => {
            patch.old = None;
            set_mode(&mut patch.new, mode);
        }
        ["deleted", "file", "mode", mode] => {
            patch.new = None;
            set_mode(&mut patch.old, mode);
        }
        ["old", "mode", mode] => set_mode(&mut patch.old, mode),
        ["new", "mode", mode] => set_mode(&mut patch.new, mode),
        ["index", ids] => set_ids(patch, ids),
        ["index", ids, mode] => {
            set_ids(patch, ids);
            set_mode(&mut patch.old, mode);
            set_mode(&mut patch.new, mode);
        }
        ["Binary", "files", ..] => patch.is_binary = true,
        _ => {}
    }
}

fn set_mode(side: &mut Option<Side>, mode: &str) {
    if let Some(side) = side {
        side.mode = u32::from_str_radix(mode, 8).unwrap_or_default();
    }
}

fn set_ids(patch: &mut Patch, ids: &str) {
    for (side, id) in [&mut patch.old, &mut patch.new].into_iter().zip(ids.split("..")) {
        if let Some(side) = side {
            id.clone_into(&mut side.id);
        }
    }
}

/// Decodes a path from git's output. Git writes a path that has unusual bytes as a quoted C string.
fn unquote(name: &[u8]) -> FilePath {
    let Some(quoted) = name.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\"")) else {
        return FilePath(name.to_owned());
    };
    let mut path = Vec::new();
    let mut bytes = quoted.iter().copied();
    while let Some(byte) = bytes.next() {
        let escaped = if byte == b'\\' { bytes.next() } else { None };
        path.push(match escaped {
            Some(first @ b'0'..=b'3') => bytes
                .by_ref()
                .take(2)
                .fold(first - b'0', |value, digit| value << 3 | digit & 7),
            Some(letter) => b"abtnvfr"
                .iter()
                .position(|it| *it == letter)
                .map_or(letter, |at| at as u8 + 7),
            None => byte,
        });
    }
    FilePath(path)
}
