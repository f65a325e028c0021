//! What git ignores.

use std::path::Path;

use anyhow::Result;

use super::run::Git;
use crate::model::FilePath;

const LIST: [&str; 5] = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard"];

/// Files, and folders with all that they hold.
pub fn all(git: Git) -> Result<Vec<FilePath>> {
    let mut paths = match git.paths(&[&LIST[..], &["--directory"]].concat()) {
        Ok(paths) if !paths.iter().any(|path| path.0 == b"./") => paths,
        // Where the folder itself is ignored, git names just that, or fails.
        _ => return git.paths(&LIST),
    };
    paths.sort();
    // Git also lists a folder that only happens to hold nothing but ignored files. Those follow it.
    paths.dedup_by(|next, folder| {
        let is_inside = folder.0.ends_with(b"/") && next.0.starts_with(&folder.0);
        if is_inside {
            std::mem::swap(next, folder);
        }
        is_inside
    });
    Ok(paths)
}

/// [`all`] says nothing of a folder that has the name of a tracked file.
pub fn inside(git: Git, folder: &FilePath) -> Result<Vec<FilePath>> {
    let options = [&["--literal-pathspecs"], &LIST[..], &["--"]].concat();
    let arguments: Vec<_> = options.into_iter().map(Path::new).chain([folder.as_path()]).collect();
    git.paths(&arguments)
}
