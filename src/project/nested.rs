//! Projects that lie deeper in a root, as `~/Code/acme/api` does.

use std::collections::VecDeque;
use std::path::PathBuf;

use super::{Folder, Scope, is_marked};

/// Enough for `~/src/github.com/acme/api`.
const MAX_DEPTH: usize = 3;
/// Bounds the time that a name with no match takes.
const MAX_FOLDERS: usize = 5000;

/// The nearest come first. A project's own folders are not looked into.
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
            let children = dir.read_dir().into_iter().flatten().flatten().filter(|entry| {
                let name = entry.file_name();
                !name.as_encoded_bytes().starts_with(b".") && name != "node_modules" && entry.path().is_dir()
            });
            let before = waiting.len();
            waiting.extend(children.take(room).map(|entry| (entry.path(), depth + 1)));
            room -= waiting.len() - before;
        }
    }
    found
}
