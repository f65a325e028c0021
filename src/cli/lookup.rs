//! Finds projects from the command line, starting from the shell's current project.

use std::io;
use std::io::{IsTerminal, Write};
use std::path::Path;

use anyhow::Result;

use super::output::{ExitStatus, eprint_line};
use crate::config::Config;
use crate::model::{Host, NamedMachine, Paths, Project};
use crate::project::{FindError, Found, Scope};
use crate::store::{Database, StateKey, projects};
use crate::util::files::{resolve, shell_dir};
use crate::{project, store};

/// Returns the places in which to search for projects from this shell. If `within` is given, only the folders directly
/// inside `within` are searched.
pub fn scope(paths: &Paths, config: &Config, within: Option<&Path>) -> Result<Scope> {
    let base = shell_dir().unwrap_or_else(|_| paths.home.clone());
    let home = paths.home.clone();
    if let Some(dir) = within {
        let dir = resolve(dir, &base, &home);
        return Ok(Scope {
            near: Some(dir),
            base,
            home,
            ..Scope::default()
        });
    }
    let (recent, grants, active) = store::peek(&paths.database(), |db| {
        Ok((projects::recent(db)?, projects::grants(db)?, active(db)?))
    })?;
    let near = match project::enclosing(&base, &home).or(active) {
        Some(current) => project::siblings_dir(&current),
        None => base.parent().map(Path::to_owned),
    };
    Ok(Scope {
        near,
        recent,
        grants,
        roots: config.roots(&home),
        base,
        home,
    })
}

/// Returns the stored active project, if its folder still exists.
pub fn active(db: &Database) -> store::ReadResult<Option<Project>> {
    let active = projects::state(db, StateKey::Active)?;
    let project = projects::recent(db)?
        .into_iter()
        .map(|recent| recent.project)
        .find(|it| Some(&*it.id.0) == active.as_deref());
    Ok(project.filter(|project| project.id.path().is_dir()))
}

/// Returns the one project that matches `query`. If no project or several projects match, prints an explanation and
/// returns `Ok(Err(exit_status))`.
pub fn choose(paths: &Paths, config: &Config, query: &str) -> Result<Result<Project, ExitStatus>> {
    Ok(match project::find(&scope(paths, config, None)?, query) {
        Ok(Found::Match(project)) => Ok(project),
        Ok(Found::Candidates(candidates)) => {
            eprint_line(&project::list_candidates(&candidates));
            Err(ExitStatus::Candidates)
        }
        Err(error) => {
            eprint_line(&explain(&error, query, config));
            Err(status_of(&error))
        }
    })
}

/// Returns the error's message. If the query may name another machine, adds how to reach that machine.
pub fn explain(error: &FindError, query: &str, config: &Config) -> String {
    let advice = match NamedMachine::split(query, &config.hosts).0 {
        NamedMachine::Remote(host) => Some(format!(
            "This command only searches this machine. To use a project on {host}, run `friday {query}` or \
             `friday send --project {query} TEXT`."
        )),
        NamedMachine::Local | NamedMachine::Current => advice_for_unlisted_host(query),
    };
    advice.map_or_else(|| error.to_string(), |advice| format!("{error}\n{advice}"))
}

/// Returns advice if the text starts with something that could be a host, as `devbox:api` does.
pub fn advice_for_unlisted_host(text: &str) -> Option<String> {
    let host: Host = text.split_once(':')?.0.parse().ok()?;
    Some(format!(
        "If {host} is another machine, add it to the `hosts` setting, as in hosts = [\"{host}\"]."
    ))
}

pub fn status_of(error: &FindError) -> ExitStatus {
    if matches!(error, FindError::NoQuery) {
        ExitStatus::Usage
    } else {
        ExitStatus::Failed
    }
}

/// Prints a project's path. If the output is a terminal, control characters are removed. Otherwise, the exact path is
/// printed.
pub fn print_path(project: &Project) -> io::Result<()> {
    let mut out = io::stdout();
    if out.is_terminal() {
        writeln!(out, "{project}")
    } else {
        writeln!(out, "{}", project.shown)
    }
}
