//! Converts folders to and from the form in which a host sends them.

use std::path::Path;
use std::sync::Arc;

use super::Folder;
use super::listing::Relation;
use crate::model::{FolderGroup, FolderList, MAX_LISTED_FOLDERS};

/// The longest path, in bytes, that Linux accepts.
const MAX_PATH_BYTES: usize = 4096;
/// The longest file name, in bytes, that macOS accepts.
const MAX_NAME_BYTES: usize = 1024;

/// Prepares folders for sending. A path that is not UTF-8 is left out, because it cannot be a project.
pub fn pack(mut folders: Vec<Folder>, mut problem: Option<String>) -> FolderList {
    if folders.len() > MAX_LISTED_FOLDERS {
        folders.sort_by_key(|folder| folder.usage.is_none());
        folders.truncate(MAX_LISTED_FOLDERS);
        problem = Some(format!(
            "Only {MAX_LISTED_FOLDERS} folders are listed. To open another one, use /project with its name."
        ));
    }
    let mut groups: Vec<FolderGroup> = Vec::new();
    for folder in &folders {
        let (Some(parent), Some(name)) = (folder.parent.to_str(), folder.file_name().to_str()) else {
            continue;
        };
        let entry = (name.to_owned(), folder.usage);
        match groups.last_mut() {
            Some(group) if group.parent == parent && group.are_siblings == folder.is_sibling => {
                group.folders.push(entry);
            }
            _ => groups.push(FolderGroup {
                parent: parent.to_owned(),
                are_siblings: folder.is_sibling,
                folders: vec![entry],
            }),
        }
    }
    FolderList { groups, problem }
}

/// Returns the folders that a host has sent. The host is not trusted, so impossible paths are left out.
pub fn unpack(list: &FolderList) -> Vec<Folder> {
    let is_name = |name: &str| name.len() <= MAX_NAME_BYTES && !name.contains('/') && !["", ".", ".."].contains(&name);
    let mut folders = Vec::new();
    for group in list.groups.iter().filter(|group| is_plausible_path(&group.parent)) {
        let parent: Arc<Path> = Path::new(&group.parent).into();
        let relation = if group.are_siblings {
            Relation::Sibling
        } else {
            Relation::Other
        };
        let named = group.folders.iter().filter(|(name, _)| is_name(name));
        for (name, usage) in named.take(MAX_LISTED_FOLDERS - folders.len()) {
            folders.push(Folder::new(parent.clone(), name.into(), relation, *usage));
        }
    }
    folders
}

/// Returns true if `path` is absolute, and is short enough to exist.
pub fn is_plausible_path(path: &str) -> bool {
    path.starts_with('/') && path.len() <= MAX_PATH_BYTES
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folders_survive_the_trip_and_impossible_ones_do_not() {
        let paths = ["/code/Api", "/code/web", "/srv/a\u{1b}b"].map(Path::new);
        let mut list = pack(paths.map(|path| Folder::at(path, None)).into(), None);
        assert_eq!(list.groups.len(), 2);
        for name in ["", "..", "/etc", "a/b", &"x".repeat(MAX_NAME_BYTES + 1)] {
            list.groups[0].folders.push((name.to_owned(), None));
        }
        list.groups.push(FolderGroup {
            parent: "other:/code".to_owned(),
            ..list.groups[0].clone()
        });
        assert_eq!(unpack(&list).iter().map(Folder::path).collect::<Vec<_>>(), paths);

        list.groups[0].folders = vec![("many".to_owned(), None); MAX_LISTED_FOLDERS + 1];
        assert_eq!(unpack(&list).len(), MAX_LISTED_FOLDERS);
    }
}
