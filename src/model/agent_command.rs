//! An agent's name or command line.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::util::files::expand_home;

/// A built-in agent's name, or a command line. Friday splits the command line into words, and does not use a shell.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct AgentCommand {
    pub program: String,
    pub arguments: Vec<String>,
}

impl AgentCommand {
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
        Self {
            program: "claude".to_owned(),
            arguments: Vec::new(),
        }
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
        })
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
        f.write_str(&shell_words::join(
            std::iter::once(&self.program).chain(&self.arguments),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
