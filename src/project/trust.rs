//! Agents run what a folder configures, so the user has to trust the folder first.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Project;
use super::git::{self, programs};
use crate::text::one_line;

/// In a linked worktree, Claude reads this from the main checkout too.
const READ_FROM_MAIN_CHECKOUT: &str = ".claude/settings.local.json";

/// What is about to run in a project.
#[derive(Clone, Debug, PartialEq)]
pub enum Runner {
    /// An agent that these files configure. Every agent runs git as well.
    Agent(Vec<&'static str>),
    GitReading,
    GitCheckout,
}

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

/// Configuration that would be run in a project, and that nobody has trusted yet.
#[derive(Clone, Debug)]
pub struct Untrusted {
    project: Project,
    runner: Runner,
    /// Each file, after the folder whose trust would cover it.
    found: Vec<(PathBuf, PathBuf)>,
}

pub fn check(project: &Project, runner: Runner, home: &Path, grants: &[Grant]) -> Option<Untrusted> {
    let is_trusted = |dir: &Path| {
        super::is_same_dir(dir, home) || grants.iter().any(|grant| grant.covers(dir) || grant.covers(&counterpart(dir)))
    };
    let dir = project.id.path();
    let top = checkout_top(dir).unwrap_or(dir);
    let mut found = Vec::new();
    if let Runner::Agent(names) = &runner {
        let mut places: Vec<_> =
            dir.ancestors().flat_map(|dir| names.iter().map(|name| (dir.to_owned(), *name))).collect();
        if let Some(main) = git::main_checkout(top)
            && names.contains(&READ_FROM_MAIN_CHECKOUT)
            && !dir.starts_with(&main)
        {
            places.push((main, READ_FROM_MAIN_CHECKOUT));
        }
        for (dir, name) in places {
            let file = dir.join(name);
            // A Python environment can be a folder named `.env`.
            let is_there = file.metadata().is_ok_and(|found| found.is_dir() == name.ends_with('/'));
            if is_there && !is_trusted(&dir) {
                found.push((dir, file));
            }
        }
    }
    if !is_trusted(top) {
        let hooks = if runner == Runner::GitCheckout { programs::CHECKOUT_HOOKS } else { programs::READING_HOOKS };
        found.extend(programs::files_naming_programs(top, hooks).into_iter().map(|file| (top.to_owned(), file)));
    }
    (!found.is_empty()).then(|| Untrusted { project: project.clone(), runner, found })
}

fn checkout_top(dir: &Path) -> Option<&Path> {
    dir.ancestors().find(|top| top.join(".git").exists())
}

/// A worktree shares its repository's trust, so a folder in one counts as its twin in the main checkout.
fn counterpart(dir: &Path) -> PathBuf {
    let twin = checkout_top(dir).and_then(|top| Some(git::main_checkout(top)?.join(dir.strip_prefix(top).ok()?)));
    twin.map_or_else(|| dir.to_owned(), |twin| twin.components().collect())
}

impl Untrusted {
    pub fn files(&self) -> Vec<String> {
        self.found.iter().map(|(_, file)| one_line(&file.to_string_lossy())).collect()
    }

    pub fn warning(&self) -> String {
        let (project, files) = (&self.project, self.files().join("\n"));
        match self.runner {
            Runner::Agent(_) => format!("An agent in {project} would run the hooks and servers set up in:\n{files}"),
            Runner::GitReading | Runner::GitCheckout => {
                format!("Git in {project} would run the programs set up in:\n{files}")
            }
        }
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
