//! What git says of a project's files. None of this runs a filter, a hook or a transport.

use std::collections::HashMap;

use anyhow::{Context, Result};

use super::storage::{ObjectId, Storage, Version};
use crate::git::run::Git;
use crate::model::FilePath;
use crate::util::files::Durability;

const FETCHED_AT_ONCE: usize = 32 << 20;

/// Tracked and untracked, in order. A nested repository ends in a slash.
pub fn files(git: Git) -> Result<Vec<FilePath>> {
    let mut paths = git.paths(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"])?;
    paths.sort();
    paths.dedup();
    Ok(paths)
}

pub fn changed_between(git: Git, old: &str, new: &str) -> Result<Vec<FilePath>> {
    git.paths(&["diff-tree", "-r", "-z", "--name-only", "--relative", old, new, "--"])
}

/// The blobs of a commit. A repository that names them by SHA-256 seems to have none.
pub fn committed(git: Git, commit: &str) -> Result<HashMap<FilePath, ObjectId>> {
    let entry = |line: &[u8]| {
        let (about, path) = line.split_at(line.iter().position(|byte| *byte == b'\t')?);
        let id = ObjectId::parse(about.rsplit(|byte| *byte == b' ').next()?)?;
        Some((FilePath(path[1..].to_owned()), id))
    };
    let listing = git.bytes(&["ls-tree", "-r", "-z", commit])?;
    Ok(listing.split(|byte| *byte == 0).filter_map(entry).collect())
}

/// Copies those of `versions` that only the repository has, so that its `gc` cannot take them.
pub fn copy_into(storage: &Storage, versions: impl Iterator<Item = Version>) -> Result<()> {
    let mut missing = versions.filter(|version| !storage.has(version.id)).peekable();
    while missing.peek().is_some() {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while bytes < FETCHED_AT_ONCE
            && let Some(version) = missing.next()
        {
            bytes += version.size as usize;
            batch.push(version);
        }
        let ids: String = batch.iter().map(|version| format!("{}\n", version.id)).collect();
        let output = Git::untrusted(storage.project()).with_input(&["cat-file", "--batch="], ids.as_bytes())?;
        let mut rest = &output[..];
        for Version { id, size, .. } in batch {
            // Each comes between two line ends.
            let blob = rest.get(1..=size as usize).filter(|blob| ObjectId::of(blob) == id);
            let blob = blob.context("The repository no longer has a file as it was before the turn.")?;
            storage.write(id, blob, Durability::Cached)?;
            rest = rest.get(blob.len() + 2..).unwrap_or_default();
        }
    }
    Ok(())
}
