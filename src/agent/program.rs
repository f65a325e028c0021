//! Finds the profile and the program that belong to an agent's name or command line.

use std::path::PathBuf;

use super::catalog::{BUILT_IN, GENERIC, InstallSource, Profile};
use super::launch::Launch;
use crate::model::AgentCommand;
use crate::util::files::fingerprint;
use crate::util::shell::{find_on_path, variable};

#[derive(Clone)]
pub struct Program {
    pub path: PathBuf,
    pub arguments: Vec<String>,
}

/// An agent's program, which may have to be installed first.
pub struct Located {
    pub program: Program,
    pub missing_package: Option<Package>,
}

pub struct Package {
    pub profile: &'static Profile,
    /// The package's name and version, as `npm install` takes them.
    pub spec: &'static str,
    /// The folder to install into. It only exists once the installation is complete.
    pub dir: PathBuf,
    pub npm: PathBuf,
}

pub fn built_in_agents() -> impl Iterator<Item = AgentCommand> {
    BUILT_IN.iter().map(|agent| AgentCommand::of_word(agent.name))
}

pub fn built_in(command: &AgentCommand) -> Option<&'static Profile> {
    BUILT_IN
        .iter()
        .find(|agent| command.arguments.is_empty() && agent.name.eq_ignore_ascii_case(&command.program))
}

/// Returns the profile for a command. If any word of the command line names a built-in agent, that agent's profile and
/// its safe defaults apply. Otherwise the result is [`GENERIC`].
pub fn profile_of(command: &AgentCommand) -> &'static Profile {
    let names = |profile: &Profile, word: &String| {
        let file_name = word.rsplit('/').next().unwrap_or(word);
        let is_package =
            matches!(profile.source, InstallSource::Npm(package) if unversioned(package) == unversioned(word));
        file_name.eq_ignore_ascii_case(profile.name) || file_name == profile.program || is_package
    };
    let mut words = std::iter::once(&command.program).chain(&command.arguments);
    words
        .find_map(|word| BUILT_IN.iter().find(|profile| names(profile, word)))
        .unwrap_or(&GENERIC)
}

/// Returns a number that differs between the logins of one agent. It is 0 for the usual login.
pub fn login_of(launch: &Launch) -> u64 {
    let name = profile_of(&launch.command).login_variable;
    let folder = name.and_then(|name| variable(&launch.env, name));
    folder.map_or(0, |folder| fingerprint(folder.as_ref()))
}

/// Returns the names of the files that can make this agent run code.
///
/// A custom command line could start any agent, so for such a command the result has the files of all built-in agents.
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

/// Finds the agent's program on the user's `PATH`, or among the programs that Friday installs. The error tells the user
/// how to install the program.
pub fn locate(
    Launch {
        command,
        env,
        installs_dir,
        ..
    }: &Launch,
) -> Result<Located, String> {
    let on_path = |name: &str| find_on_path(env, name);
    let Some(agent) = built_in(command) else {
        let missing = || {
            format!(
                "Cannot start the agent: \"{}\" was not found, or is not executable. Install it, or name \
                     another agent with --agent or in config.toml.",
                command.program
            )
        };
        let program = Program {
            path: on_path(&command.program).ok_or_else(missing)?,
            arguments: command.arguments.clone(),
        };
        return Ok(Located {
            program,
            missing_package: None,
        });
    };
    let located = |path, missing_package| {
        let arguments = agent.arguments.iter().map(ToString::to_string).collect();
        Located {
            program: Program { path, arguments },
            missing_package,
        }
    };
    if let Some(path) = on_path(agent.program) {
        return Ok(located(path, None));
    }
    let Profile {
        name, program: wanted, ..
    } = agent;
    let spec = match agent.source {
        InstallSource::Npm(spec) => spec,
        InstallSource::Website(site) => {
            return Err(format!(
                "Cannot start {name}: {wanted} is not on PATH. Install it from {site}"
            ));
        }
    };

    let dir = installs_dir.join(format!("{name}{}", &spec[unversioned(spec).len()..]));
    let path = dir.join("node_modules/.bin").join(wanted);
    if path.exists() {
        return Ok(located(path, None));
    }
    let npm = on_path("npm").ok_or_else(|| {
        let version = agent
            .oldest_node
            .map(|oldest| format!(" {oldest} or newer"))
            .unwrap_or_default();
        format!("Cannot start {name}: neither {wanted} nor npm is on PATH. Install Node.js{version}.")
    })?;
    Ok(located(
        path,
        Some(Package {
            profile: agent,
            spec,
            dir,
            npm,
        }),
    ))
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
    fn the_settings_know_every_built_in_agent() {
        let names: Vec<_> = BUILT_IN.iter().map(|agent| agent.name).collect();
        assert_eq!(names, crate::model::BUILT_IN_AGENTS);
        let variables: Vec<_> = BUILT_IN.iter().filter_map(|agent| agent.login_variable).collect();
        assert_eq!(variables, crate::model::LOGIN_VARIABLES);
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
