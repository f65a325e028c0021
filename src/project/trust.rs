//! Decides whether the user must trust a folder before an agent or git runs there. Trust is needed because agents and
//! git run the programs that the folder's configuration files name.

use std::path::{Path, PathBuf};

use super::own_rules::{self, LOCAL_SETTINGS, Rules};
use crate::git;
use crate::git::{checkout_top, programs};
use crate::model::{Extent, Grant, Project, TrustOption, TrustQuestion};
use crate::util::files::is_same_dir;
use crate::util::text::one_line;

/// The program that is about to run in a project.
#[derive(Clone, Debug, PartialEq)]
pub enum Runner {
    /// An agent, with the names of the configuration files that need the user's trust. Every agent runs git, so a hook
    /// or a setting that makes git run a program needs trust too.
    Agent(Vec<&'static str>),
    GitReading,
    GitCheckout,
    GitLanding,
    GitCommit,
    GitPush,
}

/// A file that would make a program run, and that the user has not trusted.
struct UntrustedFile {
    /// The folder that the user must trust before this file may be used.
    dir: PathBuf,
    file: PathBuf,
}

/// Returns the question to ask before `runner` may run. Returns `None` if everything that `runner` would run is
/// trusted.
///
/// `own` has the permission rules that the user's own answers added. Those rules need no trust.
pub fn check(project: &Project, runner: Runner, home: &Path, grants: &[Grant], own: &Rules) -> Option<TrustQuestion> {
    let is_trusted = |dir: &Path| {
        is_same_dir(dir, home)
            || grants
                .iter()
                .any(|grant| grant.covers(dir) || grant.covers(&in_main_checkout(dir)))
    };
    let dir = project.id.path();
    let top = checkout_top(dir).unwrap_or(dir);
    let mut found = Vec::new();
    if let Runner::Agent(names) = &runner {
        let mut places: Vec<_> = dir
            .ancestors()
            .flat_map(|dir| names.iter().map(|name| (dir.to_owned(), *name)))
            .collect();
        if let Some(main) = git::main_checkout(top)
            && names.contains(&LOCAL_SETTINGS)
            && !dir.starts_with(&main)
        {
            places.push((main, LOCAL_SETTINGS));
        }
        for (dir, name) in places {
            let file = dir.join(name);
            // A name that ends in a slash must be a folder, and any other name must not be a folder. For example, a
            // folder named `.env` can be a Python environment, and must not count as the configuration file `.env`.
            let is_there = file.metadata().is_ok_and(|found| found.is_dir() == name.ends_with('/'));
            let is_users_own = || name == LOCAL_SETTINGS && own_rules::has_only(&file, own);
            if is_there && !is_trusted(&dir) && !is_users_own() {
                found.push(UntrustedFile { dir, file });
            }
        }
    }
    if !is_trusted(top) {
        let hooks = match runner {
            Runner::GitLanding => programs::LANDING_HOOKS,
            Runner::GitCommit => programs::COMMIT_HOOKS,
            Runner::GitPush => programs::PUSH_HOOKS,
            Runner::GitCheckout => programs::CHECKOUT_HOOKS,
            Runner::Agent(_) | Runner::GitReading => programs::READING_HOOKS,
        };
        found.extend(
            programs::files_naming_programs(top, hooks)
                .into_iter()
                .map(|file| UntrustedFile {
                    dir: top.to_owned(),
                    file,
                }),
        );
    }
    (!found.is_empty()).then(|| question(project, &runner, &found))
}

/// Maps a folder in a worktree to the same folder in the main checkout. A worktree is trusted if its main checkout is
/// trusted.
fn in_main_checkout(dir: &Path) -> PathBuf {
    git::in_main_checkout(dir).unwrap_or_else(|| dir.to_owned())
}

/// Builds the question that asks the user to trust the files that were found.
fn question(project: &Project, runner: &Runner, found: &[UntrustedFile]) -> TrustQuestion {
    let files: Vec<_> = found
        .iter()
        .map(|untrusted| one_line(&untrusted.file.to_string_lossy()))
        .collect();
    let files = files.join("\n");
    let warning = match runner {
        Runner::Agent(_) => format!("An agent in {project} would run the hooks and servers found in:\n{files}"),
        Runner::GitReading | Runner::GitCheckout | Runner::GitLanding | Runner::GitCommit | Runner::GitPush => {
            format!("Git in {project} would run the programs that these files name:\n{files}")
        }
    };
    // Both options also trust the folders of the files that the warning names.
    let option = |label: String, extent, chosen| {
        let named = found.iter().map(|UntrustedFile { dir, .. }| Grant {
            dir: in_main_checkout(dir),
            recursive: false,
        });
        TrustOption {
            label,
            extent,
            grants: named.chain([chosen]).collect(),
        }
    };
    let dir = in_main_checkout(project.id.path());
    let parent = dir.parent().unwrap_or(&dir).to_owned();
    let parent_label = format!(
        "Trust everything in the parent folder, {}",
        one_line(&parent.to_string_lossy())
    );
    let options = [
        option(
            "Trust this folder".to_owned(),
            Extent::Folder,
            Grant { dir, recursive: false },
        ),
        option(
            parent_label,
            Extent::Parent,
            Grant {
                dir: parent,
                recursive: true,
            },
        ),
    ];
    TrustQuestion { warning, options }
}
