//! The built-in agents, and turning an agent's name into a program to run.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::paths::expand_home;

struct BuiltIn {
    name: &'static str,
    program: &'static str,
    arguments: &'static [&'static str],
    source: Source,
}

enum Source {
    /// `npx` fetches this package when the program is not installed.
    Npm(&'static str),
    Website(&'static str),
}

const fn built_in(
    name: &'static str,
    program: &'static str,
    arguments: &'static [&'static str],
    source: Source,
) -> BuiltIn {
    BuiltIn { name, program, arguments, source }
}

#[rustfmt::skip]
const BUILT_IN: &[BuiltIn] = &[
    built_in("claude", "claude-agent-acp", &[], Source::Npm("@agentclientprotocol/claude-agent-acp@0.117.1")),
    built_in("codex", "codex-acp", &[], Source::Npm("@agentclientprotocol/codex-acp@2.14.1")),
    built_in("gemini", "gemini", &["--acp"], Source::Npm("@google/gemini-cli@0.72.0")),
    built_in("copilot", "copilot", &["--acp"], Source::Npm("@github/copilot@1.0.102")),
    built_in("opencode", "opencode", &["acp"], Source::Website("https://opencode.ai")),
    built_in("goose", "goose", &["acp"], Source::Website("https://github.com/block/goose")),
    built_in("cursor", "cursor-agent", &["acp"], Source::Website("https://cursor.com/cli")),
    built_in("kimi", "kimi", &["acp"], Source::Website("https://github.com/MoonshotAI/kimi-cli")),
];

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

    fn built_in(&self) -> Option<&'static BuiltIn> {
        let named = BUILT_IN.iter().find(|agent| agent.name.eq_ignore_ascii_case(&self.program));
        named.filter(|_| self.arguments.is_empty())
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
        let BuiltIn { name, program: wanted, .. } = agent;
        match agent.source {
            Source::Npm(package) => on_path("npx").map(|npx| program(npx, &["-y", package])).ok_or_else(|| {
                format!("Cannot start {name}: neither {wanted} nor npx is on PATH. Install Node.js 22 or newer.")
            }),
            Source::Website(site) => {
                Err(format!("Cannot start {name}: {wanted} is not on PATH. Install it from {site}"))
            }
        }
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

    #[test]
    fn relative_paths_are_anchored_where_they_were_typed() {
        let command: AgentCommand = "bin/run './my agent.js' ~/x plain".parse().unwrap();
        let anchored = command.anchored(Path::new("/here"), Path::new("/home/me"));
        assert_eq!(anchored.to_string(), "/here/bin/run '/here/my agent.js' /home/me/x plain");
    }
}
