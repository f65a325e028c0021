//! Agents run what a folder configures, so the user has to trust the folder first.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Project;
use crate::text::one_line;

const CONFIGURATION: [&str; 8] = [
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".mcp.json",
    "opencode.json",
    "opencode.jsonc",
    ".opencode/",
    ".gemini/",
    ".codex/",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Extent {
    Folder,
    Parent,
}

/// Trust in the configuration of one directory, or of everything below it too.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    pub dir: PathBuf,
    pub recursive: bool,
}

impl Grant {
    fn covers(&self, dir: &Path) -> bool {
        dir == self.dir || (self.recursive && dir.starts_with(&self.dir))
    }
}

/// Configuration that an agent in a project would run, and that nobody has trusted yet.
#[derive(Clone, Debug)]
pub struct Untrusted {
    project: Project,
    found: Vec<(PathBuf, &'static str)>,
}

pub fn check(project: &Project, home: &Path, grants: &[Grant]) -> Option<Untrusted> {
    let is_trusted = |dir: &Path| grants.iter().any(|grant| grant.covers(dir) || grant.covers(&counterpart(dir)));
    let found: Vec<_> = project
        .id
        .path()
        .ancestors()
        .flat_map(|dir| CONFIGURATION.map(|name| (dir.to_owned(), name)))
        .filter(|(dir, name)| dir.join(name).exists() && !super::is_same_dir(dir, home) && !is_trusted(dir))
        .collect();
    (!found.is_empty()).then(|| Untrusted { project: project.clone(), found })
}

/// A worktree shares its repository's trust, so a folder in one counts as its twin in the main checkout.
fn counterpart(dir: &Path) -> PathBuf {
    let top = dir.ancestors().find(|top| top.join(".git").exists());
    let twin = top.and_then(|top| Some(super::git::main_checkout(top)?.join(dir.strip_prefix(top).ok()?)));
    twin.map_or_else(|| dir.to_owned(), |twin| twin.components().collect())
}

impl Untrusted {
    pub fn files(&self) -> Vec<String> {
        self.found.iter().map(|(dir, name)| one_line(&dir.join(name).to_string_lossy())).collect()
    }

    pub fn warning(&self) -> String {
        let (project, files) = (&self.project, self.files().join("\n"));
        format!("An agent in {project} would run the hooks and servers set up in:\n{files}")
    }

    pub fn offers(&self) -> [(String, Extent); 2] {
        let parent = one_line(&self.parent().to_string_lossy());
        [
            ("Trust this folder".to_owned(), Extent::Folder),
            (format!("Trust everything in its parent, {parent}"), Extent::Parent),
        ]
    }

    /// Trusts the files that the warning named, and the folder or its parent from now on.
    pub fn grant(&self, extent: Extent) -> Vec<Grant> {
        let chosen = match extent {
            Extent::Folder => Grant { dir: counterpart(self.project.id.path()), recursive: false },
            Extent::Parent => Grant { dir: self.parent(), recursive: true },
        };
        let named = self.found.iter().map(|(dir, _)| Grant { dir: counterpart(dir), recursive: false });
        named.chain([chosen]).collect()
    }

    fn parent(&self) -> PathBuf {
        let dir = counterpart(self.project.id.path());
        dir.parent().unwrap_or(&dir).to_owned()
    }
}
