//! A diff for each file: read from git's output, or made from two versions.

use crate::model::{FileDiff, FilePath, FileStatus};
use crate::util::diff;

/// How much of one file's diff is shown, and of all of them.
const FILE_BYTES: usize = 1 << 20;
const TOTAL_BYTES: usize = 32 << 20;
pub const NOT_TEXT: &str = "Binary, or over 10 MiB.";

/// Counts each file's lines, and keeps as many as can be shown.
#[derive(Default)]
pub struct Patches {
    files: Vec<FileDiff>,
    bytes: usize,
}

impl Patches {
    /// Reads the output of a diff without prefixes or renames.
    pub fn add_output(&mut self, output: &[u8]) {
        let mut file: Option<FileDiff> = None;
        for line in output.split_inclusive(|byte| *byte == b'\n') {
            if let Some(names) = line.strip_prefix(b"diff --git ") {
                let path = unquote(&names[..names.len().saturating_sub(1) / 2]);
                self.extend(file.replace(FileDiff {
                    path,
                    ..FileDiff::default()
                }));
            } else if let Some(file) = &mut file {
                add_line(file, &String::from_utf8_lossy(line));
            }
        }
        self.extend(file);
    }

    /// `None` where there is no such file.
    pub fn add_versions(&mut self, path: FilePath, old: Option<&[u8]>, new: Option<&[u8]>, note: &str) {
        let status = match (old, new) {
            (None, _) => FileStatus::New,
            (_, None) => FileStatus::Deleted,
            _ => FileStatus::Changed,
        };
        let mut file = FileDiff {
            path,
            status,
            note: note.to_owned(),
            ..FileDiff::default()
        };
        let [old, new] = [old, new].map(Option::unwrap_or_default);
        if old != new && (old.contains(&0) || new.contains(&0)) {
            NOT_TEXT.clone_into(&mut file.note);
        } else {
            file.hunks = diff::unified(&String::from_utf8_lossy(old), &String::from_utf8_lossy(new));
        }
        self.extend(Some(file));
    }

    fn extend(&mut self, file: Option<FileDiff>) {
        let Some(mut file) = file else { return };
        let count = |sign| file.hunks.lines().filter(|line| line.starts_with(sign)).count();
        file.added = count('+');
        file.removed = count('-');
        let room = FILE_BYTES.min(TOTAL_BYTES.saturating_sub(self.bytes));
        if file.hunks.len() > room {
            let start = &file.hunks[..file.hunks.floor_char_boundary(room)];
            file.hunks = start[..start.rfind('\n').map_or(0, |end| end + 1)].to_owned();
            "The rest of this diff is too long to show.".clone_into(&mut file.note);
        }
        self.bytes += file.hunks.len();
        self.files.push(file);
    }

    pub fn finish(mut self) -> Vec<FileDiff> {
        self.files.sort_by(|one, other| one.path.cmp(&other.path));
        self.files
    }
}

fn add_line(file: &mut FileDiff, line: &str) {
    if !file.hunks.is_empty() || line.starts_with("@@") {
        file.hunks.push_str(line);
    } else if line.starts_with("new file") {
        file.status = FileStatus::New;
    } else if line.starts_with("deleted file") {
        file.status = FileStatus::Deleted;
    } else if line.starts_with("Binary files") {
        NOT_TEXT.clone_into(&mut file.note);
    } else if let Some(mode) = line.strip_prefix("new mode 100") {
        file.note = mode_note(mode.trim());
    }
}

pub fn mode_note(mode: impl std::fmt::Display) -> String {
    format!("Its mode is now {mode}.")
}

/// Git writes a path with odd bytes as a C string.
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
