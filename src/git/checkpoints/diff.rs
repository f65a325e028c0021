//! Shows recorded changes as diffs, and picks out the part of a change that the user wants to revert.

use anyhow::{Context, Result};

use super::record::FileChange;
use super::storage::{Storage, Version};
use crate::git::disk::LINK_MODE;
use crate::git::patch::{Patches, mode_note};
use crate::model::FileDiff;
use crate::util::diff;

pub fn diff(storage: &Storage, changes: &[FileChange]) -> Result<Vec<FileDiff>> {
    let mut patches = Patches::default();
    let read = |version: Option<Version>| version.map(|version| storage.read(version.id)).transpose();
    for FileChange { path, before, after } in changes {
        let note = match before.zip(*after) {
            Some((old, new)) if old.mode != new.mode => mode_note(format_args!("{:o}", new.mode & 0o7777)),
            _ => String::new(),
        };
        patches.add_versions(path.clone(), read(*before)?.as_deref(), read(*after)?.as_deref(), &note);
    }
    Ok(patches.finish())
}

/// The part of `change` that one hunk of its diff shows.
pub fn only_hunk(storage: &Storage, change: FileChange, hunk: &str) -> Result<FileChange> {
    // A new or deleted file, or a link, is one hunk.
    let (Some(before), Some(after)) = (change.before, change.after) else {
        return Ok(change);
    };
    if before.mode == LINK_MODE || after.mode == LINK_MODE {
        return Ok(change);
    }
    let bytes = diff::without_hunk(&storage.read(before.id)?, &storage.read(after.id)?, hunk);
    let bytes = bytes.with_context(|| {
        format!(
            "\"{}\" is no longer as this diff shows it, so nothing was changed.",
            change.path
        )
    })?;
    Ok(FileChange {
        before: Some(storage.keep(&bytes, after.mode)?),
        ..change
    })
}
