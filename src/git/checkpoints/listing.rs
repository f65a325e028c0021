//! Asks git about a project's files. None of these commands runs a filter, a hook or a transport.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::index::IndexListing;
use super::storage::ObjectId;
use crate::git::run::Git;
use crate::model::FilePath;

pub struct Listing {
    /// The tracked and the untracked files, and the nested repositories. The order is not defined.
    pub paths: Vec<FilePath>,
    pub index: IndexListing,
}

pub fn files(git: Git) -> Result<Listing> {
    let output = git.bytes(&["ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard"])?;
    // Git prints the untracked files first, as `? PATH`. The entries of the index follow.
    let mut paths = Vec::new();
    let mut rest = &output[..];
    while let Some(line) = rest.strip_prefix(b"? ")
        && let Some(end) = memchr::memchr(0, line)
    {
        paths.push(FilePath::without_slash(&line[..end]));
        rest = &line[end + 1..];
    }
    let index = IndexListing::new(rest.to_owned());
    paths.extend(index.paths());
    Ok(Listing { paths, index })
}

pub fn changed_between(git: Git, old: &str, new: &str) -> Result<Vec<FilePath>> {
    git.paths(&["diff-tree", "-r", "-z", "--name-only", "--relative", old, new, "--"])
}

/// Returns the id of each file in a commit. The result is empty for a repository that uses SHA-256.
pub fn committed(git: Git, commit: &str) -> Result<HashMap<FilePath, ObjectId>> {
    let entry = |line: &[u8]| {
        let (about, path) = line.split_at(line.iter().position(|byte| *byte == b'\t')?);
        let id = ObjectId::parse(about.rsplit(|byte| *byte == b' ').next()?)?;
        Some((FilePath(path[1..].to_owned()), id))
    };
    let listing = git.bytes(&["ls-tree", "-r", "-z", commit])?;
    Ok(listing.split(|byte| *byte == 0).filter_map(entry).collect())
}

/// Returns the tracked files that Git LFS stores. A commit has only a pointer to the contents of such a file.
pub fn in_lfs(git: Git) -> Result<HashSet<FilePath>> {
    let tracked = git.bytes(&["ls-files", "-z"])?;
    let output = git.with_input(&["check-attr", "-z", "--stdin", "filter"], &tracked)?;
    let fields: Vec<_> = output.split(|byte| *byte == 0).collect();
    let mut paths = HashSet::new();
    for [path, _attribute, filter] in fields.as_chunks().0 {
        if *filter == b"lfs" {
            paths.insert(FilePath(path.to_vec()));
        }
    }
    Ok(paths)
}
