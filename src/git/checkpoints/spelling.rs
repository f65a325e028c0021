//! Finds how a path is really spelled on a disk that ignores letter case, as a Mac's disk does.
//!
//! On such a disk `button.tsx` and `Button.tsx` open the same file, and git can list a name that the file no longer has.
//! Checkpoints always use the real spelling, so that one file never appears under two names.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use crate::git::checkout::checkout_top;
use crate::model::FilePath;
use crate::util::files::children;

/// The names in one folder. Names that give the same result from [`fold`] are grouped together.
type Names = HashMap<Vec<u8>, Vec<OsString>>;

/// Looks up the real spelling of paths. It caches each folder that it reads, so create a new `Spelling` after files
/// have changed.
pub struct Spelling<'a> {
    root: &'a Path,
    ignores_case: bool,
    folders: HashMap<PathBuf, Names>,
}

impl<'a> Spelling<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self {
            root,
            ignores_case: checkout_top(root).is_some_and(|top| top.join(".GIT").exists()),
            folders: HashMap::new(),
        }
    }

    pub fn ignores_case(&self) -> bool {
        self.ignores_case
    }

    /// Returns `path` as the disk spells it. The parts of the path that do not exist stay as they are.
    pub fn on_disk(&mut self, path: &FilePath) -> FilePath {
        if !self.ignores_case {
            return path.clone();
        }
        let mut real = PathBuf::new();
        for name in path.as_path() {
            let names = self
                .folders
                .entry(real.clone())
                .or_insert_with(|| names_in(&self.root.join(&real)));
            match names.get(&fold(name)).map(Vec::as_slice) {
                Some([only]) => real.push(only),
                _ => real.push(name),
            }
        }
        real.as_path().into()
    }
}

fn names_in(dir: &Path) -> Names {
    let mut names = Names::new();
    for child in children(dir) {
        let name = child.file_name();
        names.entry(fold(&name)).or_default().push(name);
    }
    names
}

/// Returns the same bytes for all spellings of a name. Disks that ignore case also ignore whether a letter such as `é`
/// is one code point or two.
fn fold(name: &OsStr) -> Vec<u8> {
    match name.to_str() {
        Some(name) if !name.is_ascii() => name.nfc().flat_map(char::to_lowercase).collect::<String>().into_bytes(),
        _ => name.as_bytes().to_ascii_lowercase(),
    }
}
