//! An agent's name or command line.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::util::files::expand_home;

/// The names of the built-in agents. An `[agents.NAME]` table in the settings may not use these names.
pub const BUILT_IN_AGENTS: [&str; 8] = [
    "claude", "codex", "gemini", "copilot", "opencode", "goose", "cursor", "kimi",
];
/// The environment variables that select the folder with a built-in agent's login.
pub const LOGIN_VARIABLES: [&str; 2] = ["CLAUDE_CONFIG_DIR", "CODEX_HOME"];
/// The first character of a named agent's stored form. No stored command line starts with it, because a program whose
/// name starts with this character is stored in quotes.
const NAMED_MARK: char = '#';

/// An agent's name, or a command line. Friday splits the command line into words, and does not use a shell.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct AgentCommand {
    pub program: String,
    pub arguments: Vec<String>,
    /// True if `program` is the name of an `[agents.NAME]` table in the settings. This is stored, so that the name is
    /// never run as a program after the table is removed.
    is_named: bool,
}

/// An agent together with what the settings say about it. For an agent that is not a named agent, `command` equals
/// `agent`, and `env` is empty.
#[derive(Clone)]
pub struct ResolvedAgent {
    pub agent: AgentCommand,
    /// The built-in agent or the command line to run.
    pub command: AgentCommand,
    /// The variables to set for the agent. An empty value removes the variable. The values may be secrets.
    pub env: Vec<(String, String)>,
}

impl AgentCommand {
    /// Returns the command that consists of a built-in agent's or a program's name.
    pub fn of_word(program: &str) -> Self {
        Self {
            program: program.to_owned(),
            arguments: Vec::new(),
            is_named: false,
        }
    }

    pub fn named(name: &str) -> Self {
        Self {
            is_named: true,
            ..Self::of_word(name)
        }
    }

    /// Returns the name if this is a named agent, which is an agent that has an `[agents.NAME]` table in the settings.
    pub fn name(&self) -> Option<&str> {
        self.is_named.then_some(&self.program)
    }

    /// Returns true if the command looks like a sentence whose first word is also a program, such as `make it faster`.
    pub fn looks_like_prose(&self) -> bool {
        let is_technical = |word: &String| word == "acp" || word.starts_with('-');
        !self.arguments.is_empty() && !self.program.contains('/') && !self.arguments.iter().any(is_technical)
    }

    /// Returns the program's name without its folder, for the status line.
    pub fn label(&self) -> &str {
        self.program.rsplit('/').next().unwrap_or(&self.program)
    }

    /// Makes the relative paths and `~` paths in the command absolute, so that it means the same in every project.
    pub fn anchored(mut self, dir: &Path, home: &Path) -> Self {
        let anchor = |word: &mut String| {
            let path = dir.join(expand_home(Path::new(word), home));
            *word = path.components().collect::<PathBuf>().to_string_lossy().into_owned();
        };
        if self.program.contains('/') {
            anchor(&mut self.program);
        }
        let is_path = |word: &&mut String| ["~/", "./", "../"].iter().any(|start| word.starts_with(start));
        for word in self.arguments.iter_mut().filter(is_path) {
            anchor(word);
        }
        self
    }
}

impl Default for AgentCommand {
    fn default() -> Self {
        Self::of_word("claude")
    }
}

impl FromStr for AgentCommand {
    type Err = String;

    fn from_str(line: &str) -> Result<Self, String> {
        let words = shell_words::split(line).map_err(|error| format!("the command has a {error}"))?;
        let mut words = words.into_iter();
        let program = words
            .next()
            .ok_or("the command is empty. Name an agent, such as \"claude\"")?;
        Ok(Self {
            program,
            arguments: words.collect(),
            is_named: false,
        })
    }
}

impl TryFrom<String> for AgentCommand {
    type Error = String;

    fn try_from(line: String) -> Result<Self, String> {
        match line.strip_prefix(NAMED_MARK) {
            Some(name) => Ok(Self::named(name)),
            None => line.parse(),
        }
    }
}

impl From<AgentCommand> for String {
    fn from(command: AgentCommand) -> Self {
        match command.name() {
            Some(name) => format!("{NAMED_MARK}{name}"),
            None => command.to_string(),
        }
    }
}

impl fmt::Display for AgentCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&shell_words::join(
            std::iter::once(&self.program).chain(&self.arguments),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_named_agent_and_a_program_stay_distinct_when_they_are_stored() {
        for agent in [
            AgentCommand::named("work"),
            AgentCommand::of_word("work"),
            AgentCommand::of_word("#work"),
        ] {
            assert_eq!(AgentCommand::try_from(String::from(agent.clone())), Ok(agent));
        }
    }

    #[test]
    fn relative_paths_are_anchored_where_they_were_typed() {
        let command: AgentCommand = "bin/run './my agent.js' ~/x plain".parse().unwrap();
        let anchored = command.anchored(Path::new("/here"), Path::new("/home/me"));
        assert_eq!(
            anchored.to_string(),
            "/here/bin/run '/here/my agent.js' /home/me/x plain"
        );
    }
}
