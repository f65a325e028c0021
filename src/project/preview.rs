//! Collects the information that the picker shows about a folder.
//!
//! Nothing here runs a program that an untrusted folder configures.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::rules::instructions_files;
use super::trust::Runner;
use super::{locate, trust};
use crate::git;
use crate::model::Grant;
use crate::util::text::as_typed;

const RULES_BYTES: u64 = 4096;

#[derive(Clone, Debug, Default)]
pub struct Preview {
    pub branch: Option<String>,
    pub last_commit: Option<String>,
    pub changes: Vec<String>,
    /// The name of the instructions file, and the start of its text.
    pub rules: Option<(&'static str, String)>,
}

impl Preview {
    /// Builds the preview of `dir`.
    ///
    /// `git status` is slow in a large repository, so changes are only listed for a project that was used before. In
    /// that case `show_early` first gets the preview without the changes.
    pub fn of(dir: &Path, was_used: bool, home: &Path, grants: &[Grant], show_early: impl FnOnce(Self)) -> Self {
        let top = |name| {
            let mut bytes = Vec::new();
            File::open(dir.join(name))
                .ok()?
                .take(RULES_BYTES)
                .read_to_end(&mut bytes)
                .ok()?;
            Some((name, as_typed(&String::from_utf8_lossy(&bytes))))
        };
        let rules = instructions_files(dir).first().copied().and_then(top);
        if !dir.join(".git").exists() {
            return Self {
                rules,
                ..Self::default()
            };
        }
        let mut preview = Self {
            branch: git::shown_branch(dir),
            last_commit: git::last_commit(dir),
            changes: Vec::new(),
            rules,
        };
        if was_used {
            show_early(preview.clone());
            let is_safe =
                |project| trust::check(&project, Runner::GitReading, home, grants, &Default::default()).is_none();
            if locate::at(dir).is_ok_and(is_safe) {
                preview.changes = git::changed_files(dir);
            }
        }
        preview
    }
}
