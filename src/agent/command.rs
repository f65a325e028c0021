//! An agent's name or command line, and turning that into a program to run.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::catalog::{BUILT_IN, GENERIC, Profile, Source};
use crate::paths::expand_home;

/// Names the project for an agent that `npx` starts elsewhere.
pub const PROJECT_VARIABLE: &str = "FRIDAY_PROJECT";

/// A built-in agent's name, or a command line. It is split into words, never given to a shell.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct AgentCommand {
    program: String,
    arguments: Vec<String>,
}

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

impl AgentCommand {
    pub fn all_built_in() -> impl Iterator<Item = Self> {
        BUILT_IN.iter().map(|agent| Self { program: agent.name.to_owned(), arguments: Vec::new() })
    }

    fn built_in(&self) -> Option<&'static Profile> {
        let named = BUILT_IN.iter().find(|agent| agent.name.eq_ignore_ascii_case(&self.program));
        named.filter(|_| self.arguments.is_empty())
    }

    /// A command line that runs a built-in agent gets that agent's safe defaults too.
    pub fn profile(&self) -> &'static Profile {
        let names = |profile: &Profile, word: &String| {
            let file_name = word.rsplit('/').next().unwrap_or(word);
            let is_package =
                matches!(profile.source, Source::Npm(package) if unversioned(package) == unversioned(word));
            file_name.eq_ignore_ascii_case(profile.name) || file_name == profile.program || is_package
        };
        let mut words = std::iter::once(&self.program).chain(&self.arguments);
        words.find_map(|word| BUILT_IN.iter().find(|profile| names(profile, word))).unwrap_or(&GENERIC)
    }

    /// The files that make this agent run code. A command line could be any agent.
    pub fn config_files(&self) -> Vec<&'static str> {
        if let Some(profile) = self.built_in() {
            return profile.config_files.to_vec();
        }
        let mut all: Vec<_> = BUILT_IN.iter().flat_map(|profile| profile.config_files).copied().collect();
        all.sort_unstable();
        all.dedup();
        all
    }

    /// Whether this reads as a sentence whose first word happens to be a program, as `make it faster` does.
    pub fn looks_like_prose(&self) -> bool {
        let is_technical = |word: &String| word == "acp" || word.starts_with('-');
        !self.arguments.is_empty() && !self.program.contains('/') && !self.arguments.iter().any(is_technical)
    }

    /// A short name, for the status line.
    pub fn label(&self) -> &str {
        self.program.rsplit('/').next().unwrap_or(&self.program)
    }

    /// Fixes `~` and `./` paths, so the command means the same in every project.
    pub fn anchored(mut self, dir: &Path, home: &Path) -> Self {
        let anchor = |word: &mut String| {
            let path = dir.join(expand_home(Path::new(word), home));
            *word = path.components().collect::<PathBuf>().to_string_lossy().into_owned();
        };
        if self.program.contains('/') {
            anchor(&mut self.program);
        }
        let is_path = |word: &&mut String| ["~/", "./", "../"].iter().any(|start| word.starts_with(start));
        self.arguments.iter_mut().filter(is_path).for_each(anchor);
        self
    }

    /// Finds the program on the `PATH` of `env`, or says how to get it.
    pub fn locate(&self, env: &[(OsString, OsString)]) -> Result<Program, String> {
        let search = env.iter().find(|(name, _)| name == "PATH").map(|(_, value)| value);
        let on_path = |name: &str| {
            // A relative entry of PATH would run a file of the project.
            which::which_in_all(name, search, "/").ok()?.find(|path| path.is_absolute())
        };
        let Some(agent) = self.built_in() else {
            let missing = || {
                format!(
                    "Cannot start the agent: \"{}\" was not found, or is not executable. Install it, or name \
                     another agent with --agent or in config.toml.",
                    self.program
                )
            };
            return Ok(Program {
                path: on_path(&self.program).ok_or_else(missing)?,
                arguments: self.arguments.clone(),
            });
        };
        let program = |path, first: &[&str]| {
            let arguments = first.iter().chain(agent.arguments).map(ToString::to_string);
            Program { path, arguments: arguments.collect() }
        };
        if let Some(path) = on_path(agent.program) {
            return Ok(program(path, &[]));
        }
        let Profile { name, program: wanted, .. } = agent;
        match agent.source {
            Source::Npm(package) => {
                let npx = on_path("npx").ok_or_else(|| {
                    format!("Cannot start {name}: neither {wanted} nor npx is on PATH. Install Node.js 22 or newer.")
                })?;
                if !agent.needs_project_dir {
                    return Ok(program(npx, &["-y", package]));
                }
                // The project's path reaches the shell as a variable, so it stays a path.
                let script = format!("cd \"${PROJECT_VARIABLE}\" && exec {wanted} {}", agent.arguments.join(" "));
                let arguments = ["-y", "--package", package, "--call", &script].map(str::to_owned).into();
                Ok(Program { path: npx, arguments })
            }
            Source::Website(site) => {
                Err(format!("Cannot start {name}: {wanted} is not on PATH. Install it from {site}"))
            }
        }
    }
}

fn unversioned(package: &str) -> &str {
    match package.rsplit_once('@') {
        Some((name, _)) if !name.is_empty() => name,
        _ => package,
    }
}

impl Default for AgentCommand {
    fn default() -> Self {
        Self { program: "claude".to_owned(), arguments: Vec::new() }
    }
}

impl FromStr for AgentCommand {
    type Err = String;

    fn from_str(line: &str) -> Result<Self, String> {
        let words = shell_words::split(line).map_err(|error| format!("the agent's command has a {error}"))?;
        let mut words = words.into_iter();
        let program = words.next().ok_or("the agent's command is empty; name one, such as \"claude\"")?;
        Ok(Self { program, arguments: words.collect() })
    }
}

impl TryFrom<String> for AgentCommand {
    type Error = String;

    fn try_from(line: String) -> Result<Self, String> {
        line.parse()
    }
}

impl From<AgentCommand> for String {
    fn from(command: AgentCommand) -> Self {
        command.to_string()
    }
}

impl fmt::Display for AgentCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&shell_words::join(std::iter::once(&self.program).chain(&self.arguments)))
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
        assert_eq!(command("/opt/bin/opencode acp --port 1").profile().name, "opencode");
        assert_eq!(command("npx -y @google/gemini-cli@latest --acp").profile().name, "gemini");
        assert_eq!(command("my-agent --acp").profile().name, "");
    }

    #[test]
    fn a_command_line_is_asked_about_every_agents_files() {
        assert_eq!(command("codex").config_files(), [".codex/"]);
        let all = command("codex-acp --flag").config_files();
        assert!(all.contains(&".claude/skills/") && all.contains(&".env") && all.contains(&".cursor/"));
    }

    #[test]
    fn relative_paths_are_anchored_where_they_were_typed() {
        let command: AgentCommand = "bin/run './my agent.js' ~/x plain".parse().unwrap();
        let anchored = command.anchored(Path::new("/here"), Path::new("/home/me"));
        assert_eq!(anchored.to_string(), "/here/bin/run '/here/my agent.js' /home/me/x plain");
    }
}
