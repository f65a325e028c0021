//! From an agent's name or command line to its profile, and a program to run.

use std::ffi::OsString;
use std::path::PathBuf;

use super::catalog::{BUILT_IN, GENERIC, Profile, Source};
use crate::model::AgentCommand;

/// Names the project for an agent that `npx` starts elsewhere.
pub const PROJECT_VARIABLE: &str = "FRIDAY_PROJECT";

pub struct Program {
    pub path: PathBuf,
    pub arguments: Vec<String>,
}

impl Program {
    /// `npx` may download first, and obeys the `node_modules` and `.npmrc` of its directory.
    pub fn is_npx(&self) -> bool {
        self.path.ends_with("npx")
    }
}

pub fn built_in_agents() -> impl Iterator<Item = AgentCommand> {
    BUILT_IN.iter().map(|agent| AgentCommand {
        program: agent.name.to_owned(),
        arguments: Vec::new(),
    })
}

fn built_in(command: &AgentCommand) -> Option<&'static Profile> {
    BUILT_IN
        .iter()
        .find(|agent| command.arguments.is_empty() && agent.name.eq_ignore_ascii_case(&command.program))
}

/// A command line that runs a built-in agent gets that agent's safe defaults too.
pub fn profile_of(command: &AgentCommand) -> &'static Profile {
    let names = |profile: &Profile, word: &String| {
        let file_name = word.rsplit('/').next().unwrap_or(word);
        let is_package = matches!(profile.source, Source::Npm(package) if unversioned(package) == unversioned(word));
        file_name.eq_ignore_ascii_case(profile.name) || file_name == profile.program || is_package
    };
    let mut words = std::iter::once(&command.program).chain(&command.arguments);
    words
        .find_map(|word| BUILT_IN.iter().find(|profile| names(profile, word)))
        .unwrap_or(&GENERIC)
}

/// The files that make this agent run code. A command line could be any agent.
pub fn config_files(command: &AgentCommand) -> Vec<&'static str> {
    if let Some(profile) = built_in(command) {
        return profile.config_files.to_vec();
    }
    let mut all: Vec<_> = BUILT_IN
        .iter()
        .flat_map(|profile| profile.config_files)
        .copied()
        .collect();
    all.sort_unstable();
    all.dedup();
    all
}

/// Finds the program on the `PATH` of `env`, or says how to get it.
pub fn locate(command: &AgentCommand, env: &[(OsString, OsString)]) -> Result<Program, String> {
    let search = env.iter().find(|(name, _)| name == "PATH").map(|(_, value)| value);
    let on_path = |name: &str| {
        // A relative entry of PATH would run a file of the project.
        which::which_in_all(name, search, "/")
            .ok()?
            .find(|path| path.is_absolute())
    };
    let Some(agent) = built_in(command) else {
        let missing = || {
            format!(
                "Cannot start the agent: \"{}\" was not found, or is not executable. Install it, or name \
                     another agent with --agent or in config.toml.",
                command.program
            )
        };
        return Ok(Program {
            path: on_path(&command.program).ok_or_else(missing)?,
            arguments: command.arguments.clone(),
        });
    };
    let program = |path, first: &[&str]| {
        let arguments = first.iter().chain(agent.arguments).map(ToString::to_string);
        Program {
            path,
            arguments: arguments.collect(),
        }
    };
    if let Some(path) = on_path(agent.program) {
        return Ok(program(path, &[]));
    }
    let Profile {
        name, program: wanted, ..
    } = agent;
    match agent.source {
        Source::Npm(package) => {
            let npx = on_path("npx").ok_or_else(|| {
                format!("Cannot start {name}: neither {wanted} nor npx is on PATH. Install Node.js 22 or newer.")
            })?;
            if !agent.needs_project_dir {
                return Ok(program(npx, &["-y", package]));
            }
            // The project's path reaches the shell as a variable, so it stays a path.
            let script = format!(
                "cd \"${PROJECT_VARIABLE}\" && exec {wanted} {}",
                agent.arguments.join(" ")
            );
            let arguments = ["-y", "--package", package, "--call", &script]
                .map(str::to_owned)
                .into();
            Ok(Program { path: npx, arguments })
        }
        Source::Website(site) => Err(format!(
            "Cannot start {name}: {wanted} is not on PATH. Install it from {site}"
        )),
    }
}

fn unversioned(package: &str) -> &str {
    match package.rsplit_once('@') {
        Some((name, _)) if !name.is_empty() => name,
        _ => package,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn command(line: &str) -> AgentCommand {
        line.parse().unwrap()
    }

    #[test]
    fn a_command_line_gets_the_defaults_of_the_agent_that_it_runs() {
        assert_eq!(profile_of(&command("/opt/bin/opencode acp --port 1")).name, "opencode");
        assert_eq!(
            profile_of(&command("npx -y @google/gemini-cli@latest --acp")).name,
            "gemini"
        );
        assert_eq!(profile_of(&command("my-agent --acp")).name, "");
    }

    #[test]
    fn a_command_line_is_asked_about_every_agents_files() {
        assert_eq!(config_files(&command("codex")), [".codex/"]);
        let all = config_files(&command("codex-acp --flag"));
        assert!(all.contains(&".claude/skills/") && all.contains(&".env") && all.contains(&".cursor/"));
    }
}
