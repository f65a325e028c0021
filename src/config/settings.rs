//! The optional settings file.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::file;
use super::keymap::Keymap;
use super::mistakes::Mistake;
use super::named_agents::NamedAgents;
use crate::model::{AgentCommand, Host, Paths};
use crate::util::files::expand_home;

const LIMIT_KIB: u64 = 1024;
const DEFAULT_ROOTS: [&str; 6] = ["~/Code", "~/code", "~/src", "~/dev", "~/work", "~/projects"];

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    agent: AgentCommand,
    pub agents: NamedAgents,
    pub prime: bool,
    pub fresh_switch: bool,
    /// True if Enter steers a running turn, and the steer key queues the prompt.
    pub steer_on_enter: bool,
    pub mode: Option<String>,
    #[serde(deserialize_with = "absolute_paths")]
    roots: Vec<PathBuf>,
    /// The other machines whose projects the terminal shows.
    #[serde(deserialize_with = "distinct_hosts")]
    pub hosts: Vec<Host>,
    #[serde(deserialize_with = "amount")]
    pub cost_warning: f64,
    /// The number of seconds after which an idle agent is stopped. 0 means never.
    #[serde(deserialize_with = "seconds")]
    pub sleep_after: u32,
    pub at_limit: AtLimit,
    pub theme: Theme,
    pub keys: Keymap,
    pub telegram: TelegramConfig,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TelegramConfig {
    pub allowed_users: Vec<i64>,
    pub mirror: bool,
    /// The command that transcribes a voice message. It gets the audio file as its last argument, and prints the text.
    pub transcribe: Option<AgentCommand>,
    #[serde(deserialize_with = "web_address")]
    pub api_url: String,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Theme {
    Auto,
    Dark,
    Light,
}

/// What Friday does when an account reaches its usage limit.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AtLimit {
    Ask,
    Wait,
}

impl Default for TelegramConfig {
    fn default() -> Self {
        Self {
            allowed_users: Vec::new(),
            mirror: true,
            transcribe: None,
            api_url: "https://api.telegram.org".to_owned(),
        }
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            agent: AgentCommand::default(),
            agents: NamedAgents::default(),
            prime: true,
            fresh_switch: false,
            steer_on_enter: false,
            mode: None,
            roots: DEFAULT_ROOTS.map(PathBuf::from).into(),
            hosts: Vec::new(),
            cost_warning: 5.0,
            sleep_after: 600,
            at_limit: AtLimit::Ask,
            theme: Theme::Auto,
            keys: Keymap::default(),
            telegram: TelegramConfig::default(),
        }
    }
}

impl file::Settings for Config {
    fn mistake(&self) -> Option<Mistake> {
        self.agents.mistake()
    }
}

impl Config {
    pub fn load(paths: &Paths) -> Result<Self> {
        file::load(&paths.settings(), LIMIT_KIB)
    }

    /// Returns the default agent's command. Relative paths in it are resolved from the folder of the settings file.
    pub fn agent(&self, paths: &Paths) -> AgentCommand {
        self.agents
            .identify(self.agent.clone().anchored(&paths.config, &paths.home))
    }

    /// Returns the agent for a project in which the user has not chosen an agent. `wanted` is the agent that the client
    /// asked for.
    pub fn agent_or(&self, wanted: Option<&AgentCommand>, paths: &Paths) -> AgentCommand {
        match wanted {
            Some(wanted) => self.agents.identify(wanted.clone()),
            None => self.agent(paths),
        }
    }

    /// Returns the configured roots (folders that are searched for projects) that do not exist as folders. The default
    /// roots are not reported, because few people have all of them.
    pub fn missing_roots(&self, home: &Path) -> Vec<PathBuf> {
        if self.roots == Self::default().roots {
            return Vec::new();
        }
        self.roots(home).into_iter().filter(|root| !root.is_dir()).collect()
    }

    pub fn roots(&self, home: &Path) -> Vec<PathBuf> {
        self.roots.iter().map(|root| expand_home(root, home)).collect()
    }
}

fn absolute_paths<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<PathBuf>, D::Error> {
    let roots = Vec::<PathBuf>::deserialize(input)?;
    match roots.iter().find(|root| root.is_relative() && !root.starts_with("~")) {
        Some(root) => Err(D::Error::custom(format!("the root {root:?} must start with / or ~/"))),
        None => Ok(roots),
    }
}

fn distinct_hosts<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Host>, D::Error> {
    let hosts = Vec::<Host>::deserialize(input)?;
    let mut seen = HashSet::new();
    for host in &hosts {
        if !seen.insert(host.as_str().to_ascii_lowercase()) {
            return Err(D::Error::custom(format!("the host \"{host}\" is listed twice")));
        }
    }
    Ok(hosts)
}

