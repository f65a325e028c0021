//! The `[agents.NAME]` tables of the settings. Each one gives a name to an agent with its own environment variables,
//! which usually select another account.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use toml::Spanned;

use super::mistakes::Mistake;
use crate::model::{AgentCommand, BUILT_IN_AGENTS, LOGIN_VARIABLES, Paths, ResolvedAgent};
use crate::util::files::abbreviate;

/// The words that `/limit` accepts as its argument instead of an agent's name.
const LIMIT_WORDS: [&str; 2] = ["wait", "stop"];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct NamedAgents(BTreeMap<Spanned<String>, Definition>);

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Definition {
    base: Option<Spanned<AgentCommand>>,
    #[serde(default)]
    env: BTreeMap<Spanned<String>, Secret>,
}

/// The value of an environment variable.
#[derive(Clone, Deserialize)]
#[serde(transparent)]
struct Secret(String);

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("…")
    }
}

impl NamedAgents {
    pub fn all(&self) -> impl Iterator<Item = AgentCommand> {
        self.0.keys().map(|name| AgentCommand::named(name.get_ref()))
    }

    /// Returns the named agent that the user means by `typed`. If there is none, returns `typed` unchanged.
    pub fn identify(&self, typed: AgentCommand) -> AgentCommand {
        if self.is_name(&typed) {
            AgentCommand::named(&typed.program)
        } else {
            typed
        }
    }

    fn is_name(&self, command: &AgentCommand) -> bool {
        command.arguments.is_empty() && self.0.contains_key(command.program.as_str())
    }

    /// Returns what to run for `agent`. Fails if it is a named agent that the settings no longer have.
    pub fn resolve(&self, agent: &AgentCommand, paths: &Paths) -> Result<ResolvedAgent> {
        let mut resolved = ResolvedAgent {
            agent: agent.clone(),
            command: agent.clone(),
            env: Vec::new(),
        };
        let Some(name) = agent.name() else {
            return Ok(resolved);
        };
        let removed = || {
            format!(
                "The agent \"{name}\" is no longer in the settings. Add [agents.{name}] to {} again and run /agent {name}, \
                 or choose another agent with /agent.",
                abbreviate(&paths.settings(), &paths.home)
            )
        };
        let definition = self.0.get(name).with_context(removed)?;
        let base = definition.base.as_ref().with_context(removed)?;
        resolved.command = base.get_ref().clone().anchored(&paths.config, &paths.home);
        for (variable, Secret(value)) in &definition.env {
            resolved
                .env
                .push((variable.get_ref().clone(), expand(value, &paths.home)));
        }
        Ok(resolved)
    }

    /// Returns the first mistake in the tables. Its text never quotes a variable's value.
    pub fn mistake(&self) -> Option<Mistake> {
        for (name, definition) in &self.0 {
            if let Some(text) = name_mistake(name.get_ref()) {
                return Some(Mistake::at(name, text));
            }
            let Some(base) = &definition.base else {
                return Some(Mistake::at(
                    name,
                    "this agent has no base. Add one, such as base = \"claude\"",
                ));
            };
            if base.get_ref().name().is_some() || self.is_name(base.get_ref()) {
                let text = "the base cannot be a named agent. Use a built-in agent, or a program's path.";
                return Some(Mistake::at(base, text));
            }
            for (variable, Secret(value)) in &definition.env {
                if let Some(text) = variable_mistake(variable.get_ref(), value) {
                    return Some(Mistake::at(variable, text));
                }
            }
        }
        None
    }
}

fn name_mistake(name: &str) -> Option<&'static str> {
    let is_among = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(name));
    let is_word = name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
    if !is_word {
        Some("an agent's name must be one word of ASCII letters, digits, - and _, and start with a letter or a digit")
    } else if is_among(&LIMIT_WORDS) {
        Some("/limit uses the words wait and stop, so choose another name for this agent")
    } else if is_among(&BUILT_IN_AGENTS) {
        // Redefining a built-in agent would move its existing conversations to another account.
        Some("a built-in agent has this name, so choose another name, such as work")
    } else {
        None
    }
}

fn variable_mistake(name: &str, value: &str) -> Option<String> {
    let is_valid =
        name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let is_relative = !value.is_empty() && !value.starts_with('/') && after_tilde(value).is_none();
    if !is_valid {
        Some("a variable's name must consist of ASCII letters, digits and _, and cannot start with a digit".to_owned())
    } else if value.contains('\0') {
        Some(format!("the value of {name} cannot contain the character U+0000"))
    } else if LOGIN_VARIABLES.contains(&name) && is_relative {
        // A relative path would put the login into each project's folder.
        Some(format!("the value of {name} must start with / or ~/"))
    } else {
        None
    }
}

