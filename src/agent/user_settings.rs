//! Finds the user's own settings for Claude and Codex, and checks whether they run a program when a session opens.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::launch::Launch;
use super::program::profile_of;
use crate::util::files::children;
use crate::util::shell::variable;

/// The keys of Claude's settings that can run a program when a session opens. Every plugin is assumed to run a program,
/// because a plugin can declare hooks and servers in many places, including its marketplace.
const CLAUDE_PROGRAM_KEYS: &[&str] = &[
    "hooks",
    "mcpServers",
    "enabledPlugins",
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "otelHeadersHelper",
];
const CODEX_PROGRAM_KEYS: &[&str] = &["hooks", "mcp_servers", "plugins"];
const CLAUDE_SYSTEM_DIRS: [&str; 2] = ["/etc/claude-code", "/Library/Application Support/ClaudeCode"];
pub const CODEX_SYSTEM_DIR: &str = "/etc/codex";

pub struct UserSettings {
    /// The agent's own folder, such as `~/.claude`.
    pub dir: PathBuf,
    /// The settings files that can name programs to run. The files do not have to exist.
    files: Vec<PathBuf>,
    /// JSON settings from an environment variable.
    inline: Option<String>,
    program_keys: &'static [&'static str],
}

impl UserSettings {
    /// Locates the user's settings for the agent in `launch`. Returns `None` if Friday cannot tell where they are.
    pub fn of(launch: &Launch) -> Option<Self> {
        let home = variable(&launch.env, "HOME").map_or(launch.home.as_path(), Path::new);
        let settings = match profile_of(&launch.command).name {
            "claude" => Self::of_claude(launch, home),
            "codex" => Self::of_codex(launch, home),
            _ => return None,
        };
        settings.dir.is_absolute().then_some(settings)
    }

    fn of_claude(launch: &Launch, home: &Path) -> Self {
        let chosen = variable(&launch.env, "CLAUDE_CONFIG_DIR").map(Path::new);
        let dir = chosen.map_or_else(|| home.join(".claude"), Path::to_owned);
        let mut files = vec![
            dir.join("settings.json"),
            dir.join("settings.local.json"),
            dir.join(".config.json"),
            chosen.unwrap_or(home).join(".claude.json"),
            home.join(".mcp.json"),
        ];
        for system in CLAUDE_SYSTEM_DIRS.map(Path::new) {
            files.push(system.join("managed-settings.json"));
            files.push(system.join("managed-mcp.json"));
            files.extend(children(&system.join("managed-settings.d")).map(|file| file.path()));
        }
        Self {
            dir,
            files,
            inline: None,
            program_keys: CLAUDE_PROGRAM_KEYS,
        }
    }

    fn of_codex(launch: &Launch, home: &Path) -> Self {
        let dir = variable(&launch.env, "CODEX_HOME").map_or_else(|| home.join(".codex"), PathBuf::from);
        let mut files = Vec::new();
        for folder in [&dir, Path::new(CODEX_SYSTEM_DIR)] {
            files.extend(["config.toml", "managed_config.toml", "hooks.json"].map(|name| folder.join(name)));
        }
        Self {
            dir,
            files,
            inline: variable(&launch.env, "CODEX_CONFIG").map(|json| json.to_string_lossy().into_owned()),
            program_keys: CODEX_PROGRAM_KEYS,
        }
    }

    /// Returns true if opening a session in `project` may run a hook or a server. Also returns true if the settings
    /// cannot be read.
    pub fn may_run_programs(&self, project: &Path) -> bool {
        let inline = self.inline.iter().map(|json| serde_json::from_str(json).ok());
        let mut all = self.files.iter().map(|file| read(file)).chain(inline);
        all.any(|settings| settings.is_none_or(|settings| self.names_programs(&settings, project)))
    }

    fn names_programs(&self, settings: &Value, project: &Path) -> bool {
        let mut sections = vec![settings];
        // Also check the per-project sections, because `claude mcp add` stores servers there by default. A worktree
        // uses the section of its main checkout, which has a different path. So for a worktree, check every section.
        for (dir, section) in entries(&settings["projects"]) {
            if project.starts_with(dir) || is_in_linked_checkout(project) {
                sections.push(section);
            }
        }
        sections.extend(entries(&settings["profiles"]).map(|(_, profile)| profile));
        sections.into_iter().flat_map(entries).any(|(key, value)| {
            // Compare only the first part of the key, because Codex also accepts dotted keys such as
            // `mcp_servers.docs.command`.
            let first_part = key.split('.').next().unwrap_or(key);
            self.program_keys.contains(&first_part) && is_set(value)
        })
    }
}

