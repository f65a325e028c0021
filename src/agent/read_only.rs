//! Applies an agent's recipe for a reviewer, which keeps the agent from changing files. The recipes are in the catalog.

use std::fs;
use std::path::{Path, PathBuf};

use agent_client_protocol::UntypedMessage;
use agent_client_protocol::v1::schema as acp;
use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::catalog::{Profile, Restriction};
use super::connection::Connection;
use super::environment::parse_settings;
use super::failure::Failure;
use super::launch::{Access, Launch};
use super::program::profile_of;
use super::user_settings::{self, CODEX_SYSTEM_DIR};
use crate::util::files::{Durability, children, write_private};
use crate::util::shell::variable;

const NO_SHELL: &str = "Your rules for Codex let some commands run outside its sandbox. So this reviewer got no shell, \
                        and saw only the diff.";

pub struct Restricted {
    pub launch: Launch,
    /// A message for the user, if the reviewer can do less than usual.
    pub notice: Option<&'static str>,
}

/// Returns the parameters that start the agent as a reviewer. This reads and writes the disk.
pub fn restrict(mut launch: Launch) -> Result<Restricted> {
    let mut extra_arguments = Vec::new();
    let mut notice = None;
    match profile_of(&launch.command).reviewer.restriction {
        Restriction::None | Restriction::SessionMeta(_) => {}
        Restriction::Policy {
            file_name,
            source,
            arguments,
            system_dir,
        } => {
            check_no_system_policy(Path::new(system_dir))?;
            let file = launch.agents_dir.join(file_name);
            write_private(&file, source.as_bytes(), Durability::Cached)?;
            extra_arguments.extend(arguments.iter().map(ToString::to_string));
            extra_arguments.push(
                file.to_str()
                    .context("The state folder's path is not UTF-8")?
                    .to_owned(),
            );
        }
        Restriction::Settings { variable, json } => {
            let mut settings = inline_settings(&launch, variable)?;
            merge(&mut settings, serde_json::from_str(json)?);
            set_inline_settings(&mut launch, variable, &settings);
        }
        Restriction::CodexSettings { variable, json } => {
            let mut settings = inline_settings(&launch, variable)?;
            merge(&mut settings, serde_json::from_str(json)?);
            let folders = codex_folders(&launch);
            disable_codex_servers(&mut settings, &folders);
            if folders.iter().any(|folder| has_allowing_rules(folder)) {
                merge(&mut settings, json!({"features": {"shell_tool": false}}));
                notice = Some(NO_SHELL);
            }
            set_inline_settings(&mut launch, variable, &settings);
        }
    }
    launch.access = Access::ReadOnly { extra_arguments };
    Ok(Restricted { launch, notice })
}

/// Returns the `_meta` that opens a reviewer's session. `reported` is the profile of the agent that has answered.
///
/// Fails if that agent had to be restricted at its start, and a wrapper script hid which agent it is.
pub fn session_meta(reported: &Profile, launch: &Launch) -> Result<Option<Value>, Failure> {
    match reported.reviewer.restriction {
        Restriction::SessionMeta(json) => match serde_json::from_str(json) {
            Ok(meta) => Ok(Some(meta)),
            Err(error) => Err(Failure::Other(error.to_string())),
        },
        Restriction::None => Ok(None),
        _ if profile_of(&launch.command).name == reported.name => Ok(None),
        _ => Err(Failure::Other(format!(
            "This command starts {name}, but Friday did not know that in time to keep it from changing files. Run \
             /critique {name} instead.",
            name = reported.name
        ))),
    }
}

/// Gives a reviewer's session a title, if the agent is Codex. Otherwise Codex would write a title in a second session,
/// which has none of the restrictions and starts the user's MCP servers.
pub async fn prevent_title(connection: &Connection, profile: &Profile, session: &acp::SessionId) {
    let params = json!({"sessionId": session, "title": "Critique"});
    if let Restriction::CodexSettings { .. } = profile.reviewer.restriction
        && let Ok(request) = UntypedMessage::new("session/set_title", params)
        && connection.send_request(request).block_task().await.is_err()
    {
        tracing::warn!("Codex did not accept a title for a reviewer's session.");
    }
}

/// Fails if the agent would ignore Friday's policy. The user's own settings could then let the reviewer write.
fn check_no_system_policy(dir: &Path) -> Result<()> {
    ensure!(
        !children(dir).any(|file| file.file_name().to_string_lossy().ends_with(".toml")),
        "Friday cannot keep this agent from changing files, because the policies in {} override Friday's own. Name \
         another agent, as in /critique claude.",
        dir.display()
    );
    Ok(())
}

fn inline_settings(launch: &Launch, name: &str) -> Result<Value> {
    let own = variable(&launch.env, name).unwrap_or_default().to_string_lossy();
    parse_settings(name, &own).map(Value::Object)
}

fn set_inline_settings(launch: &mut Launch, name: &str, settings: &Value) {
    launch.env.retain(|(inherited, _)| inherited != name);
    launch.env.push((name.into(), settings.to_string().into()));
}

