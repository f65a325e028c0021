//! Finds the files that git ignores.

use std::path::Path;

use anyhow::Result;

use super::run::{Git, split_paths};
use crate::model::FilePath;

const LIST: [&str; 5] = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard"];

/// Lists the ignored paths. A folder that is ignored as a whole is listed once, without its contents.
pub fn all(git: Git) -> Result<Vec<FilePath>> {
    let mut paths = match git.paths(&[&LIST[..], &["--directory"]].concat()) {
        Ok(paths) if !paths.iter().any(|path| path.0 == b"./") => paths,
        // If the folder that git runs in is itself ignored, git lists only `./` or fails. List each file instead.
        _ => return git.paths(&LIST),
    };
    paths.sort();
    // Git also lists a folder that is not ignored itself, but contains only ignored files. Those files come right after
    // it in the list, so keep them and drop the folder.
    paths.dedup_by(|next, folder| {
        let is_inside = folder.0.ends_with(b"/") && next.0.starts_with(&folder.0);
        if is_inside {
            std::mem::swap(next, folder);
        }
        is_inside
    });
    Ok(paths)
}

/// Lists the ignored files in `folder`. This is needed for a folder that has replaced a tracked file, because [`all`]
/// skips such a folder.
pub fn inside(git: Git, folder: &FilePath) -> Result<Vec<FilePath>> {
    let options = [&["--literal-pathspecs"], &LIST[..], &["--"]].concat();
    let arguments: Vec<_> = options.into_iter().map(Path::new).chain([folder.as_path()]).collect();
    git.paths(&arguments)
}

/// Returns those of `paths` that git ignores.
pub fn among(git: Git, paths: &[FilePath]) -> Result<Vec<FilePath>> {
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    // The leading `./` keeps git from reading a name such as `:(top)a` as a special pattern.
    let input: Vec<u8> = paths
        .iter()
        .flat_map(|path| [b"./", &path.0[..], b"\0"].concat())
        .collect();
    let output = git.searching().with_input(&["check-ignore", "-z", "--stdin"], &input)?;
    Ok(split_paths(&output)
        .into_iter()
        .filter_map(|path| Some(FilePath(path.0.strip_prefix(b"./")?.to_owned())))
        .collect())
}

/// Returns true if git ignores the whole folder `dir` of the checkout at `top`, and tracks no file in it.
pub fn is_ignored_folder(top: &Path, dir: &Path) -> bool {
    let arguments = [Path::new("check-ignore"), Path::new("--quiet"), dir];
    Git::at(top).bytes(&arguments).is_ok()
}

/// Returns true if git ignores the file at `relative` in the folder `root`. If the file is in a nested repository, the
/// rules of both repositories count.
pub fn is_ignored_file(root: &Path, relative: &Path) -> Result<bool> {
    let is_ignored = |dir: &Path, path: &Path| {
        // The leading `./` keeps git from reading a name as an option.
        let arguments = [Path::new("check-ignore"), &Path::new(".").join(path)];
        anyhow::Ok(!Git::untrusted(dir).searching().bytes(&arguments)?.is_empty())
    };
    let file = root.join(relative);
    let name = file.file_name().unwrap_or_default();
    Ok(is_ignored(root, relative)? || is_ignored(file.parent().unwrap_or(root), name.as_ref())?)
}