/// Returns the rest of `value`, if `value` starts with a `~` that means the home folder.
fn after_tilde(value: &str) -> Option<&str> {
    value
        .strip_prefix('~')
        .filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Replaces a leading `~` with the home folder. Links are not resolved, and a slash at the end is removed, because
/// Claude finds its login in the macOS Keychain by the exact spelling of the path.
fn expand(value: &str, home: &Path) -> String {
    let Some(rest) = after_tilde(value) else {
        return value.to_owned();
    };
    let home: PathBuf = home.components().collect();
    format!("{}{}", home.display(), rest.trim_end_matches('/'))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::{Config, file};

    #[test]
    fn a_path_in_the_home_folder_has_one_spelling() {
        for home in ["/home/me", "/home/me/", "/home//me"].map(Path::new) {
            assert_eq!(expand("~/.work", home), "/home/me/.work");
            assert_eq!(expand("~/.work/", home), "/home/me/.work");
            assert_eq!(expand("~", home), "/home/me");
            assert_eq!(expand("~key/", home), "~key/");
        }
    }

    #[test]
    fn a_mistake_is_named_with_its_line_and_shows_no_value() {
        for (text, line, cause) in [
            ("[agents.work]\nenv = { A = 'hunter2' }", 2, "has no base"),
            ("[agents.work.env]\nA = 'hunter2'", 2, "has no base"),
            ("[agents.work]\nbase = ''", 3, "is empty"),
            (
                "[agents.a]\nbase = 'codex'\n[agents.b]\nbase = 'a'",
                5,
                "cannot be a named agent",
            ),
            ("[agents.a]\nbase = 'a'", 3, "cannot be a named agent"),
            ("[agents.'my work']\nbase = 'codex'", 2, "one word"),
            ("[agents.-x]\nbase = 'codex'", 2, "one word"),
            ("[agents.'']\nbase = 'codex'", 2, "one word"),
            ("[agents.Wait]\nbase = 'codex'", 2, "/limit uses"),
            ("[agents.stop]\nbase = 'codex'", 2, "/limit uses"),
            ("[agents.Claude]\nbase = 'claude'", 2, "a built-in agent has this name"),
            (
                "[agents.a]\nbase = 'codex'\nenv = { A = 'hunter2', B = 1 }",
                4,
                "text in quotes",
            ),
            ("[agents.a]\nbase = 'codex'\nenv = 'A=hunter2'", 4, "expected a table"),
            (
                "[agents.a]\nbase = 'codex'\nenv = { 'A=hunter2' = '' }",
                4,
                "a variable's name",
            ),
            ("[agents.a]\nbase = 'codex'\nenv.1A = 'hunter2'", 4, "a variable's name"),
            ("[agents.a]\nbase = 'codex'\nenv.A = \"hunter2\\u0000\"", 4, "U+0000"),
            (
                "[agents.a]\nbase = 'codex'\nenv.CODEX_HOME = 'hunter2'",
                4,
                "must start with /",
            ),
            (
                "[agents.a]\nbase = 'codex'\nKEY = 'hunter2'",
                4,
                "unknown setting `KEY`",
            ),
            (
                "[agents.a]\nbase = 'codex'\n[agents.a.env]\nA = hunter2",
                5,
                "in quotes",
            ),
            (
                "[agents.a]\nbase = 'codex'\n[agents.a.env]\nA: hunter2",
                5,
                "NAME = VALUE",
            ),
            ("[agents.a]\nbase = 'codex'\nenv = { A = 'hunter2 }", 4, ""),
            ("[agents]\na = 'hunter2'", 3, "[agents.NAME]"),
            ("agents.a = { base = '', env = { A = 'hunter2' } }", 2, "is empty"),
            ("[agents.a] env = { A = 'hunter2' }", 2, ""),
            ("env = { A = 'hunter2' }", 2, "unknown setting `env`"),
        ] {
            let problem = file::parse::<Config>(&format!("# mine\n{text}\n")).unwrap_err();
            assert!(problem.starts_with(&format!("line {line}: ")), "{text}: {problem}");
            assert!(
                problem.contains(cause) && !problem.contains("hunter2"),
                "{text}: {problem}"
            );
        }
    }
}