/// Adds `more` to `settings`. Where both have a value, `more` wins.
fn merge(settings: &mut Value, more: Value) {
    match (settings, more) {
        (Value::Object(settings), Value::Object(more)) => {
            for (key, value) in more {
                merge(settings.entry(key).or_insert(Value::Null), value);
            }
        }
        (settings, more) => *settings = more,
    }
}

/// Returns every folder from which Codex may load settings and rules.
fn codex_folders(launch: &Launch) -> Vec<PathBuf> {
    let home = variable(&launch.env, "HOME").map_or(launch.home.as_path(), Path::new);
    let own = variable(&launch.env, "CODEX_HOME").map_or_else(|| home.join(".codex"), |it| launch.project.join(it));
    let mut folders = vec![own, CODEX_SYSTEM_DIR.into()];
    for dir in launch.project.ancestors() {
        folders.push(dir.join(".codex"));
        if dir.join(".git").exists() {
            break;
        }
    }
    folders
}

/// Turns off each MCP server by its name, because Codex has no setting that turns off all of them.
fn disable_codex_servers(settings: &mut Value, folders: &[PathBuf]) {
    let mut sources = vec![settings.clone()];
    for folder in folders {
        let files = ["config.toml", "managed_config.toml"].map(|name| folder.join(name));
        sources.extend(files.iter().filter_map(|file| user_settings::read(file)));
    }
    for source in &sources {
        for (name, server) in user_settings::entries(&source["mcp_servers"]) {
            let mut disabled = json!({"enabled": false});
            // Codex rejects a server that has neither key, which would happen if it does not load this file itself.
            for key in ["command", "url"] {
                if let Some(value) = server.get(key) {
                    disabled[key] = value.clone();
                }
            }
            merge(settings, json!({"mcp_servers": {name: disabled}}));
        }
    }
    if let Some(settings) = settings.as_object_mut() {
        settings.retain(|key, _| !key.starts_with("mcp_servers."));
    }
}

/// Returns true if one of Codex's rules in this folder may allow a command. Such a command runs outside the sandbox,
/// and without asking. The rules are a program, so Friday assumes that any rule may allow.
fn has_allowing_rules(folder: &Path) -> bool {
    let files = children(&folder.join("rules")).map(|file| file.path());
    files
        .filter(|file| file.is_file() && file.extension().is_some_and(|extension| extension == "rules"))
        .any(|file| fs::read_to_string(file).is_ok_and(|rules| rules.contains("prefix_rule")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::built_in_agents;
    use crate::model::{AgentCommand, Paths, ResolvedAgent};

    fn launch(agent: AgentCommand, home: &Path) -> Launch {
        let paths = Paths {
            home: home.into(),
            config: home.into(),
            state: home.into(),
            data: home.into(),
        };
        let resolved = ResolvedAgent {
            command: agent.clone(),
            agent,
            env: Vec::new(),
        };
        Launch::outside_projects(resolved, Vec::new(), &paths)
    }

    #[test]
    fn every_recipe_applies_unless_a_wrapper_hides_the_agent() {
        let home = tempfile::tempdir().unwrap();
        let wrapper = launch(AgentCommand::of_word("wrapper"), home.path());
        for agent in built_in_agents() {
            let profile = profile_of(&agent);
            let restricted = restrict(launch(agent, home.path())).unwrap();
            assert!(session_meta(profile, &restricted.launch).is_ok());
            let is_restricted_at_start = ["codex", "gemini", "opencode"].contains(&profile.name);
            assert_eq!(session_meta(profile, &wrapper).is_err(), is_restricted_at_start);
        }
    }

    #[test]
    fn a_reviewer_does_not_start_if_its_policy_would_be_ignored() {
        let dir = tempfile::tempdir().unwrap();
        assert!(check_no_system_policy(&dir.path().join("missing")).is_ok());
        fs::write(dir.path().join("README"), "").unwrap();
        assert!(check_no_system_policy(dir.path()).is_ok());
        fs::write(dir.path().join("company.toml"), "").unwrap();
        assert!(check_no_system_policy(dir.path()).is_err());
    }

    #[test]
    fn codex_keeps_its_settings_but_loses_its_servers_and_an_unguarded_shell() {
        let home = tempfile::tempdir().unwrap();
        let write = |file, text: &str| write_private(&home.path().join(file), text.as_bytes(), Durability::Cached);
        let mut launch = launch(AgentCommand::of_word("codex"), home.path());
        launch.env.push(("CODEX_CONFIG".into(), r#"{"model": "m"}"#.into()));
        let settings = || inline_settings(&restrict(launch.clone()).unwrap().launch, "CODEX_CONFIG").unwrap();
        write(
            ".codex/config.toml",
            "[mcp_servers.docs]\ncommand = 'x'\nenv.KEY = 'secret'",
        )
        .unwrap();
        assert_eq!(settings()["model"], "m");
        assert_eq!(
            settings()["mcp_servers"]["docs"],
            json!({"enabled": false, "command": "x"})
        );
        assert_eq!(settings()["features"]["shell_tool"], Value::Null);
        write(".codex/rules/default.rules", r#"prefix_rule(pattern=["touch"])"#).unwrap();
        assert_eq!(settings()["features"]["shell_tool"], false);
    }
}
