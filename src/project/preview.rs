//! Collects the information that the picker shows about a folder.
//!
//! Nothing here runs a program that an untrusted folder configures.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::rules::instructions_files;
use super::trust::Runner;
use super::{Scope, locate, trust};
use crate::git;
use crate::model::{Changes, Preview};
use crate::util::text::as_typed;

const RULES_BYTES: u64 = 4096;
const MAX_CHANGES: usize = 6;

/// Builds the preview of `dir`. It leaves out the [`changes`], because `git status` is slow in a large repository.
pub fn preview(dir: &Path) -> Preview {
    let top = |name: &str| {
        let mut bytes = Vec::new();
        File::open(dir.join(name))
            .ok()?
            .take(RULES_BYTES)
            .read_to_end(&mut bytes)
            .ok()?;
        Some((name.to_owned(), as_typed(&String::from_utf8_lossy(&bytes))))
    };
    let mut preview = Preview {
        rules: instructions_files(dir).first().copied().and_then(top),
        ..Preview::default()
    };
    if dir.join(".git").exists() {
        preview.branch = git::shown_branch(dir);
        preview.last_commit = git::last_commit(dir);
    }
    preview
}

/// Lists the uncommitted changes in `dir`. The list is empty if it is not safe to run git there.
pub fn changes(dir: &Path, Scope { home, grants, .. }: &Scope) -> Changes {
    let is_safe = |project| trust::check(&project, Runner::GitReading, home, grants, &Default::default()).is_none();
    if !dir.join(".git").exists() || !locate::at(dir).is_ok_and(is_safe) {
        return Changes::default();
    }
    let mut first = git::changed_files(dir);
    let more = first.len().saturating_sub(MAX_CHANGES);
    first.truncate(MAX_CHANGES);
    Changes { first, more }
}