fn web_address<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    let url = url::Url::parse(&String::deserialize(input)?)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    url.map(|url| url.as_str().trim_end_matches('/').to_owned())
        .ok_or_else(|| D::Error::custom("expected an address that starts with https://"))
}

fn seconds<'de, D: Deserializer<'de>>(input: D) -> Result<u32, D::Error> {
    u32::deserialize(input).map_err(|_| {
        D::Error::custom("expected a whole number of seconds, without quotes or a unit, such as 600 for ten minutes")
    })
}

fn amount<'de, D: Deserializer<'de>>(input: D) -> Result<f64, D::Error> {
    let amount = Some(f64::deserialize(input)?).filter(|amount| *amount >= 0.0);
    amount.ok_or_else(|| D::Error::custom("expected an amount, or 0 for no warning"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_order_mark_and_windows_line_ends_change_nothing() {
        let config = file::parse::<Config>("\u{feff}prime = false\r\ncost_warning = 2\r\n").unwrap();
        assert!(!config.prime);
        assert_eq!(config.cost_warning, 2.0);
    }

    #[test]
    fn a_mistake_that_needs_two_lines_is_named() {
        for (text, cause) in [
            ("prime = true\nprime = false", "is set twice"),
            ("roots = [\n~/a,\n]", "each text in quotes"),
            ("[telegram]\nprime = false", "above the line [telegram]"),
            ("[keys]\ntheme = 'dark'", "above the line [keys]"),
        ] {
            let problem = file::parse::<Config>(text).unwrap_err();
            assert!(problem.starts_with("line 2: ") && problem.contains(cause), "{problem}");
        }
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (line, cause) in [
            ("Prime = true", "unknown setting `Prime`"),
            ("fresh_switch = \"yes\"", "expected true or false"),
            ("cost_warning = \"5\"", "expected a number without quotes"),
            ("telegram.allowed_users = [\"5\"]", "expected a whole number"),
            ("roots = \"~/x\"", "expected a list in square brackets"),
            ("roots = [1]", "expected a path in quotes"),
            ("mode = 1", "expected text in quotes"),
            ("keys = 1", "expected a table"),
            ("telegram = true", "expected a table"),
            ("cost_warning = -1", "expected an amount"),
            ("roots = [\"repos\"]", "must start with /"),
            ("agent = \"\"", "is empty"),
            ("agent = \"a 'b\"", "quote"),
            ("sleep_after = \"10m\"", "a whole number of seconds"),
            ("sleep_after = 10m", "a whole number of seconds"),
            ("sleep_after = 1.5", "a whole number of seconds"),
            ("sleep_after = -1", "a whole number of seconds"),
            ("cost_warning = 2,50", "such as 2.5"),
            ("cost_warning = $5", "such as 2.5"),
            ("prime = False", "true or false"),
            ("prime = no # not for me", "true or false"),
            ("agent = codex", "write agent = \"codex\""),
            ("agent = “codex”", "curly quotes"),
            ("roots = [\"~/a\", ‘~/b’]", "curly quotes"),
            ("agent = \"codex”", "curly quotes"),
            ("roots = ~/a", "a list in square brackets"),
            ("roots = [~/a]", "each text in quotes"),
            ("roots = [\"~/a\" \"~/b\"]", "commas"),
            ("agent = \"codex", "closing quote"),
            ("agent = \"a \\d\"", "backslash"),
            ("agent = \"a \"b\"\"", "single quotes"),
            ("agent = \"codex # “x”", "closing quote"),
            ("agent = \"codex” # mine", "curly quotes"),
            ("prime = no # “no”", "true or false"),
            ("agent = \"it’s\" x", "more text"),
            ("agent =", "has no value"),
            ("agent: \"codex\"", "NAME = VALUE"),
            ("// a comment", "starts with #"),
            ("prime\u{a0}= true", "U+00A0"),
            ("theme = \"Dark\"", "unknown value `Dark`"),
            ("theme = true", "text in quotes"),
        ] {
            let problem = file::parse::<Config>(&format!("# mine\n{line}\n")).unwrap_err();
            assert!(problem.starts_with("line 2: "), "{problem}");
            assert!(problem.contains(cause) && problem.ends_with(line), "{problem}");
        }
    }

    #[test]
    fn only_an_open_bracket_makes_the_next_line_a_part_of_a_list() {
        for (text, cause) in [
            (
                "theme = \"dark\" # that is what I like,\nprime = False",
                "true or false",
            ),
            ("agent = \"[\" # [\nprime = False", "true or false"),
            ("roots = [ # mine\n  ~/a,\n]", "each text in quotes"),
        ] {
            let problem = file::parse::<Config>(text).unwrap_err();
            assert!(problem.contains(cause), "{problem}");
        }
    }
}
