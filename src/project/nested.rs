//! Finds projects that are more than one level below a root, such as `~/Code/acme/api`.

use std::collections::VecDeque;
use std::path::PathBuf;

use super::{Folder, Scope, is_marked};
use crate::util::files::children;

/// The number of levels that are searched below a root. It is enough for `~/src/github.com/acme/api`.
const MAX_DEPTH: usize = 3;
/// The maximum number of folders that one search visits. It limits how long a search takes when nothing matches.
const MAX_FOLDERS: usize = 5000;

/// Returns the nested projects, starting with those nearest to a root. The search does not look inside a project.
pub fn nested_projects(scope: &Scope) -> Vec<Folder> {
    let mut found = Vec::new();
    let mut waiting: VecDeque<(PathBuf, usize)> = scope.roots.iter().map(|root| (root.clone(), 0)).collect();
    let mut room = MAX_FOLDERS;
    while let Some((dir, depth)) = waiting.pop_front() {
        if depth > 0 && is_marked(&dir, &scope.home) {
            let is_listed = depth == 1 || scope.recent.iter().any(|recent| recent.project.path() == dir);
            if !is_listed {
                found.push(Folder::at(&dir, None));
            }
        } else if depth < MAX_DEPTH {
            let folders = children(&dir).filter(|entry| {
                let name = entry.file_name();
                !name.as_encoded_bytes().starts_with(b".") && name != "node_modules" && entry.path().is_dir()
            });
            let before = waiting.len();
            waiting.extend(folders.take(room).map(|entry| (entry.path(), depth + 1)));
            room -= waiting.len() - before;
        }
    }
    found
}
