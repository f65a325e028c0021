//! Lists the folders that are searched when the user types a project name.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::query::fold;
use super::{FindError, Query, siblings_dir};
use crate::model::{Grant, Project, ProjectHistory, RecentProject, Usage, Viewpoint};

/// The places in which the finder looks for projects.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// The folder that relative paths are resolved from.
    pub base: PathBuf,
    pub home: PathBuf,
    /// The folder whose subfolders count as siblings. It is usually the parent of the current project.
    pub near: Option<PathBuf>,
    pub recent: Vec<RecentProject>,
    pub roots: Vec<PathBuf>,
    /// The folders that the user has trusted. A preview uses this list to decide whether it may run `git status`.
    pub grants: Vec<Grant>,
}

impl Scope {
    /// Returns the scope of the picker, and the previous project, which the picker shows first.
    pub fn seen_from(
        viewpoint: Viewpoint,
        history: ProjectHistory,
        home: PathBuf,
        roots: Vec<PathBuf>,
    ) -> (Self, Option<Project>) {
        let is_elsewhere = |previous: &Project| viewpoint.current.as_ref().is_none_or(|it| it.id != previous.id);
        let previous = viewpoint.previous.or(history.previous.filter(is_elsewhere));
        let current = viewpoint.current.or(history.active);
        let (near, previous) = match viewpoint.parent {
            Some(parent) => (Some(parent.path().to_owned()), None),
            None => (current.as_ref().and_then(siblings_dir), previous),
        };
        let scope = Self {
            base: current.map_or_else(|| home.clone(), |current| current.path().to_owned()),
            home,
            near,
            recent: history.recent,
            roots,
            grants: history.grants,
        };
        (scope, previous.filter(|previous| previous.path().is_dir()))
    }

    pub fn query(&self, text: &str) -> Query {
        Query::parse(text, &self.base, &self.home)
    }
}

#[derive(Clone, Debug)]
pub struct Folder {
    pub parent: Arc<Path>,
    pub(super) folded: Box<str>,
    /// The folder's real name, or `None` if the real name equals `folded`. The two are equal for most folders, and
    /// storing both would slow down a long listing.
    unfolded: Option<Box<OsStr>>,
    pub is_sibling: bool,
    pub usage: Option<Usage>,
}

/// The relation of a folder to the current project.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Relation {
    Sibling,
    Other,
}

impl Folder {
    pub(super) fn new(parent: Arc<Path>, file_name: OsString, relation: Relation, usage: Option<Usage>) -> Self {
        let is_folded = |name: &String| name.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase());
        let (folded, unfolded) = match file_name.into_string() {
            Ok(name) if is_folded(&name) => (name, None),
            Ok(name) => (fold(&name), Some(OsString::from(name).into())),
            Err(name) => (fold(&name.to_string_lossy()), Some(name.into())),
        };
        Self {
            parent,
            folded: folded.into(),
            unfolded,
            is_sibling: relation == Relation::Sibling,
            usage,
        }
    }

    pub(super) fn file_name(&self) -> &OsStr {
        self.unfolded.as_deref().unwrap_or(OsStr::new(&*self.folded))
    }

    /// Creates the entry for a single folder at `path`, which does not count as a sibling.
    pub fn at(path: &Path, usage: Option<Usage>) -> Self {
        let name = path.file_name().unwrap_or(path.as_os_str());
        Self::new(
            path.parent().unwrap_or(path).into(),
            name.into(),
            Relation::Other,
            usage,
        )
    }

    pub fn name(&self) -> Cow<'_, str> {
        self.file_name().to_string_lossy()
    }

    pub fn name_contains(&self, typed: &str) -> bool {
        self.folded.contains(&fold(typed))
    }

    pub fn name_equals(&self, typed: &str) -> bool {
        *self.folded == fold(typed)
    }

    pub fn is(&self, other: &Self) -> bool {
        self.file_name() == other.file_name() && self.parent == other.parent
    }

    pub fn path(&self) -> PathBuf {
        self.parent.join(self.file_name())
    }
}

#[derive(Debug, Default)]
pub struct Listing {
    /// The folders that were found. Siblings come first, and apart from that the order is not defined.
    pub folders: Vec<Folder>,
    /// The parent folder of the siblings, if that folder could not be read. Otherwise `None`.
    pub unreadable: Option<PathBuf>,
}

impl Listing {
    pub fn read(scope: &Scope) -> Self {
        let mut listing = Self::default();
        let mut listed = Vec::new();
        if let Some(near) = &scope.near
            && listing
                .add_children(near, Relation::Sibling, scope, &mut listed)
                .is_err()
        {
            listing.unreadable = Some(near.clone());
        }
        for root in &scope.roots {
            // A root that cannot be read is skipped, because most of the default roots do not exist.
            _ = listing.add_children(root, Relation::Other, scope, &mut listed);
        }
        for RecentProject { project, usage } in &scope.recent {
            let parent = project.path().parent().and_then(|parent| parent.canonicalize().ok());
            let is_listed = parent.is_some_and(|parent| listed.contains(&parent));
            if !is_listed && project.path().is_dir() {
                listing.folders.push(Folder::at(project.path(), Some(*usage)));
            }
        }
        listing
    }

    /// Returns the reason why folders are missing from the listing, if any are.
    pub fn problem(&self) -> Option<String> {
        Some(FindError::ParentUnreadable(self.unreadable.clone()?).to_string())
    }

    /// Lists the folders in `dir`. The list is empty if `dir` cannot be read.
    pub fn children(dir: &Path, scope: &Scope) -> Vec<Folder> {
        let mut listing = Self::default();
        _ = listing.add_children(dir, Relation::Sibling, scope, &mut Vec::new());
        listing.folders
    }

    fn add_children(
        &mut self,
        dir: &Path,
        relation: Relation,
        scope: &Scope,
        listed: &mut Vec<PathBuf>,
    ) -> io::Result<()> {
        let canonical = dir.canonicalize()?;
        if listed.contains(&canonical) {
            return Ok(());
        }
        let used = scope
            .recent
            .iter()
            .map(|recent| (recent.project.id.path(), recent.usage));
        let used_here: HashMap<&OsStr, Usage> = used
            .clone()
            .filter(|(path, _)| path.parent() == Some(&canonical))
            .filter_map(|(path, usage)| Some((path.file_name()?, usage)))
            .collect();
        let parent: Arc<Path> = dir.into();
        for entry in dir.read_dir()?.flatten() {
            let Ok(kind) = entry.file_type() else { continue };
            let name = entry.file_name();
            let usage = if kind.is_dir() {
                used_here.get(&*name).copied()
            } else if kind.is_symlink() && entry.path().is_dir() {
                let target = entry.path().canonicalize().unwrap_or_default();
                used.clone().find(|(path, _)| *path == target).map(|(_, usage)| usage)
            } else {
                continue;
            };
            self.folders.push(Folder::new(parent.clone(), name, relation, usage));
        }
        listed.push(canonical);
        Ok(())
    }
}