fn is_in_linked_checkout(dir: &Path) -> bool {
    dir.ancestors().any(|top| top.join(".git").is_file())
}

/// Reads a JSON or TOML file. A missing file gives `Null`, and any other failure gives `None`.
pub fn read(file: &Path) -> Option<Value> {
    match file.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Some(Value::Null),
        // Read only regular files, because reading a pipe would block.
        Ok(found) if found.is_file() => {}
        _ => return None,
    }
    let text = fs::read_to_string(file).ok()?;
    if file.extension().is_some_and(|extension| extension == "toml") {
        toml::from_str(&text).ok()
    } else {
        serde_json::from_str(&text).ok()
    }
}

pub fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// Returns false for a value that is empty or switched off.
fn is_set(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => false,
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => value["enabled"] != false && fields.values().any(is_set),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{AgentCommand, Paths, ResolvedAgent};
    use crate::util::files::{Durability, write_private};

    /// `variable` is set to the folder `other` in the home. In `text`, `HOME` stands for the home's path.
    fn may_run(agent: &str, variable: &str, file: &str, text: &str) -> bool {
        let temporary = tempfile::tempdir().unwrap();
        let home = temporary.path();
        let text = text.replace("HOME", home.to_str().unwrap());
        write_private(&home.join(file), text.as_bytes(), Durability::Cached).unwrap();
        let paths = Paths {
            home: home.into(),
            config: home.into(),
            state: home.into(),
            data: home.into(),
        };
        let env = vec![(variable.into(), home.join("other").into())];
        let resolved = ResolvedAgent {
            agent: AgentCommand::of_word(agent),
            command: AgentCommand::of_word(agent),
            env: Vec::new(),
        };
        let launch = Launch::outside_projects(resolved, env, &paths);
        UserSettings::of(&launch).unwrap().may_run_programs(&home.join("app"))
    }

    const HOOK: &str = r#"{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "x"}]}]}}"#;
    const SERVER: &str = r#"{"mcpServers": {"docs": {"command": "x"}}}"#;
    const CODEX_SERVER: &str = "[mcp_servers.docs]\ncommand = 'x'";

    #[test]
    fn hooks_servers_plugins_and_unreadable_settings_may_run_programs() {
        let in_project = format!(r#"{{"projects": {{"HOME/app": {SERVER}}}}}"#);
        for (agent, file, text) in [
            ("claude", ".claude/settings.json", HOOK),
            (
                "claude",
                ".claude/settings.json",
                r#"{"enabledPlugins": {"a@b": true}}"#,
            ),
            ("claude", ".claude/settings.json", "{"),
            ("claude", ".claude.json", SERVER),
            ("claude", ".claude.json", &in_project),
            ("claude", ".mcp.json", SERVER),
            ("codex", ".codex/config.toml", CODEX_SERVER),
            ("codex", ".codex/config.toml", "[plugins.'a@b']\nenabled = true"),
            ("codex", ".codex/hooks.json", HOOK),
        ] {
            assert!(may_run(agent, "UNUSED", file, text), "{file}: {text}");
        }
    }

    #[test]
    fn other_settings_run_nothing() {
        let elsewhere = format!(r#"{{"mcpServers": {{}}, "projects": {{"HOME/web": {SERVER}}}}}"#);
        for (agent, file, text) in [
            (
                "claude",
                ".claude/settings.json",
                r#"{"model": "m", "hooks": {}, "enabledPlugins": {"a@b": false}}"#,
            ),
            ("claude", ".claude.json", &elsewhere),
            ("claude", ".codex/config.toml", CODEX_SERVER),
            ("codex", ".codex/config.toml", "model = 'm'\nfeatures.plugins = true"),
            (
                "codex",
                ".codex/config.toml",
                &format!("{CODEX_SERVER}\nenabled = false"),
            ),
        ] {
            assert!(!may_run(agent, "UNUSED", file, text), "{file}: {text}");
        }
    }

    #[test]
    fn a_variable_moves_the_settings() {
        assert!(may_run("claude", "CLAUDE_CONFIG_DIR", "other/settings.json", HOOK));
        assert!(may_run("claude", "CLAUDE_CONFIG_DIR", "other/.claude.json", SERVER));
        assert!(!may_run("claude", "CLAUDE_CONFIG_DIR", ".claude.json", SERVER));
        assert!(may_run("codex", "CODEX_HOME", "other/config.toml", CODEX_SERVER));
        assert!(!may_run("codex", "CODEX_HOME", ".codex/config.toml", CODEX_SERVER));
    }
}
